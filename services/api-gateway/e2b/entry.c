#include "entry.h"

#include <sys/stat.h>

#include "common/text.h"
#include "protocol/pod_layout.h"

static void add_owner(cJSON *out, const char *key, int64_t id)
{
    json_add_text(out, key, id == POD_UID ? "user" : id == 0 ? "root" : INT_TEXT(id));
}

void entry_describe(const cJSON *entry, cJSON *out)
{
    bool is_directory = streq(json_get_text(entry, "type", ""), "directory");
    const char *target = json_get_text(entry, "link_target", NULL);
    long mode = strtol(json_get_text(entry, "mode", "0"), NULL, 8) & ACCESSPERMS;
    char permissions[] = "-rwxrwxrwx";
    permissions[0] = (char)(target ? 'L' : is_directory ? 'd' : '-');
    for (size_t i = 1; permissions[i]; i++)
        if (!(mode & (S_IRUSR >> (i - 1))))
            permissions[i] = '-';

    json_add_text(out, "name", json_get_text(entry, "name", ""));
    json_add_text(out, "path", json_get_text(entry, "path", ""));
    json_add_text(out, "type", is_directory ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE");
    json_add_text(out, "size", INT_TEXT(json_get_int(entry, "size", 0)));
    json_add_int(out, "mode", mode);
    json_add_text(out, "permissions", permissions);
    add_owner(out, "owner", json_get_int(entry, "uid", 0));
    add_owner(out, "group", json_get_int(entry, "gid", 0));
    json_add_text(out, "modifiedTime", json_get_text(entry, "modified_at", NULL));
    json_add_text(out, "symlinkTarget", target);
    if (target)
        json_add_bool(out, "isSymlink", true);
}

int entry_add(const struct e2b_caller *caller, const char *sandbox_id, const char *path, cJSON *out,
              struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *input = json_new_object(&arena);
    json_add_text(input, "path", path);
    struct call call = {&op_file_stat, &arena, .sandbox_id = sandbox_id, .input = input};
    int r = e2b_dispatch(caller, &call, err);
    if (r == 0)
        entry_describe(call.result, json_add_object(out, "entry"));
    return r;
}

#include "process.h"

#include "common/text.h"
#include "protocol/errors.h"
#include "protocol/process_limits.h"

#include "description.h"
#include "handlers.h"

#define RECENT_MS 30000
#define RECENT_COUNT 100

static int list(struct e2b_request *request, enum process_age age, const cJSON **ret,
                struct error *err)
{
    cJSON *input = json_new_object(request->arena);
    json_add_bool(input, "background", true);
    json_add_text(input, "status", age == PROCESS_RUNNING ? "running" : NULL);
    json_add_int(input, "limit", age == PROCESS_RUNNING ? PROCESS_MOST_LISTED : RECENT_COUNT);
    const cJSON *page = NULL;
    int r = e2b_call(request, &op_process_list, input, &page, err);
    *ret = json_get(page, "processes");
    return r;
}

static const cJSON *find(const cJSON *processes, const cJSON *selector)
{
    const char *tag = json_get_text(selector, "tag", NULL);
    const cJSON *process;
    cJSON_ArrayForEach(process, processes) {
        int64_t ended_at = description_time(process, "ended_at");
        bool is_named = tag ? *tag && streq(json_get_text(process, "name", ""), tag)
                            : json_get_int(process, "pid", 0) == json_get_int(selector, "pid", -1);
        if (is_named && (!ended_at || ended_at + RECENT_MS > clock_unix_ms()))
            return process;
    }
    return NULL;
}

int process_select(struct e2b_request *request, const cJSON *message, enum process_age age,
                   const cJSON **ret, struct error *err)
{
    const cJSON *selector = json_get(message, "process");
    const cJSON *process = NULL;
    for (enum process_age each = PROCESS_RUNNING; each <= age && !process; each++) {
        const cJSON *processes;
        int r = list(request, each, &processes, err);
        if (r < 0)
            return r;
        process = find(processes, selector);
    }
    if (!process)
        return error_api(
            err, ERROR_PROCESS_NOT_FOUND, "no process %.128s is running",
            json_get_text(selector, "tag", INT_TEXT(json_get_int(selector, "pid", 0))));
    request->item_id = json_get_text(process, "process_id", "");
    if (ret)
        *ret = process;
    return 0;
}

void process_add_size(const cJSON *pty, cJSON *input)
{
    json_add_reference(input, "cols", json_get(json_get(pty, "size"), "cols"));
    json_add_reference(input, "rows", json_get(json_get(pty, "size"), "rows"));
}

/* A command that came in the SDKs' shell is shown in it again. */
static void describe_config(const cJSON *process, cJSON *config)
{
    cJSON *words = cJSON_Duplicate(json_get(process, "command"), true);
    cJSON *program = cJSON_DetachItemFromArray(words, 0);
    const char *name = cJSON_GetStringValue(program) ?: "";
    const char *flag = cJSON_GetStringValue(cJSON_GetArrayItem(words, 0)) ?: "";
    bool is_in_shell = streq(name, "bash") && streq(flag, "-c");
    if (is_in_shell)
        cJSON_InsertItemInArray(words, 0, cJSON_CreateString("-l"));
    json_add_text(config, "cmd", streq(name, "bash") ? PROCESS_SHELL : name);
    json_add(config, "args", words);
    json_add_text(config, "cwd", json_get_text(process, "working_dir", NULL));
    cJSON_Delete(program);
}

int e2b_list_processes(struct e2b_request *request, struct error *err)
{
    const cJSON *processes;
    int r = list(request, PROCESS_RUNNING, &processes, err);
    cJSON *out = json_add_array(request->reply, "processes");
    const cJSON *process;
    cJSON_ArrayForEach(process, processes) {
        cJSON *item = json_append_object(out);
        json_add_int(item, "pid", json_get_int(process, "pid", 0));
        json_add_text(item, "tag", json_get_text(process, "name", NULL));
        describe_config(process, json_add_object(item, "config"));
    }
    return r;
}

int e2b_signal(struct e2b_request *request, struct error *err)
{
    static const struct field fields[] = {{"signal", FIELD_NAME_OR_INT, .is_required = true}, {0}};
    const char *signal = "";
    int r = e2b_read(request, fields, (void *)&signal, err)
                ?: process_select(request, request->input.object, PROCESS_RUNNING, NULL, err);
    if (r < 0)
        return r;
    if (streq(signal, "SIGNAL_SIGKILL"))
        return e2b_call(request, &op_process_kill, NULL, NULL, err);
    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "signal", after_prefix(signal, "SIGNAL_") ?: signal);
    return e2b_call(request, &op_process_signal, input, NULL, err);
}

int e2b_resize(struct e2b_request *request, struct error *err)
{
    cJSON *input = json_new_object(request->arena);
    process_add_size(json_get(request->input.object, "pty"), input);
    return process_select(request, request->input.object, PROCESS_RUNNING, NULL, err)
               ?: e2b_call(request, &op_process_resize, input, NULL, err);
}

#include "cell.h"

#include <fcntl.h>

#include "../files.h"
#include "../safe_text.h"
#include "../table.h"
#include "common/base64.h"
#include "common/text.h"

#define EXIT_TIMED_OUT 124

struct cell {
    struct cell_runner *runner;
    int status;
};

static int print_text(FILE *out, const char *text, const char *end, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    fprintf(out, "%s%s", safe_lines(&arena, text), end);
    return fflush(out) == 0 ? 0 : error_set(err, -errno, "write the output");
}

static int save_figure(struct cell_runner *runner, const char *base64, struct error *err)
{
    if (!runner->figure_dir)
        return print_text(stderr, "[a figure; --figures DIR saves it]", "\n", err);
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer bytes = {0};
    if (!base64_decode(&bytes, base64))
        return print_text(stderr, "[a figure that is not base64]", "\n", err);
    int r = directory_make(runner->figure_dir, 0777, err);
    if (r < 0)
        return r;
    const char *path;
    cleanup_fd int fd = -1;
    do {
        path = arena_printf(&arena, "%s/figure-%d.png", runner->figure_dir, ++runner->figure_count);
        fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    } while (fd < 0 && errno == EEXIST);
    if ((r = fd < 0 ? -errno : file_write_all(fd, buffer_slice(&bytes))) < 0)
        return error_set(err, r, "write %s", path);
    return print_text(stderr, arena_printf(&arena, "[saved %s]", path), "\n", err);
}

static int show_error(const cJSON *output, struct error *err)
{
    cleanup_buffer struct buffer text = {0};
    const cJSON *line;
    cJSON_ArrayForEach(line, json_get(output, "traceback"))
        buffer_printf(&text, "%s\n", cJSON_GetStringValue(line) ?: "");
    if (text.size == 0)
        buffer_printf(&text, "%s: %s\n", json_get_text(output, "ename", ""),
                      json_get_text(output, "evalue", ""));
    return print_text(stderr, buffer_text(&text), "", err);
}

static int show_output(struct cell_runner *runner, const cJSON *output, struct error *err)
{
    const char *type = json_get_text(output, "output_type", "");
    if (streq(type, "stream"))
        return print_text(streq(json_get_text(output, "name", ""), "stderr") ? stderr : stdout,
                          json_get_text(output, "text", ""), "", err);
    if (streq(type, "error"))
        return show_error(output, err);
    const cJSON *data = json_get(output, "data");
    const char *figure = json_get_text(data, "image/png", NULL);
    const char *text = json_get_text(data, "text/plain", NULL);
    if (figure)
        return save_figure(runner, figure, err);
    return text ? print_text(stdout, text, "\n", err) : 0;
}

static int status_of(const cJSON *result)
{
    const char *status = json_get_text(result, "status", "");
    return streq(status, "timed_out") ? EXIT_TIMED_OUT : !streq(status, "ok");
}

static int handle_event(const cJSON *event, void *context, struct error *err)
{
    struct cell *cell = context;
    const char *type = json_get_text(event, "type", "");
    if (streq(type, "output") || streq(type, "update_output"))
        return show_output(cell->runner, json_get(event, "output"), err);
    if (streq(type, "error") || streq(type, "done"))
        return error_text(err, -EIO, "%s", json_get_text(event, "error", "the cell had no result"));
    if (!streq(type, "result"))
        return 0;
    cell->status = status_of(event);
    if (cell->status == EXIT_TIMED_OUT)
        fputs("[timed out]\n", stderr);
    if (cJSON_IsTrue(json_get(event, "truncated")))
        fputs("[some output was left out]\n", stderr);
    if (cJSON_IsTrue(json_get(event, "restarted")))
        fputs("[the kernel was restarted, and its variables are gone]\n", stderr);
    return API_STREAM_DONE;
}

int cell_run(struct cell_runner *runner, const char *code, struct error *err)
{
    if (!utf8_is_valid(slice_of(code)))
        return error_text(err, -EINVAL, "the code is not UTF-8");
    cleanup_arena struct arena arena = {0};
    cJSON *request = json_copy(&arena, runner->fields) ?: json_new_object(&arena);
    json_add_text(request, "code", code);
    json_add_bool(request, "interrupt_on_disconnect", true);
    json_add_bool(request, "stream", !runner->wants_json);
    const char *path = arena_printf(&arena, "%s/repl/execute", runner->loan->path);
    struct api_client api = *runner->loan->api;
    api.arena = &arena;
    if (runner->wants_json) {
        cJSON *result = NULL;
        int r = api_call(&api, "POST", path, request, &result, err);
        if (r == 0)
            table_print_json(result);
        return r < 0 ? r : status_of(result);
    }
    struct cell cell = {runner};
    int r = api_stream(&api, "POST", path, request, &(struct api_events){handle_event, &cell}, err);
    return r < 0 ? r : cell.status;
}

/* Counts brackets outside strings. A string ends with its line, unless it has three quotes. */
static bool has_open_bracket_or_string(const char *code)
{
    int depth = 0;
    const char *closer = NULL;
    for (; *code; code++) {
        if (*code == '\\' && code[1]) {
            code++;
        } else if (closer && (after_prefix(code, closer) || (*code == '\n' && !closer[1]))) {
            code += strlen(closer) - 1;
            closer = NULL;
        } else if (!closer && strchr("'\"", *code)) {
            closer = *code == '"' ? "\"\"\"" : "'''";
            closer += after_prefix(code, closer) ? 0 : 2;
            code += strlen(closer) - 1;
        } else if (!closer) {
            depth += (strchr("([{", *code) != NULL) - (strchr(")]}", *code) != NULL);
        }
    }
    return depth > 0 || closer;
}

bool cell_is_unfinished(const char *code)
{
    size_t size = strlen(code);
    /* An empty line runs it whatever we make of it, or a stray bracket would be a trap. */
    if (size < 2 || streq(code + size - 2, "\n\n"))
        return false;
    bool has_block = strstr(code, ":\n") || strstr(code, " do\n") || strstr(code, " then\n");
    return has_block || *code == '@' || streq(code + size - 2, "\\\n") ||
           has_open_bracket_or_string(code);
}

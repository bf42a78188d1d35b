/* The code interpreter's /execute: a cell of a REPL, with its outputs as lines of JSON. */
#include "ops/repl/operations.h"
#include "protocol/pod_layout.h"

#include "../sse.h"
#include "handlers.h"
#include "refusal.h"

/* The timeout is the client's, which leaves when it has passed. */
#define LONGEST_TIMEOUT_MS 86400000
#define NANOSECONDS_PER_MS 1000000

struct cell {
    struct call call;
    struct http_exchange *exchange;
};

static cJSON *new_line(struct arena *arena, const char *type)
{
    cJSON *line = json_new_object(arena);
    json_add_text(line, "type", type);
    return line;
}

static int send_line(struct http_exchange *exchange, const cJSON *line)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer text = {0};
    sse_append_on_one_line(&text, json_print(&arena, line).data);
    buffer_append_text(&text, "\n");
    return http_write(exchange, buffer_slice(&text));
}

static cJSON *line_of_text(struct arena *arena, const char *stream, const char *text)
{
    cJSON *line = new_line(arena, streq(stream, "stderr") ? "stderr" : "stdout");
    json_add_text(line, "text", text);
    json_add_int(line, "timestamp", clock_unix_ms() * NANOSECONDS_PER_MS);
    return line;
}

static cJSON *line_of_error(struct arena *arena, const char *name, const char *value,
                            const cJSON *traceback)
{
    cleanup_buffer struct buffer joined = {0};
    const cJSON *each;
    cJSON_ArrayForEach(each, traceback)
        buffer_printf(&joined, "%s%s", each == traceback->child ? "" : "\n",
                      cJSON_GetStringValue(each) ?: "");
    cJSON *line = new_line(arena, "error");
    json_add_text(line, "name", name);
    json_add_text(line, "value", value);
    json_add_text(line, "traceback", buffer_text(&joined));
    return line;
}

static const char *member_for(const char *media_type)
{
    static const char *const members[][2] = {
        {"text/html", "html"},
        {"text/markdown", "markdown"},
        {"text/latex", "latex"},
        {"image/svg+xml", "svg"},
        {"image/png", "png"},
        {"image/jpeg", "jpeg"},
        {"application/pdf", "pdf"},
        {"application/json", "json"},
        {"application/javascript", "javascript"},
        {"e2b/data", "data"},
        {"e2b/chart", "chart"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(members); i++)
        if (streq(members[i][0], media_type))
            return members[i][1];
    return NULL;
}

/* E2B shows a string without its quotes. */
static struct slice unquoted(const char *text)
{
    size_t size = strlen(text);
    bool is_quoted = size >= 2 && strchr("'\"", *text) && text[size - 1] == *text;
    return is_quoted ? (struct slice){text + 1, size - 2} : slice_of(text);
}

static cJSON *line_of_result(struct arena *arena, const cJSON *data, bool is_main)
{
    cJSON *line = new_line(arena, "result");
    json_add_bool(line, "is_main_result", is_main);
    cJSON *extra = json_add_object(line, "extra");
    for (const cJSON *form = cJSON_IsObject(data) ? data->child : NULL; form; form = form->next) {
        const char *member = member_for(form->string);
        if (streq(form->string, "text/plain") && cJSON_IsString(form))
            json_add_bytes(line, "text", unquoted(form->valuestring));
        else
            json_add_reference(member ? line : extra, member ?: form->string, form);
    }
    return line;
}

static int send_output(struct call *call, const char *id, const cJSON *event)
{
    if (!streq(json_get_text(event, "type", ""), "output"))
        return 0;
    const cJSON *output = json_get(event, "output");
    const char *type = json_get_text(output, "output_type", "");
    cleanup_arena struct arena arena = {0};
    const cJSON *line =
        streq(type, "stream") ? line_of_text(&arena, json_get_text(output, "name", ""),
                                             json_get_text(output, "text", ""))
        : streq(type, "error")
            ? line_of_error(&arena, json_get_text(output, "ename", ""),
                            json_get_text(output, "evalue", ""), json_get(output, "traceback"))
            : line_of_result(&arena, json_get(output, "data"), streq(type, "execute_result"));
    return send_line(container_of(call, struct cell, call)->exchange, line);
}

static int open_stream(struct call *call, const char *execution_id)
{
    struct http_exchange *exchange = container_of(call, struct cell, call)->exchange;
    exchange->status = 200;
    http_add_header(exchange, "content-type", "application/x-ndjson");
    http_add_header(exchange, "x-accel-buffering", "no");
    exchange->is_relaying = true;
    http_start(exchange, -1);
    return http_drain(exchange);
}

/* Python's SDK times each read, so a heartbeat would keep its timeout from ever passing. */
static int stay_quiet(struct call *call)
{
    return 0;
}

static int send_end(struct e2b_request *request, const cJSON *result)
{
    struct arena *arena = request->arena;
    cJSON *count = new_line(arena, "number_of_executions");
    json_add_int(count, "execution_count", json_get_int(result, "execution_count", 0));
    int r = cJSON_IsTrue(json_get(result, "truncated"))
                ? send_line(request->exchange, line_of_text(arena, "stderr", "[truncated]\n"))
                : 0;
    return r < 0 ? r : send_line(request->exchange, count) ?: send_line(request->exchange, new_line(arena, "end_of_execution"));
}

/* A stream that merely ended would pass for a success. */
static int send_failure(struct e2b_request *request, const struct error *err)
{
    const char *message =
        refusal_message(request->arena, request->exchange->route, REFUSE_AS_TEXT, err);
    return send_line(
        request->exchange,
        line_of_error(request->arena, (err->kind ?: &ERROR_INTERNAL)->code, message, NULL));
}

int e2b_execute(struct e2b_request *request, struct error *err)
{
    static const struct call_stream stream = {open_stream, send_output, stay_quiet};
    const cJSON *wish = request->input.object;
    const char *context = json_get_text(wish, "context_id", NULL);
    const char *language = json_get_text(wish, "language", NULL);
    if (context && language)
        return error_field(err, "language", "give context_id or language, not both");

    cJSON *input = json_new_object(request->arena);
    json_add_reference(input, "code", json_get(wish, "code"));
    json_add_reference(input, "env", json_get(wish, "env_vars"));
    json_add_text(input, "language", language);
    json_add_text(input, "cwd", POD_HOME);
    json_add_int(input, "timeout", LONGEST_TIMEOUT_MS);
    json_add_bool(input, "stream", true);
    json_add_bool(input, "interrupt_on_disconnect", true);
    struct cell cell = {
        {context ? &op_repl_execute : &op_repl_run, request->arena,
         .sandbox_id = request->sandbox_id, .item_id = context, .input = input, .stream = &stream},
        request->exchange,
    };
    int r = e2b_dispatch(&request->caller, &cell.call, err);
    /* When a reply is cut off, the SDKs find out whether the sandbox is gone, and say so. */
    if (r < 0 && (r == -ECANCELED || !request->exchange->out.is_started ||
                  refusal_is_of_absent_sandbox(err)))
        return r;
    r = r < 0 ? send_failure(request, err) : send_end(request, cell.call.result);
    return r < 0 ? error_set(err, -ECANCELED, "deliver a cell's end") : 0;
}

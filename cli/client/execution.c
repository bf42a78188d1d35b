#include "execution.h"

#include <unistd.h>

#include "../files.h"
#include "common/base64.h"
#include "common/text.h"
#include "standard_io.h"

#define MOST_INPUT_SIZE (50 * MiB)
#define MOST_KEPT_SIZE ((size_t)10 * MiB)

static int add_input(cJSON *request, struct error *err)
{
    cleanup_buffer struct buffer input = {0};
    int r = file_read_all(STDIN_FILENO, MOST_INPUT_SIZE, &input);
    if (r == -EFBIG)
        return error_text(err, r, "--stdin takes at most %d MiB", (int)(MOST_INPUT_SIZE / MiB));
    if (r < 0)
        return error_set(err, r, "read standard input");

    cleanup_buffer struct buffer encoded = {0};
    base64_append(&encoded, buffer_slice(&input));
    json_add_text(request, "stdin_base64", buffer_text(&encoded));
    return 0;
}

int execution_prepare(cJSON *request, struct words argv, int64_t timeout_seconds, bool wants_stdin,
                      struct error *err)
{
    cJSON *command = json_add_array(request, "command");
    for (size_t i = 0; i < argv.count; i++) {
        if (!utf8_is_valid(slice_of(argv.items[i])))
            return error_text(err, -EINVAL, "word %zu of the command is not UTF-8", i + 1);
        cJSON_AddItemToArray(command, cJSON_CreateString(argv.items[i]));
    }
    json_add_bool(request, "stream", true);
    json_add_text(request, "encoding", "base64");
    json_add_int(request, "timeout", timeout_seconds * 1000);
    return wants_stdin ? add_input(request, err) : 0;
}

static int copy_output(struct execution *execution, const cJSON *event, int fd, struct error *err)
{
    cleanup_buffer struct buffer bytes = {0};
    if (!base64_decode(&bytes, json_get_text(event, "data", "")))
        return error_text(err, -EPROTO, "the server sent output that is not base64");
    if (execution->result) {
        struct buffer *kept = &execution->kept[fd == STDERR_FILENO];
        size_t size = MIN(bytes.size, MOST_KEPT_SIZE - kept->size);
        buffer_append(kept, buffer_slice(&bytes).data, size);
        execution->is_truncated |= size < bytes.size;
        return 0;
    }
    int r = standard_write(fd, buffer_slice(&bytes));
    execution->has_lost_reader = r == -EPIPE;
    return r < 0 ? error_set(err, r, "write the output") : 0;
}

static void fill_result(struct execution *execution, const cJSON *event, const char *outcome)
{
    cJSON *result = execution->result;
    json_add_int(result, "exit_code", execution->status);
    json_add_text(result, "outcome", outcome);
    json_add_int(result, "duration_ms", json_get_int(event, "duration_ms", 0));
    json_add_bytes(result, "stdout", buffer_slice(&execution->kept[0]));
    json_add_bytes(result, "stderr", buffer_slice(&execution->kept[1]));
    json_add_bool(result, "truncated", execution->is_truncated);
}

static int note_exit(struct execution *execution, const cJSON *event, struct error *err)
{
    const char *outcome = json_get_text(event, "outcome", "exited");
    int64_t code = json_get_int(event, "code", -1);
    if (streq(outcome, "unknown") || code < 0 || code > UINT8_MAX)
        return error_text(err, -EIO, "the command's outcome is unknown: %s",
                          json_get_text(event, "system_error", "contact with it was lost"));
    if (streq(outcome, "timed_out"))
        fprintf(stderr, "emberpod %s: timed out after %d s; --timeout allows more\n",
                execution->name, (int)execution->timeout_seconds);
    if (streq(outcome, "out_of_memory"))
        fprintf(stderr, "emberpod %s: the command ran out of memory; %s--memory gives it more\n",
                execution->name, streq(execution->name, "run") ? "" : "a new sandbox's ");
    execution->status = (int)code;
    if (execution->result)
        fill_result(execution, event, outcome);
    return API_STREAM_DONE;
}

int execution_handle_event(const cJSON *event, void *context, struct error *err)
{
    const char *type = json_get_text(event, "type", "");
    if (streq(type, "stdout"))
        return copy_output(context, event, STDOUT_FILENO, err);
    if (streq(type, "stderr"))
        return copy_output(context, event, STDERR_FILENO, err);
    if (streq(type, "exit"))
        return note_exit(context, event, err);
    if (streq(type, "error"))
        return error_text(err, -EIO, "%s", json_get_text(event, "error", "the stream failed"));
    if (streq(type, "done"))
        return error_text(err, -EPROTO, "the stream ended without the command's status");
    return 0;
}

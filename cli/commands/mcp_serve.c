/* Carries MCP between stdio and the server's /mcp: a line is a request, and an event a line. */
#include <unistd.h>

#include "../command.h"
#include "../files.h"
#include "../signals.h"
#include "common/crypto.h"
#include "common/fetch.h"
#include "common/gate.h"
#include "common/text.h"
#include "ops/mcp/message.h"

#define CONNECT_TIMEOUT_MS 10000
/* The server sends a heartbeat every 10 seconds, unless it is set otherwise. */
#define SILENCE_TIMEOUT_MS 120000
#define MOST_IN_FLIGHT 128
#define LARGEST_REPLY (64 * MiB)

static struct {
    const char *dir;
    const char *sandbox_id;
} given;

static struct {
    const char *url;
    const char *ca_file;
    const char *headers[6];
    struct gate output;
    struct task_group forwards;
} bridge = {.output.room = 1};

struct transfer {
    struct buffer *bytes;
    int result;
};

static void write_output(void *argument)
{
    struct transfer *transfer = argument;
    transfer->result = file_write_all(STDOUT_FILENO, buffer_slice(transfer->bytes));
}

static void print_message(const struct mcp_message *message)
{
    cleanup_buffer struct buffer line = {0};
    mcp_message_write(message, &line);
    buffer_append_text(&line, "\n");
    struct transfer transfer = {&line};
    if (gate_enter(&bridge.output, NO_DEADLINE) < 0)
        return;
    task_offload(write_output, &transfer);
    gate_leave(&bridge.output);
    if (transfer.result < 0)
        signals_die(SIGPIPE);
}

static void print_error(struct slice id, int code, const char *text)
{
    cleanup_arena struct arena arena = {0};
    print_message(&(struct mcp_message){id, .error = mcp_error(&arena, code, text, NULL)});
}

/* A refusal that came before the server read the request has no id. */
static int pass_back(struct slice text, const struct mcp_message *sent, struct error *err)
{
    struct mcp_message message;
    int r = mcp_message_read(text, &message, err);
    if (r < 0 || !mcp_message_is_request(sent))
        return r;
    if (!message.method.data)
        message.id = sent->id;
    print_message(&message);
    return 0;
}

/* Moves the first whole line, without its end, from `from` to `line`; or else all that is there. */
static bool take_line(struct buffer *from, struct buffer *line)
{
    struct slice unread = buffer_slice(from);
    const char *end = memchr(unread.data, '\n', unread.size);
    size_t size = end ? (size_t)(end - unread.data) : unread.size;
    buffer_append(line, unread.data, size);
    buffer_consume(from, size + (end != NULL));
    return end;
}

/* Each is one "data:" line. */
static int pass_events(struct fetch *fetch, const struct mcp_message *sent, struct error *err)
{
    cleanup_buffer struct buffer line = {0};
    int r = 0;
    while (r == 0 && line.size <= LARGEST_REPLY) {
        if (take_line(&fetch->received, &line)) {
            const char *data = after_prefix(buffer_text(&line), "data:");
            r = data ? pass_back(slice_of(data), sent, err) : 0;
            buffer_clear(&line);
        } else if (fetch->is_over) {
            return fetch_finish(fetch, NO_DEADLINE, err);
        } else {
            r = fetch_wait(fetch, deadline_in(SILENCE_TIMEOUT_MS), err);
        }
    }
    return r ?: error_text(err, -EMSGSIZE, "an event is too large");
}

static int exchange(struct slice line, const struct mcp_message *sent, struct error *err)
{
    cleanup_fetch struct fetch fetch = {0};
    fetch_start(&fetch, &(struct fetch_request){"POST", bridge.url, bridge.headers, line,
                                                .most_unread_bytes = LARGEST_REPLY,
                                                .route = {.connect_timeout_ms = CONNECT_TIMEOUT_MS,
                                                          .authority.path = bridge.ca_file}});
    int r = 0;
    while (r == 0 && !fetch_status(&fetch))
        r = fetch_wait(&fetch, deadline_in(SILENCE_TIMEOUT_MS), err);
    if (r < 0)
        return r;
    if (after_prefix(fetch_header(&fetch, "content-type") ?: "", "text/event-stream"))
        return pass_events(&fetch, sent, err);

    r = fetch_finish(&fetch, deadline_in(SILENCE_TIMEOUT_MS), err);
    if (r < 0 || (!mcp_message_is_request(sent) && fetch_status(&fetch) == 202))
        return r;
    if (pass_back(buffer_slice(&fetch.received), sent, err) < 0)
        return error_text(err, -EPROTO, "it answered with HTTP status %d, and not with MCP",
                          fetch_status(&fetch));
    return 0;
}

static void forward(void *argument)
{
    cleanup_free struct buffer *owned = argument;
    cleanup_buffer struct buffer line = *owned;
    struct mcp_message message;
    struct error err;
    int r = mcp_message_read(buffer_slice(&line), &message, &err);
    if (r < 0) {
        print_error(slice_of("null"), r == -EBADMSG ? RPC_PARSE_ERROR : RPC_INVALID_REQUEST,
                    err.message);
    } else if (line.size > MCP_LARGEST_MESSAGE) {
        print_error(message.id.data ? message.id : slice_of("null"), RPC_INVALID_REQUEST,
                    "an MCP message may have at most 16 MiB");
    } else if (exchange(buffer_slice(&line), &message, &err) < 0) {
        cleanup_free char *text = xasprintf("the call to %s failed: %s", bridge.url, err.message);
        fprintf(stderr, "emberpod mcp serve: %s\n", text);
        if (mcp_message_is_request(&message))
            print_error(message.id, RPC_INTERNAL_ERROR, text);
    }
}

/* Takes over the line's bytes. */
static void start_forward(struct buffer *line)
{
    if (text_trim(buffer_slice(line)).size == 0) {
        buffer_clear(line);
        return;
    }
    struct buffer *owned = xzalloc(sizeof *owned);
    *owned = *line;
    *line = (struct buffer){0};
    task_group_wait(&bridge.forwards, MOST_IN_FLIGHT - 1, NO_DEADLINE);
    task_group_spawn(&bridge.forwards, forward, owned);
}

static void read_input(void *argument)
{
    struct transfer *transfer = argument;
    transfer->result = file_read_some(STDIN_FILENO, transfer->bytes);
}

static int forward_input(struct error *err)
{
    cleanup_buffer struct buffer input = {0};
    cleanup_buffer struct buffer line = {0};
    struct transfer transfer = {&input};
    do {
        task_offload(read_input, &transfer);
        while (take_line(&input, &line))
            start_forward(&line);
        /* Up to here it is still read, so that its refusal has its id. */
        if (line.size > 2 * MCP_LARGEST_MESSAGE)
            return error_text(err, -EMSGSIZE, "an MCP message may have at most 16 MiB");
    } while (transfer.result > 0);
    start_forward(&line);
    return transfer.result < 0 ? error_set(err, transfer.result, "read standard input") : 0;
}

static const char *endpoint_at(struct arena *arena, const char *url)
{
    cleanup_buffer struct buffer endpoint = {0};
    size_t size = strlen(url);
    while (size > 0 && url[size - 1] == '/')
        size--;
    buffer_printf(&endpoint, "%.*s/mcp", (int)size, url);
    if (given.sandbox_id) {
        buffer_append_text(&endpoint, "?sandbox_id=");
        text_append_percent_encoded(&endpoint, given.sandbox_id);
    }
    return arena_strdup(arena, buffer_text(&endpoint));
}

static int serve(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    struct deployment deployment;
    int r = deployment_find(arena, given.dir, &deployment, err);
    if (r < 0)
        return r;
    bridge.url = endpoint_at(arena, deployment.url);
    bridge.ca_file = deployment.ca_file;
    const char **header = bridge.headers;
    *header++ = arena_printf(arena, "Authorization: Bearer %s", deployment.key);
    /* The server keeps no sessions, so any id lets it match a cancellation to its request. */
    *header++ = arena_printf(arena, "Mcp-Session-Id: %s",
                             crypto_random_id("mcp", (char[ID_SIZE]){0}, ID_SIZE));
    *header++ = "Accept: application/json, text/event-stream";
    *header++ = "Content-Type: application/json";
    *header = "User-Agent: emberpod/" EMBERPOD_VERSION;

    r = forward_input(err);
    task_group_join(&bridge.forwards);
    return r;
}

const struct command command_mcp_serve = {
    .name = "mcp serve",
    .summary = "Serve Emberpod's tools to an MCP host, on standard input and output",
    .options =
        (const struct option[]){
            {"--sandbox", "ID", OPTION_TEXT, &given.sandbox_id,
             "Have every tool act on this sandbox"},
            {"--dir", "D", OPTION_TEXT, &given.dir,
             "Use the local stack in D, not EMBERPOD_URL and EMBERPOD_API_KEY"},
            {0},
        },
    .examples = "  claude mcp add emberpod -- emberpod mcp serve\n"
                "  echo '{\"id\": 1, \"method\": \"tools/list\"}' | emberpod mcp serve\n",
    .run = serve,
};

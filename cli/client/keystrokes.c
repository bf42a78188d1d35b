/* A request for each key would use up the plan's rate, so one stays open while the user types. */
#include "keystrokes.h"

#include <inttypes.h>
#include <unistd.h>

#include "standard_io.h"

/* Well within the pause that a server allows in a body. */
#define LONGEST_PAUSE_MS 5000
#define MOST_UNCONFIRMED (4 * MiB)
#define RETRY_PAUSE_MS 1000

struct typist {
    struct api_client *api;
    const char *process;
    bool has_escape;
    enum {
        AT_LINE_START,
        AFTER_TILDE,
        WITHIN_LINE
    } place;
    bool has_hung_up;
    bool has_ended;
    int64_t confirmed;
    struct buffer unconfirmed; /* is sent again after a failure; the server skips what it has */
};

static void take_key(struct typist *typist, char key)
{
    bool follows_tilde = typist->place == AFTER_TILDE;
    if (typist->place == AT_LINE_START && key == '~') {
        typist->place = AFTER_TILDE;
        return;
    }
    typist->has_hung_up |= follows_tilde && key == '.';
    if (follows_tilde && key != '~')
        buffer_append_text(&typist->unconfirmed, "~");
    buffer_append(&typist->unconfirmed, &key, 1);
    typist->place = key == '\r' || key == '\n' ? AT_LINE_START : WITHIN_LINE;
}

/* False if nothing more is to be sent for now. */
static bool read_keys(struct typist *typist, deadline_t deadline)
{
    cleanup_buffer struct buffer keys = {0};
    int size = standard_read(typist->has_escape ? &keys : &typist->unconfirmed, deadline);
    for (size_t i = 0; i < keys.size; i++)
        take_key(typist, keys.data[i]);
    typist->has_ended = size <= 0 && size != -ETIMEDOUT;
    return size > 0 && !typist->has_hung_up;
}

static int send_burst(struct typist *typist, struct error *err)
{
    cleanup_free char *path =
        xasprintf("%s/stdin?offset=%" PRId64, typist->process, typist->confirmed);
    cleanup_exchange struct http_exchange *exchange = NULL;
    int r = api_begin(typist->api, "POST", path, &exchange, err);
    if (r < 0)
        return r;
    http_add_header(exchange, "content-type", "application/octet-stream");
    http_start(exchange, -1);
    struct buffer *keys = &typist->unconfirmed;
    size_t sent = 0;
    do {
        r = http_write(exchange, (struct slice){keys->data + sent, keys->size - sent});
        sent = keys->size;
    } while (r == 0 && !typist->has_ended && sent < MOST_UNCONFIRMED &&
             read_keys(typist, deadline_in(LONGEST_PAUSE_MS)));
    if (typist->has_hung_up)
        return 0;

    http_finish(exchange);
    if ((r = api_await(typist->api, exchange, err)) < 0)
        return r;
    typist->confirmed += (int64_t)sent;
    buffer_consume(keys, sent);
    return api_read_reply(typist->api, exchange, NULL, err);
}

static int forward(struct typist *typist, struct error *err)
{
    while (!typist->has_hung_up && (!typist->has_ended || typist->unconfirmed.size > 0)) {
        if (typist->unconfirmed.size == 0) {
            read_keys(typist, NO_DEADLINE);
            continue;
        }
        int r = send_burst(typist, err);
        if (r < 0 && (!api_may_retry(r) || task_sleep(RETRY_PAUSE_MS) < 0))
            return r;
    }
    if (typist->has_hung_up)
        return KEYSTROKES_HUNG_UP;
    cleanup_free char *path = xasprintf("%s/stdin?close=true", typist->process);
    return task_is_cancelled() ? 0 : api_call(typist->api, "POST", path, NULL, NULL, err);
}

int keystrokes_forward(struct api_client *api, const char *process, struct error *err)
{
    struct typist typist = {api, process, .has_escape = isatty(STDIN_FILENO)};
    int r = forward(&typist, err);
    buffer_clear(&typist.unconfirmed);
    /* The process has ended, and its stream says how. */
    return r == -EEXIST ? 0 : r;
}

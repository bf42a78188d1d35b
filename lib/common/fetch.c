#include "common/fetch.h"

#include <uv.h>

#define MOST_IDLE_CONNECTIONS 32L
#define KEEPALIVE_SECONDS 15L

static CURLM *multi;
static uv_timer_t timer;

struct watched_socket {
    uv_poll_t poll;
    curl_socket_t fd;
};

static void drive(curl_socket_t fd, int events)
{
    int count;
    curl_multi_socket_action(multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
        struct fetch *fetch;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &fetch);
        fetch->is_over = true;
        fetch->result = message->data.result;
        task_wake_all(&fetch->owner);
    }
}

static void on_timer(uv_timer_t *handle)
{
    drive(CURL_SOCKET_TIMEOUT, 0);
}

static int set_timer(CURLM *unused, long milliseconds, void *context)
{
    if (milliseconds < 0)
        uv_timer_stop(&timer);
    else
        uv_timer_start(&timer, on_timer, milliseconds, 0);
    return 0;
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    int ready = (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0);
    drive(container_of(poll, struct watched_socket, poll)->fd,
          status < 0 ? CURL_CSELECT_ERR : ready);
}

static void on_closed(uv_handle_t *poll)
{
    free(container_of((uv_poll_t *)poll, struct watched_socket, poll));
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *assigned)
{
    struct watched_socket *watched = assigned;
    if (what == CURL_POLL_REMOVE) {
        if (watched)
            uv_close((uv_handle_t *)&watched->poll, on_closed);
        return 0;
    }
    if (!watched) {
        watched = xzalloc(sizeof *watched);
        watched->fd = fd;
        /* Failing here would abort every exchange. This way, only one runs into its deadline. */
        if (uv_poll_init_socket(uv_default_loop(), &watched->poll, fd) < 0) {
            free(watched);
            return 0;
        }
        curl_multi_assign(multi, fd, watched);
    }
    uv_poll_start(&watched->poll,
                  (what & CURL_POLL_IN ? UV_READABLE : 0) |
                      (what & CURL_POLL_OUT ? UV_WRITABLE : 0),
                  on_poll);
    return 0;
}

static void set_up_multi(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(multi = curl_multi_init()))
        abort();
    uv_timer_init(uv_default_loop(), &timer);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, MOST_IDLE_CONNECTIONS);
}

static size_t on_bytes(char *bytes, size_t one, size_t size, void *context)
{
    struct fetch *fetch = context;
    if ((int64_t)(fetch->received.size + size) > fetch->most_unread_bytes)
        return 0;
    buffer_append(&fetch->received, bytes, size);
    task_wake_all(&fetch->owner);
    return size;
}

static size_t on_header_line(char *line, size_t one, size_t size, void *context)
{
    struct fetch *fetch = context;
    if (size <= strlen("\r\n"))
        task_wake_all(&fetch->owner);
    return size;
}

static void set_pem(CURL *easy, CURLoption as_path, CURLoption as_blob, struct fetch_pem pem)
{
    if (pem.path)
        curl_easy_setopt(easy, as_path, pem.path);
    if (pem.text) {
        struct curl_blob blob = {(char *)pem.text, strlen(pem.text), CURL_BLOB_COPY};
        curl_easy_setopt(easy, as_blob, &blob);
    }
}

static void set_connection(CURL *easy, const struct fetch_route *route)
{
    /* Both being set keeps libcurl from reading the environment's proxy variables. */
    curl_easy_setopt(easy, CURLOPT_PROXY, route->proxy ?: "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    /* Under HTTP/2, a connection that has silently died would be given the next call as well. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);

    /* A server's own authority replaces the system's. */
    if (route->authority.path || route->authority.text) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    set_pem(easy, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB, route->authority);
    set_pem(easy, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB, route->certificate);
    set_pem(easy, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB, route->key);
    if (route->skips_verification) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
}

static void set_destination(struct fetch *fetch, const struct fetch_route *route)
{
    curl_easy_setopt(fetch->easy, CURLOPT_CONNECTTIMEOUT_MS, (long)route->connect_timeout_ms);
    if (!route->address)
        return;
    /* It matches every host and port. Only a connection to the same address is reused, and a proxy
     * is asked for a tunnel to it. */
    cleanup_free char *rule = xasprintf("::%s", route->address);
    if (!(fetch->connect_to = curl_slist_append(NULL, rule)))
        abort();
    curl_easy_setopt(fetch->easy, CURLOPT_CONNECT_TO, fetch->connect_to);
}

static void add_header(struct fetch *fetch, const char *line)
{
    if (!(fetch->headers = curl_slist_append(fetch->headers, line)))
        abort();
}

static size_t on_room_to_send(char *room, size_t one, size_t size, void *context)
{
    struct fetch *fetch = context;
    if (fetch->unsent.size == 0)
        return CURL_READFUNC_PAUSE;
    size = MIN(size, fetch->unsent.size);
    memcpy(room, fetch->unsent.data, size);
    fetch->unsent.data += size;
    if ((fetch->unsent.size -= size) == 0)
        task_wake_all(&fetch->owner);
    return size;
}

static void set_body(struct fetch *fetch, const struct fetch_request *request)
{
    CURL *easy = fetch->easy;
    add_header(fetch, "Expect:");
    if (request->streamed_size > 0) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->streamed_size);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_room_to_send);
        curl_easy_setopt(easy, CURLOPT_READDATA, fetch);
    } else if (request->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body.data);
    }
}

void fetch_start(struct fetch *fetch, const struct fetch_request *request)
{
    if (!multi)
        set_up_multi();
    CURL *easy = fetch->easy = curl_easy_init();
    if (!easy)
        abort();
    fetch->most_unread_bytes = request->most_unread_bytes ?: MiB;
    set_connection(easy, &request->route);
    set_destination(fetch, &request->route);

    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "emberpod/" EMBERPOD_VERSION);
    for (const char *const *line = request->headers; line && *line; line++)
        add_header(fetch, *line);
    set_body(fetch, request);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fetch->headers);

    curl_easy_setopt(easy, CURLOPT_PRIVATE, fetch);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, fetch->failure);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header_line);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_multi_add_handle(multi, easy);
}

int fetch_wait(struct fetch *fetch, deadline_t deadline, struct error *err)
{
    int r = fetch->is_over ? 0 : task_wait(&fetch->owner, deadline);
    if (r < 0)
        return error_set(err, r, "wait for its answer");
    if (fetch->result != CURLE_OK)
        return error_text(err, -ECONNRESET, "%s",
                          *fetch->failure ? fetch->failure : curl_easy_strerror(fetch->result));
    return 0;
}

int fetch_finish(struct fetch *fetch, deadline_t deadline, struct error *err)
{
    int r;
    while ((r = fetch_wait(fetch, deadline, err)) == 0 && !fetch->is_over)
        ;
    return r;
}

int fetch_send(struct fetch *fetch, struct slice bytes, deadline_t deadline, struct error *err)
{
    int r = 0;
    fetch->unsent = bytes;
    if (!fetch->is_over)
        curl_easy_pause(fetch->easy, CURLPAUSE_CONT);
    while (fetch->unsent.size > 0 && (r = fetch_wait(fetch, deadline, err)) == 0 && !fetch->is_over)
        ;
    fetch->unsent.size = 0;
    return r;
}

int fetch_status(const struct fetch *fetch)
{
    long status = 0;
    curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

int64_t fetch_retry_after_ms(const struct fetch *fetch)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(fetch->easy, CURLINFO_RETRY_AFTER, &seconds);
    return 1000 * MIN(MAX(seconds, 0), 3600);
}

const char *fetch_header(const struct fetch *fetch, const char *name)
{
    struct curl_header *header;
    bool is_found = curl_easy_header(fetch->easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK;
    return is_found ? header->value : NULL;
}

void fetch_done(struct fetch *fetch)
{
    if (fetch->easy) {
        curl_multi_remove_handle(multi, fetch->easy);
        curl_easy_cleanup(fetch->easy);
    }
    curl_slist_free_all(fetch->headers);
    curl_slist_free_all(fetch->connect_to);
    buffer_clear(&fetch->received);
    *fetch = (struct fetch){0};
}

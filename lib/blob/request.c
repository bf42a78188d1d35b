#include "blob/request.h"

#include "blob/cloud.h"
#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/text.h"

#define FIRST_BACKOFF_MS 100
#define LONGEST_BACKOFF_MS 10000
#define SENT_AT_ONCE (256 * KiB)

static struct metric requests = {"emberpod_storage_requests_total",
                                 METRIC_COUNTER,
                                 "Requests to the object store and for its credentials, by status. "
                                 "0 is no whole answer.",
                                 {"method", "status"}};

void cloud_request_add(struct cloud_request *request, const char *name, const char *value)
{
    if (!value)
        return;
    size_t place = 0;
    while (request->headers[place].name)
        place++;
    assert(place < MOST_REQUEST_HEADERS);
    for (; place > 0 && strcmp(request->headers[place - 1].name, name) > 0; place--)
        request->headers[place] = request->headers[place - 1];
    request->headers[place] = (struct parameter){name, value};
}

const char *cloud_request_header(const struct cloud_request *request, const char *name)
{
    for (const struct parameter *header = request->headers; header->name; header++)
        if (streq(header->name, name))
            return header->value;
    return "";
}

struct slice url_host(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    return (struct slice){host, strcspn(host, "/")};
}

const char *url_path(const char *url)
{
    return strchr(url_host(url).data, '/') ?: "/";
}

static void start(const struct cloud_request *request, struct arena *arena, struct fetch *fetch)
{
    const char *lines[MOST_REQUEST_HEADERS + 1] = {0};
    for (size_t i = 0; request->headers[i].name; i++)
        lines[i] =
            arena_printf(arena, "%s: %s", request->headers[i].name, request->headers[i].value);
    const char *query = as_query(arena, request->query);
    const struct fetch_request whole = {
        .method = request->method,
        .url = arena_printf(arena, "%s%s%s", request->url, *query ? "?" : "", query),
        .headers = lines,
        .body = request->body,
        .streamed_size = request->source_size,
        .most_unread_bytes = request->expected_size + MiB,
        .route = {.proxy = request->is_for_this_node ? NULL : blob_config.proxy,
                  .authority = {blob_config.authority_path}},
    };
    fetch_start(fetch, &whole);
}

struct sender {
    struct blob_sink sink;
    struct fetch *fetch;
    int64_t left;
    int result; /* of the exchange, as against the source's */
};

static int refuse_changed_source(struct error *err)
{
    return error_text(err, -EIO, "its source has changed size");
}

static int send_bytes(struct blob_sink *sink, struct slice bytes, struct error *err)
{
    struct sender *sender = container_of(sink, struct sender, sink);
    if ((sender->left -= (int64_t)bytes.size) < 0)
        return refuse_changed_source(err);
    for (size_t done = 0; done < bytes.size; done += SENT_AT_ONCE) {
        struct slice piece = {bytes.data + done, MIN(bytes.size - done, SENT_AT_ONCE)};
        sender->result = fetch_send(sender->fetch, piece, deadline_in(blob_config.timeout_ms), err);
        if (sender->result < 0)
            return sender->result;
        if (sender->fetch->is_over && fetch_status(sender->fetch) >= 300)
            return sender->result = error_text(err, -EPIPE, "it answered before the body's end");
    }
    return 0;
}

/* What to do after an attempt that failed. */
enum outlook {
    GIVE_UP,
    TRY_AGAIN,
    RENEW_CREDENTIAL
};

static enum outlook outlook_of(int status, const char *code)
{
    /* These come with a 4xx, though the request was not at fault. */
    static const char *const passing[] = {"RequestTimeout",
                                          "IncompleteBody",
                                          "BadDigest",
                                          "XAmzContentSHA256Mismatch",
                                          "Md5Mismatch",
                                          "IDPCommunicationError",
                                          "Throttling",
                                          "OperationAborted",
                                          NULL};
    static const char *const expired[] = {"ExpiredToken", "TokenRefreshRequired",
                                          "AuthenticationFailed", NULL};
    if (status == 401 || find_string(code, expired))
        return RENEW_CREDENTIAL;
    /* A 404 without a code is a proxy's, which has no store behind it at the moment. */
    bool may_pass = (status == 404 && !*code) || status == 408 || status == 429 ||
                    (status >= 500 && status != 501);
    return may_pass || find_string(code, passing) ? TRY_AGAIN : GIVE_UP;
}

/* Callers record a missing blob as damage, or as removed, so not every 404 will do. */
static bool says_it_is_missing(const struct cloud *cloud, const char *code, const char *message)
{
    if (!cloud)
        return false;
    return cloud->missing_code
               ? streq(code, cloud->missing_code)
               : !streq(code, "NoSuchBucket") && !after_prefix(message, "The specified bucket");
}

/* Quotes only the code and the message, since the rest may repeat a token. */
static int read_refusal(const struct cloud *cloud, struct fetch *fetch, struct arena *arena,
                        enum outlook *ret_outlook, struct error *err)
{
    struct slice body = buffer_slice(&fetch->received);
    cJSON *json = NULL;
    if (json_parse(arena, body, &json, err) < 0)
        json = NULL;
    const char *code = xml_text(arena, body, "Code") ?: json_get_text(json, "error", "");
    const char *message = xml_text(arena, body, "Message")
                              ?: json_get_text(json_get(json, "error"), "message",
                                               json_get_text(json, "error_description", ""));

    int status = fetch_status(fetch);
    bool is_missing = status == 404 && says_it_is_missing(cloud, code, message);
    *ret_outlook = is_missing ? GIVE_UP : outlook_of(status, code);
    int r = is_missing ? -ENOENT : status == 416 ? -ERANGE : -EIO;
    return error_text(err, r, "it answered %d %.60s %.240s", status, code, message);
}

static int attempt(struct cloud_request request, struct fetch *fetch, enum outlook *ret_outlook,
                   struct error *err)
{
    cleanup_arena struct arena arena = {0};
    *ret_outlook = GIVE_UP;
    int r = request.cloud ? request.cloud->authorize(&request, &arena, err) : 0;
    if (r < 0)
        return r;
    start(&request, &arena, fetch);

    struct sender sender = {{send_bytes}, fetch, request.source_size};
    if (request.source_size > 0) {
        r = request.source(request.source_context, &sender.sink, err);
        if (sender.result == 0 && (r < 0 || sender.left > 0))
            return r ?: refuse_changed_source(err);
    }
    while (r == 0 && (r = fetch_wait(fetch, deadline_in(blob_config.timeout_ms), err)) == 0 &&
           !fetch->is_over)
        ;
    if (r == -ECANCELED)
        return r;

    int status = fetch_status(fetch);
    metric_record(&requests, 1, request.method, INT_TEXT(r == 0 || status >= 300 ? status : 0));
    if (status >= 300)
        return read_refusal(request.cloud, fetch, &arena, ret_outlook, err);
    *ret_outlook = TRY_AGAIN;
    return r;
}

int cloud_send(const struct cloud_request *request, struct fetch *answer, struct error *err)
{
    struct slice host = url_host(request->url);
    bool may_renew = request->cloud && request->cloud->credentials->renew;
    for (int64_t count = 1;; count++) {
        enum outlook outlook;
        int r = attempt(*request, answer, &outlook, err);
        if (r == 0 || r == -ECANCELED)
            return r;
        error_add_context(err, "%s at %.*s", request->method, (int)host.size, host.data);
        if (outlook == GIVE_UP || (outlook == RENEW_CREDENTIAL && !may_renew))
            return r;
        if (outlook == RENEW_CREDENTIAL) {
            credential_distrust(request->cloud->credentials);
            may_renew = false;
        }
        if (count >= blob_config.attempts)
            return r;

        log_debug("a request to storage is tried again", LOG_ERROR(err));
        int64_t backoff_ms =
            crypto_jitter(MIN(FIRST_BACKOFF_MS << (count - 1), LONGEST_BACKOFF_MS));
        int64_t asked_ms = MIN(fetch_retry_after_ms(answer), LONGEST_BACKOFF_MS);
        fetch_done(answer);
        if (task_sleep(asked_ms + backoff_ms) < 0)
            return error_set(err, -ECANCELED, "wait to try again");
    }
}

int cloud_ask(const struct cloud_request *request, struct arena *arena, struct slice *ret,
              struct error *err)
{
    cleanup_fetch struct fetch answer = {0};
    int r = cloud_send(request, &answer, err);
    if (r < 0)
        return r == -ENOENT || r == -ERANGE ? -EIO : r;
    *ret = slice_of(arena_copy(arena, buffer_slice(&answer.received)));
    return 0;
}

int cloud_ask_json(const struct cloud_request *request, struct arena *arena, cJSON **ret,
                   struct error *err)
{
    struct slice text = {0};
    int r = cloud_ask(request, arena, &text, err);
    if (r == 0 && json_parse(arena, text, ret, err) < 0)
        return error_text(err, -EIO, "%s did not answer with JSON", request->url);
    return r;
}

struct cloud_request cloud_form(struct arena *arena, const char *url,
                                const struct parameter *fields)
{
    return (struct cloud_request){
        "POST", url, .headers = {{"content-type", "application/x-www-form-urlencoded"}},
        .body = slice_of(as_query(arena, fields))};
}

#include "kube/client.h"

#include "common/breaker.h"
#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/text.h"
#include "kube/call.h"

#define FIRST_BACKOFF_MS 200
#define MOST_CREATE_TRIES 6
#define MS_BETWEEN_WARNINGS 1000

int64_t kube_request_timeout_ms;
static const char *kubeconfig_path;
static struct kube_credentials credentials;

const struct setting kube_settings[] = {
    {"KUBECONFIG", SETTING_TEXT, &kubeconfig_path, "",
     "A kubeconfig file. Without it, the pod's service account is used."},
    {"KUBE_REQUEST_TIMEOUT_MS", SETTING_INT, &kube_request_timeout_ms, "10000",
     "How long a call to the Kubernetes API may take, with its retries.", .min = 100,
     .max = INT32_MAX},
    {0},
};

static struct metric requests = {"emberpod_kube_requests_total",
                                 METRIC_COUNTER,
                                 "Requests to the Kubernetes API. The code is 0 if none answered.",
                                 {"method", "code"}};

int kube_configure(struct error *err)
{
    static struct arena arena;
    if (credentials.server)
        return 0;
    int r = config_load(kube_settings, err);
    if (r < 0)
        return r;
    if (!kubeconfig_path)
        return kube_credentials_of_pod(&arena, &credentials, err);
    r = kube_credentials_from_file(&arena, kubeconfig_path, &credentials, err);
    return r < 0 ? error_wrap(err, r, "KUBECONFIG is %s", kubeconfig_path) : 0;
}

const char *kube_metadata(const cJSON *object, const char *key)
{
    return json_get_text(json_get(object, "metadata"), key, "");
}

struct parsing {
    struct slice text;
    cJSON *json;
};

static void parse(void *argument)
{
    struct parsing *parsing = argument;
    parsing->json = cJSON_ParseWithLength(parsing->text.data, parsing->text.size);
}

static void release_json(void *json)
{
    cJSON_Delete(json);
}

/* Not json_parse(): a workload can put a NUL in its pod's status, and must not spoil a list. */
int kube_call_parse(struct arena *arena, struct slice text, cJSON **ret, struct error *err)
{
    struct parsing parsing = {text};
    task_offload_if(text.size > TASK_LARGE_BYTES, parse, &parsing);
    if (!parsing.json)
        return error_text(err, -EPROTO,
                          "the Kubernetes API answered with something that is not JSON");
    arena_defer(arena, release_json, parsing.json);
    *ret = parsing.json;
    return 0;
}

int kube_call_refusal(int code, const cJSON *status, struct error *err)
{
    bool is_taken = streq(json_get_text(status, "reason", ""), "AlreadyExists");
    int r = code == 404                  ? -ENOENT
            : code == 409                ? (is_taken ? -EEXIST : -ESTALE)
            : code == 410                ? KUBE_EXPIRED
            : code == 401 || code == 403 ? -EACCES
            : code == 429 || code >= 500 ? KUBE_DOWN
                                         : -EINVAL;
    return error_text(err, r, "Kubernetes answered %d: %s", code,
                      json_get_text(status, "message", "no reason given"));
}

static int read_refusal(struct fetch *transfer, deadline_t deadline, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *status = NULL;
    /* A proxy's page, or flow control's plain text, leaves only the code. */
    if ((fetch_finish(transfer, deadline, err)
             ?: kube_call_parse(&arena, buffer_slice(&transfer->received), &status, err)) ==
        -ECANCELED)
        return -ECANCELED;
    return kube_call_refusal(fetch_status(transfer), status, err);
}

/* One request, as far as the start of a good response. The breaker has no part in it. */
static int attempt(struct fetch *transfer, struct transfer_request request, deadline_t deadline,
                   struct error *err)
{
    cleanup_arena struct arena arena = {0};
    int r = kube_credentials_token(&credentials, &arena, &request.token, err);
    if (r < 0)
        return r;

    transfer_start(transfer, &credentials, &request);
    r = fetch_wait(transfer, deadline, err);
    int code = fetch_status(transfer);
    metric_record(&requests, 1, request.method, INT_TEXT(code));
    if (r == -ECANCELED)
        return r;
    if (code >= 300)
        return read_refusal(transfer, deadline, err);
    return r == 0 || code >= 200 ? 0 : KUBE_DOWN;
}

/* The only caller while the breaker is open, so that no client waits for a trial to time out. */
static void probe_until_closed(void *is_probing)
{
    task_set_request_id("");
    while (breaker_is_open() && task_sleep(breaker_ms_until_trial() + 1) == 0) {
        if (!breaker_allows())
            continue;
        cleanup_fetch struct fetch transfer = {0};
        struct error err;
        int r = attempt(&transfer, (struct transfer_request){"GET", "/readyz"},
                        deadline_in(kube_request_timeout_ms), &err);
        breaker_note(r == KUBE_DOWN ? r : 0);
    }
    *(bool *)is_probing = false;
}

static int refuse_as_down(struct error *err)
{
    error_describe(err, &ERROR_UNAVAILABLE, 0, "the Kubernetes API is unavailable; try again");
    if (breaker_is_open())
        err->retry_after_seconds = (int)(breaker_ms_until_trial() / 1000 + 1);
    return KUBE_DOWN;
}

int kube_call_broke(int r, struct error *err)
{
    static bool is_probing;
    static deadline_t next_warning;
    if (r == -ECANCELED)
        return error_set(err, r, "call the Kubernetes API");

    if (deadline_passed(next_warning)) {
        next_warning = deadline_in(MS_BETWEEN_WARNINGS);
        log_warn("the Kubernetes API is unavailable", LOG_ERROR(err));
    }
    breaker_note(r);
    if (breaker_is_open() && !is_probing) {
        is_probing = true;
        task_spawn(probe_until_closed, &is_probing);
    }
    return refuse_as_down(err);
}

int kube_check_breaker(struct error *err)
{
    return breaker_is_open() ? refuse_as_down(err) : 0;
}

int kube_call_begin(struct fetch *transfer, struct transfer_request request, deadline_t deadline,
                    struct error *err)
{
    for (int64_t backoff_ms = FIRST_BACKOFF_MS;; backoff_ms *= 2) {
        int r = kube_check_breaker(err);
        if (r < 0)
            return r;
        r = attempt(transfer, request, deadline, err);
        if (r != KUBE_DOWN && r != -ECANCELED) {
            breaker_note(0);
            return r;
        }

        /* Only a 429 says for certain that nothing was done. */
        int64_t delay_ms = fetch_retry_after_ms(transfer) + crypto_jitter(backoff_ms);
        if (r == -ECANCELED || fetch_status(transfer) != 429 || deadline_in(delay_ms) >= deadline)
            return kube_call_broke(r, err);
        fetch_done(transfer);
        if ((r = task_sleep(delay_ms)) < 0)
            return kube_call_broke(r, err);
    }
}

static int call(struct transfer_request request, const cJSON *body, struct arena *arena,
                cJSON **ret, struct error *err)
{
    cleanup_arena struct arena scratch = {0};
    cleanup_fetch struct fetch transfer = {0};
    deadline_t deadline = deadline_in(kube_request_timeout_ms);
    if (body)
        request.body = json_print(&scratch, body);

    int r = kube_call_begin(&transfer, request, deadline, err);
    if (r < 0)
        return r;
    if ((r = fetch_finish(&transfer, deadline, err)) < 0)
        return kube_call_broke(r, err);
    return ret ? kube_call_parse(arena, buffer_slice(&transfer.received), ret, err) : 0;
}

int kube_get(const char *path, struct arena *arena, cJSON **ret, struct error *err)
{
    return call((struct transfer_request){"GET", path}, NULL, arena, ret, err);
}

int kube_create(const char *collection, const cJSON *object, struct arena *arena, cJSON **ret,
                struct error *err)
{
    cleanup_free char *path = xasprintf("%s?fieldValidation=Strict", collection);
    const struct transfer_request request = {"POST", path, .content_type = "application/json"};
    /* Creates that race for one ResourceQuota conflict, and the losers have made nothing. */
    for (int tries = 1;; tries++) {
        int r = call(request, object, arena, ret, err);
        if (r != -ESTALE || tries == MOST_CREATE_TRIES)
            return r;
        if ((r = task_sleep(crypto_jitter((int64_t)tries * FIRST_BACKOFF_MS))) < 0)
            return kube_call_broke(r, err);
    }
}

int kube_patch(const char *path, const cJSON *patch, struct arena *arena, cJSON **ret,
               struct error *err)
{
    return call(
        (struct transfer_request){"PATCH", path, .content_type = "application/merge-patch+json"},
        patch, arena, ret, err);
}

int kube_delete(const char *path, const cJSON *options, struct error *err)
{
    return call((struct transfer_request){"DELETE", path, .content_type = "application/json"},
                options, NULL, NULL, err);
}

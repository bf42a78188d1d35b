#include "protocol/pod_order.h"

#include "protocol/errors.h"

#define NO_CAPACITY "{\"reason\":\"no_capacity\"}"
#define GRACE_MS 2000

static struct peer pool_manager = {.name = "pool manager"};
static pod_order_server *own_server;
int64_t pod_start_timeout_ms;

const struct setting pod_start_settings[] = {
    {"SANDBOX_START_TIMEOUT_MS", SETTING_INT, &pod_start_timeout_ms, "25000",
     "How long a new pod may take until its agent answers.", .min = 100},
    {0},
};

const struct setting pod_order_settings[] = {
    {"POOL_MANAGER_URL", SETTING_TEXT, &pool_manager.url, NULL,
     "The pool manager: http://host:port or unix:///socket."},
    {0},
};

int pod_order_configure(struct error *err)
{
    return peer_configure(&pool_manager, "POOL_MANAGER_URL", err);
}

void pod_order_serve_here(pod_order_server *server)
{
    own_server = server;
}

/* For a call that is safe to repeat. */
static int post(const char *path, const cJSON *body, struct arena *arena, cJSON **ret,
                struct error *err)
{
    if (own_server) {
        *ret = json_new_object(arena);
        return own_server(path, body, arena, *ret, err);
    }
    for (deadline_t give_up_at = NO_DEADLINE;;) {
        deadline_t deadline = deadline_in(pod_start_timeout_ms + GRACE_MS);
        int r = peer_call(&pool_manager, path, body, deadline, arena, ret, err);
        if (r != PEER_DOWN || deadline_passed(deadline) || !peer_await_retry(&give_up_at, GRACE_MS))
            return r;
    }
}

int pod_order(const struct pod_spec *spec, struct arena *arena, struct pod_endpoint *ret,
              struct error *err)
{
    cJSON *order = json_new_object(arena);
    pod_spec_to_json(spec, order);

    /* Repeating an order is safe: a pod that nobody claims is removed at its deadline. */
    cJSON *reply = NULL;
    int r = post(POD_ORDER_PATH, order, arena, &reply, err);
    if (r == 0)
        *ret = (struct pod_endpoint){json_get_text(reply, "id", ""),
                                     json_get_text(reply, "address", ""), 1};
    return r;
}

int pod_order_refuse_for_capacity(const char *why, struct error *err)
{
    int r = error_api(err, ERROR_SANDBOX_START_FAILED, "the sandbox did not start: %s", why);
    error_details(err, NO_CAPACITY);
    return r;
}

bool pod_order_lacked_capacity(const struct error *failure)
{
    return failure->kind == &ERROR_SANDBOX_START_FAILED && streq(failure->details, NO_CAPACITY);
}

int pod_order_mark(const struct pod_holder *holder, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *body = json_new_object(&arena);
    json_add_text(body, "pod_id", holder->pod_id);
    json_add_text(body, "sandbox_id", holder->sandbox_id);
    json_add_text(body, "org_id", holder->org_id);
    return post(POD_MARK_PATH, body, &arena, &(cJSON *){NULL}, err);
}

int pod_order_describe_runtime(struct arena *arena, cJSON **ret, struct error *err)
{
    return peer_call(&pool_manager, RUNTIME_REPORT_PATH, NULL, deadline_in(GRACE_MS), arena, ret,
                     err);
}

/* The API gateway: authenticates and translates requests onto operations. It keeps no state. */
#include "common/log.h"
#include "common/service.h"
#include "common/tls.h"
#include "ops/account/address_limit.h"
#include "ops/account/origin.h"
#include "ops/account/register.h"
#include "ops/account/token.h"
#include "ops/indicators.h"
#include "ops/sandbox/lookup.h"
#include "ops/setup.h"
#include "ops/sso/settings.h"
#include "ops/tunnel/settings.h"
#include "ops/tunnel/visit.h"
#include "protocol/pod_order.h"
#include "store/store.h"

#include "client.h"
#include "cors.h"
#include "e2b/endpoint.h"
#include "mcp/cancel.h"
#include "rest.h"
#include "routes.h"
#include "tunnel/front.h"
#include "ws/handshake.h"

#define RUNTIME_REFRESH_MS 10000
#define RUNTIME_RETRY_MS 100

/* The pool manager's report on the runtime, for /health. */
static struct arena runtime_arena;
static const cJSON *runtime;

/* Settings of the StateSet papers that have nothing to switch here. */
static void warn_of_idle_settings(void)
{
    static const char *const settings[][2] = {
        {"SANDBOX_EXEC_BACKEND", "commands always go through the agent"},
        {"EXEC_AGENT_ENABLED", "commands always go through the agent"},
        {"EGRESS_POLICIES_ENABLED", "egress policies always apply"},
        {"CHECKPOINT_V2_READ_MODE", "there is no older checkpoint format"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        if (getenv(settings[i][0]))
            log_warn("a setting has no effect", LOG_TEXT("setting", settings[i][0]),
                     LOG_TEXT("reason", settings[i][1]));
}

static int configure(struct error *err)
{
    warn_of_idle_settings();
    int r = tls_server_configure(err) ?: ops_configure(err);
    r = r ?: origin_configure(err) ?: tunnel_configure(err);
    r = r ?: client_configure(err) ?: sso_configure(err);
    return r ?: pod_order_configure(err);
}

static void follow_runtime(void *unused)
{
    int r;
    do {
        cleanup_arena struct arena arena = {0};
        struct error err;
        cJSON *report;
        if ((r = pod_order_describe_runtime(&arena, &report, &err)) == 0) {
            arena_clear(&runtime_arena);
            runtime = json_copy(&runtime_arena, report);
        }
    } while (task_sleep(r == 0 ? RUNTIME_REFRESH_MS : RUNTIME_RETRY_MS) == 0);
}

static int start(struct error *err)
{
    sandbox_lookup_start();
    int r = ops_start(err) ?: store_outwait(register_bootstrap, err);
    if (r < 0)
        return r;
    mcp_cancel_start();
    service_spawn(follow_runtime, NULL);
    service_spawn(indicators_take_census, NULL);
    service_spawn(tunnel_review_visits, NULL);
    return 0;
}

static bool describe_health(cJSON *health)
{
    if (runtime)
        json_add(health, "runtime", cJSON_Duplicate(runtime, true));
    return store_describe_health(health);
}

static void handle(struct http_exchange *exchange)
{
    /* First, since every path of a tunnel's host is the sandbox's. */
    if (e2b_answer_host(exchange) || front_answer(exchange))
        return;
    if (!cors_answer(exchange) && !e2b_answer(exchange) && !service_answer_probe(exchange))
        rest_handle(exchange);
}

int main(int argc, char **argv)
{
    if (argc == 2 && streq(argv[1], "--routes")) {
        routes_print();
        return 0;
    }
    const struct service gateway = {
        .name = "api-gateway",
        .settings = (const struct setting *const[]){tls_server_settings, OPS_SETTINGS,
                                                    pod_order_settings, ws_settings,
                                                    tunnel_settings, token_settings, sso_settings,
                                                    address_limit_settings, client_settings, NULL},
        .configure = configure,
        .start = start,
        .stop = event_flush,
        .handle = handle,
        .describe_health = describe_health,
    };
    return service_main(&gateway, argc, argv);
}

#include "../client/view.h"
#include "../command.h"
#include "../table.h"

static int count_sandboxes(struct api_client *api, cJSON *report, struct error *err)
{
    static const char *const states[] = {"running", "creating", "paused"};
    cJSON *counts = json_add_object(report, "sandboxes");
    for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
        cJSON *page = NULL;
        const char *path = arena_printf(api->arena, "/sandboxes?limit=1&status=%s", states[i]);
        int r = api_call(api, "GET", path, NULL, &page, err);
        if (r < 0)
            return r == -EACCES ? 0 : r;
        json_add_int(counts, states[i], json_get_int(json_get(page, "pagination"), "total", 0));
    }
    return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
    struct api_client *api = &invocation->api;
    api->patience_ms = DIAGNOSIS_PATIENCE_MS;
    cJSON *report = NULL, *caller = NULL;
    int r = api_health(api, &report, err);
    if (r < 0)
        return r;
    json_add_text(report, "url", api->url);
    bool is_healthy = streq(json_get_text(report, "status", ""), "healthy");
    if ((r = api_call(api, "GET", "/auth/me", NULL, &caller, err)) == 0) {
        json_add(report, "organization", cJSON_Duplicate(json_get(caller, "organization"), true));
        r = count_sandboxes(api, report, err);
    }
    if (invocation->wants_json)
        table_print_json(report);
    else
        view_one(report, "url status version database redis runtime=runtime.name "
                         "limits=runtime.limits "
                         "organization=organization.name plan=organization.plan sandboxes");
    return is_healthy ? r : EXIT_FAILURE;
}

const struct command command_platform_status = {
    .name = "platform-status",
    .summary = "Show a deployment's health, and fail if it is degraded",
    .kind = COMMAND_CLIENT,
    .examples = "  emberpod platform-status\n"
                "  emberpod platform-status --json | jq .sandboxes.running\n",
    .run = run,
};

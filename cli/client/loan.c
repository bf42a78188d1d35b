#include "loan.h"

#include "../safe_text.h"
#include "common/text.h"
#include "request.h"

/* The server cuts it to the plan's longest. */
#define LIFETIME_SECONDS 86400
#define IDLE_SECONDS 3600
#define STOP_PATIENCE_MS 10000

int loan_create(struct loan *loan, struct api_client *api, const cJSON *fields, struct error *err)
{
    TASK_SHIELD();
    cJSON *request = json_copy(api->arena, fields) ?: json_new_object(api->arena);
    json_add_int(request, "timeout_seconds", LIFETIME_SECONDS);
    json_add_int(request, "idle_timeout_seconds", IDLE_SECONDS);
    cJSON *sandbox = NULL;
    int r = api_call(api, "POST", "/sandbox/create", request, &sandbox, err);
    if (r < 0)
        return r;
    const char *id = text_percent_encode(api->arena, json_get_text(sandbox, "sandbox_id", "-"));
    *loan = (struct loan){api, arena_printf(api->arena, "/sandbox/%s", id), sandbox};
    return 0;
}

int loan_open(struct loan *loan, struct invocation *invocation, struct error *err)
{
    const cJSON *fields = json_get(invocation->fields, "new");
    if (!json_get(invocation->fields, "sandbox_id"))
        return loan_create(loan, &invocation->api, fields, err);
    if (fields)
        return error_text(err, -EINVAL, "--%s is for a new sandbox, so give no SANDBOX with it",
                          fields->child->string);
    const char *id = request_name(invocation, "sandbox_id");
    *loan = (struct loan){&invocation->api, arena_printf(&invocation->arena, "/sandbox/%s", id)};
    return 0;
}

int loan_call(const struct loan *loan, const char *method, const char *action, const cJSON *body,
              cJSON **ret, struct error *err)
{
    cleanup_free char *path = xasprintf("%s%s", loan->path, action);
    return api_call(loan->api, method, path, body, ret, err);
}

void loan_end(struct loan *loan)
{
    if (!loan->sandbox)
        return;
    TASK_SHIELD();
    struct error err;
    struct api_client hasty = *loan->api;
    hasty.patience_ms = STOP_PATIENCE_MS;
    int r = api_call(&hasty, "DELETE", loan->path, NULL, NULL, &err);
    if (r < 0 && r != -ENOENT)
        fprintf(stderr, "emberpod: cannot stop sandbox %s, which will expire by itself: %s\n",
                strrchr(loan->path, '/') + 1, safe_text(hasty.arena, err.message));
    loan->sandbox = NULL;
}

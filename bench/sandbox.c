#include "sandbox.h"

struct slice sandbox_create_request(const struct bench *bench, struct arena *arena,
                                    enum warmth warmth)
{
    return request_format(arena, "POST /api/v1/sandbox/create", bench->stack.secrets.api_key,
                          warmth == COLD ? "{\"memory\":\"2047Mi\"}" : "{}");
}

int sandbox_accept(struct bench *bench, struct arena *arena, enum warmth warmth,
                   const char **ret_id, struct error *err)
{
    cJSON *reply;
    int r = client_read_json(&bench->api, 201, arena, &reply, err);
    if (r < 0)
        return r;
    const char *id = json_get_text(reply, "sandbox_id", NULL);
    if (id)
        buffer_append(&bench->sandboxes, id, strlen(id) + 1);
    if (!id || !streq(json_get_text(reply, "status", ""), "running"))
        return client_reject(&bench->api, "a running sandbox", err);

    const cJSON *is_warm = json_get(json_get(reply, "startup_metrics"), "warm");
    if (warmth == WARM && !cJSON_IsTrue(is_warm))
        return client_reject(&bench->api, "a sandbox from a pool", err);
    if (warmth == COLD && !cJSON_IsFalse(is_warm))
        return client_reject(&bench->api, "a sandbox from no pool", err);
    bench->creates++;
    bench->warm_creates += cJSON_IsTrue(is_warm);
    *ret_id = id;
    return 0;
}

int sandbox_create(struct bench *bench, struct arena *arena, const char **ret_id, struct error *err)
{
    int r = client_call(&bench->api, sandbox_create_request(bench, arena, EITHER), err);
    return r ?: sandbox_accept(bench, arena, EITHER, ret_id, err);
}

struct slice sandbox_request(const struct bench *bench, struct arena *arena, const char *method,
                             const char *id, const char *action, const char *body)
{
    const char *route = arena_printf(arena, "%s /api/v1/sandbox/%s/%s", method, id, action);
    return request_format(arena, route, bench->stack.secrets.api_key, body);
}

int sandbox_stop_all(struct bench *bench, struct error *err)
{
    while (bench->sandboxes.size > 0) {
        cleanup_arena struct arena arena = {0};
        const char *id = bench->sandboxes.data;
        buffer_consume(&bench->sandboxes, strlen(id) + 1);

        cJSON *reply;
        int r =
            client_call(&bench->api, sandbox_request(bench, &arena, "POST", id, "stop", "{}"), err);
        if (r < 0 || (r = client_read_json(&bench->api, 200, &arena, &reply, err)) < 0)
            return error_wrap(err, r, "stop %s", id);
    }
    return 0;
}

struct slice sandbox_command_request(const struct bench *bench, struct arena *arena, const char *id)
{
    return sandbox_request(bench, arena, "POST", id, "execute", "{\"command\":\"" COMMAND "\"}");
}

int sandbox_check_result(const struct client *client, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    cJSON *result;
    int r = client_read_json(client, 200, &arena, &result, err);
    if (r == 0 && (json_get_int(result, "exit_code", -1) != 0 ||
                   !streq(json_get_text(result, "stdout", ""), COMMAND_OUTPUT)))
        return client_reject(client, "exit code 0 and the output of " COMMAND, err);
    return r;
}

int sandbox_run_command(struct bench *bench, const char *id, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    int r = client_call(&bench->api, sandbox_command_request(bench, &arena, id), err);
    return r ?: sandbox_check_result(&bench->api, err);
}

/* The code interpreter's contexts, which are REPL sessions. */
#include "ops/repl/operations.h"

#include "handlers.h"

static void describe(const cJSON *session, cJSON *out)
{
    json_add_reference(out, "id", json_get(session, "id"));
    json_add_reference(out, "language", json_get(session, "language"));
    json_add_reference(out, "cwd", json_get(session, "cwd"));
}

int e2b_create_context(struct e2b_request *request, struct error *err)
{
    const cJSON *wish = request->input.object;
    cJSON *input = json_new_object(request->arena);
    json_add_reference(input, "language", json_get(wish, "language"));
    json_add_text(input, "cwd", e2b_path(request->arena, json_get_text(wish, "cwd", NULL)));
    const cJSON *session = NULL;
    int r = e2b_call(request, &op_repl_create, input, &session, err);
    describe(session, request->reply);
    return r;
}

int e2b_list_contexts(struct e2b_request *request, struct error *err)
{
    const cJSON *found = NULL;
    int r = e2b_call(request, &op_repl_list, NULL, &found, err);
    cJSON *list = e2b_reply_list(request);
    const cJSON *session;
    cJSON_ArrayForEach(session, json_get(found, "sessions"))
        describe(session, json_append_object(list));
    return r;
}

int e2b_restart_context(struct e2b_request *request, struct error *err)
{
    return e2b_call(request, &op_repl_restart, NULL, NULL, err);
}

int e2b_remove_context(struct e2b_request *request, struct error *err)
{
    return e2b_call(request, &op_repl_delete, NULL, NULL, err);
}

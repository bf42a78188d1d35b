#include "../client/request.h"
#include "../client/template_build.h"
#include "../client/view.h"
#include "../safe_text.h"
#include "../table.h"

static const char *const shape_fields[] = {
    "cpus", "memory", "ephemeral_storage", "isolation", "image", "writable_paths", "gpu",
};

static int save_checkpoint(struct invocation *invocation, cJSON **ret, struct error *err)
{
    const cJSON *given = invocation->fields;
    cJSON *fields = json_new_object(&invocation->arena);
    json_add_text(fields, "sandbox_id", json_get_text(given, "sandbox_id", ""));
    json_add_text(fields, "name", view_format(&invocation->arena, "snapshot {name}", given, NULL));
    json_add_bool(fields, "include_env", json_get(given, "include_env"));
    return request_call(&invocation->api, "POST /sandbox/{sandbox_id}/checkpoints", fields, ret,
                        err);
}

static int define_template(struct invocation *invocation, const cJSON *sandbox,
                           const cJSON *checkpoint, struct error *err)
{
    const cJSON *given = invocation->fields;
    cJSON *fields = json_new_object(&invocation->arena);
    json_add_text(fields, "name", json_get_text(given, "name", ""));
    json_add_text(fields, "description", json_get_text(given, "description", NULL));
    json_add_text(fields, "checkpoint_id", json_get_text(checkpoint, "id", ""));
    for (size_t i = 0; i < ARRAY_SIZE(shape_fields); i++)
        if (json_get(sandbox, shape_fields[i]))
            json_add_reference(fields, shape_fields[i], json_get(sandbox, shape_fields[i]));
    const char *route = json_get(given, "replace") ? "PUT /templates/{name}" : "POST /templates";
    int r = request_call(&invocation->api, route, fields, NULL, err);
    return r == -EEXIST ? error_text(err, r, "%s. --replace replaces it", err->message) : r;
}

static void delete_checkpoint(struct api_client *api, const cJSON *checkpoint)
{
    cJSON *fields = json_new_object(api->arena);
    json_add_text(fields, "id", json_get_text(checkpoint, "id", ""));
    struct error err;
    if (request_call(api, "DELETE /checkpoints/{id}", fields, NULL, &err) < 0)
        fprintf(stderr, "emberpod snapshot: its checkpoint is left: %s\n",
                safe_text(api->arena, err.message));
}

static int run(struct invocation *invocation, struct error *err)
{
    struct arena *arena = &invocation->arena;
    cJSON *sandbox = NULL, *checkpoint = NULL, *template = NULL;
    const char *path = arena_printf(arena, "/sandbox/%s", request_name(invocation, "sandbox_id"));
    int r = api_call(&invocation->api, "GET", path, NULL, &sandbox, err);
    if (r < 0 || (r = save_checkpoint(invocation, &checkpoint, err)) < 0)
        return r;
    if ((r = define_template(invocation, sandbox, checkpoint, err)) < 0) {
        delete_checkpoint(&invocation->api, checkpoint);
        return r;
    }
    if ((r = template_build_await(invocation, NULL, &template, err)) < 0)
        return r;
    if (invocation->wants_json)
        table_print_json(template);
    else
        puts(view_format(arena,
                         "Saved {size:bytes}. To use it: emberpod sandbox create --template {name}",
                         template, checkpoint));
    return 0;
}

const struct command command_snapshot = {
    .name = "snapshot",
    .summary = "Save a sandbox's shape and files as a template",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS(
        SANDBOX_OPERAND,
        OPERAND("NAME", TEXT, "name", "The template's. The whole organization can use it"),
        FIELD("--description", "TEXT", TEXT, "description", "What it is for"),
        FIELD("--include-env", NULL, FLAG, "include_env", "Also save the sandbox's variables"),
        FIELD("--replace", NULL, FLAG, "replace", "Replace a template of that name")),
    .examples = "  emberpod snapshot $id my-app\n"
                "  emberpod shell --template my-app\n",
    .run = run,
};

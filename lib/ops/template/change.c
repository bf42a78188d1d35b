/* The operations that make, change and delete an organization's templates. */
#include <inttypes.h>

#include "common/clock.h"
#include "ops/account/access.h"
#include "ops/checkpoint/checkpoint.h"
#include "ops/egress/policy.h"
#include "ops/environment.h"
#include "ops/template/builtin.h"
#include "ops/template/describe.h"
#include "ops/template/lookup.h"
#include "ops/template/operations.h"
#include "ops/template/recipe.h"
#include "ops/template/settings.h"
#include "protocol/errors.h"

#define MOST_CONFLICTS 20
#define UNCHANGED (-1)

struct template_request {
    const char *name;
    const char *description;
    int64_t pool_size;
    const cJSON *env;
    struct recipe recipe;
};

static const struct template_request request_defaults = {
    .pool_size = UNCHANGED,
    .recipe.timeout_seconds = RECIPE_USUAL_TIMEOUT_SECONDS,
};

#define AT(member) offsetof(struct template_request, member)
/* clang-format off */
#define LABEL_FIELDS \
    {"description", FIELD_NAME, AT(description), .max = 1000}, \
    {"pool_size", FIELD_INT, AT(pool_size), .max = 10000}
/* clang-format on */

static const struct field create_fields[] = {
    {"name", FIELD_NAME, AT(name), true, .min = 1, .max = TEMPLATE_LONGEST_NAME},
    LABEL_FIELDS,
    ENVIRONMENT_FIELD(AT(env)),
    RECIPE_FIELDS(AT(recipe)),
    {0},
};

#define REPLACE_FIELDS (&create_fields[1]) /* Its name is in the path. */

static const struct field update_fields[] = {LABEL_FIELDS, {0}};

/* Unknown fields are ignored, but without these the template would not be the one that was meant.
 */
static int refuse_misnamed(const struct call *call, struct error *err)
{
    static const struct {
        const char *name;
        const char *advice;
    } mistakes[] = {
        {"egress", "give it to each create, or use build_egress for the build"},
        {"secrets", "use build_secrets"},
        {"setup_commands", "use setup"},
        {"commands", "use setup"},
        {"dockerfile", "use image, or setup"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
        if (json_get_given(call->input, mistakes[i].name))
            return error_field(err, mistakes[i].name, "%s is no field of a template; %s",
                               mistakes[i].name, mistakes[i].advice);
    if (cJSON_GetArraySize(json_get(call->input, "env_names")) > 0 &&
        !json_get_given(call->input, "env"))
        return error_field(err, "env_names",
                           "env_names keeps no values; give env again, or {} for no variables");
    return 0;
}

static int refuse_recipe(const struct call *call, struct error *err)
{
    for (const struct field *field = REPLACE_FIELDS; field->name; field++)
        if (!fields_include(update_fields, field->name) && json_get_given(call->input, field->name))
            return error_field(err, field->name,
                               "%s needs a new build; PUT the template with its whole recipe",
                               field->name);
    return 0;
}

/* Runs `change` again while another call gets in between its reading and its writing. */
static int despite_conflicts(int (*change)(struct call *, struct error *), struct call *call,
                             struct error *err)
{
    for (int i = 0; i < MOST_CONFLICTS; i++) {
        call->result = json_new_object(call->arena);
        call->event_details = json_new_object(call->arena);
        int r = change(call, err);
        if (r != -ESTALE)
            return r;
    }
    return error_api(err, ERROR_UNAVAILABLE, "the template is changing; try again");
}

/* Its files and variables end up in the sandboxes of everyone who uses it. */
static int check_may_change(struct call *call, const struct template_record *template,
                            struct error *err)
{
    json_add_text(call->event_details, "template", template->name);
    if (call_is_by_admin(call) || streq(template->creator_id, call->caller.actor.user_id))
        return 0;
    return error_api(err, ERROR_FORBIDDEN,
                     "only the creator of the template %s, or an admin, may change it",
                     template->name);
}

static int load_to_change(struct call *call, struct template_record *ret, struct error *err)
{
    return template_load_own(call, ret, err) ?: check_may_change(call, ret, err);
}

static int refuse_at_limit(const char *what, const char *setting, int64_t limit, struct error *err)
{
    int r = error_api(err, ERROR_LIMIT_EXCEEDED, "an organization may have %" PRId64 " %s (%s)",
                      limit, what, setting);
    error_details(err, "{\"limit\":%" PRId64 "}", limit);
    return r;
}

static int commit(struct call *call, struct template_record *template, struct new_job *job,
                  struct error *err)
{
    template->updated_at = clock_unix_ms();
    template->created_at = template->created_at ?: template->updated_at;
    template->pool_error = NULL;
    json_add_int(call->event_details, "pool_size", template->pool_size);
    int r = template_describe(call->arena, template, call->result, err);
    if (r < 0)
        return r;

    const struct template_limits limits = {template_config.most_per_org,
                                           template_config.most_pods_per_org};
    struct journal journal = call_journal(call);
    r = template_store(template, job, limits, &journal, err);
    if (r == -EDQUOT)
        return refuse_at_limit("templates", "MAX_TEMPLATES_PER_ORG", limits.most_templates, err);
    if (r == -ENOSPC)
        return refuse_at_limit("pods in the pools of all its templates",
                               "TEMPLATE_POOL_MAX_PODS_PER_ORG", limits.most_pods, err);
    return r;
}

/* Refuses now what the build would fail on later. The job has every scope, so they are checked
 * here. */
static int check_recipe(struct call *call, const struct recipe *recipe, struct error *err)
{
    const struct api_key *key = &call->caller;
    struct pod_spec spec = recipe->spec;
    int r =
        access_check_scope(key, SCOPE_CREATE, err) ?: access_check_scope(key, SCOPE_EXECUTE, err);
    r = r ?: access_check_scope(key, recipe->secrets ? SCOPE_SECRET_READ : NULL, err);
    r = r ?: checkpoint_check_enabled(err);
    r = r ?: recipe->egress ? egress_refuse_if_off(err) : 0;
    return r ?: pod_spec_complete(&spec, err) ?: pod_spec_check_image(&spec, err);
}

/* A checkpoint's files suit the image that they were made in, and need as much room. */
static int take_shape_of(struct arena *arena, const char *sandbox_id, struct pod_spec *spec,
                         struct error *err)
{
    struct pod_spec usual = {0};
    struct sandbox origin;
    int r = pod_spec_complete(&usual, err) ?: sandbox_load(arena, sandbox_id, &origin, err);
    if (r != 0)
        return r == -ENOENT ? 0 : r;
    if (!spec->image && !streq(origin.spec.image, usual.image))
        spec->image = origin.spec.image;
    if (!spec->disk_bytes && origin.spec.disk_bytes > usual.disk_bytes)
        spec->disk_bytes = origin.spec.disk_bytes;
    spec->writable_paths = spec->writable_paths ?: origin.spec.writable_paths;
    return 0;
}

/* Fills in what the request leaves to the checkpoint that it starts from. */
static int take_after_source(struct call *call, struct recipe *recipe, const cJSON **env,
                             struct error *err)
{
    struct checkpoint checkpoint;
    const cJSON *saved = NULL;
    json_add_text(call->event_details, "checkpoint_id", recipe->checkpoint_id);
    int r = checkpoint_load_for(call, recipe->checkpoint_id, &checkpoint, err);
    r = r ?: take_shape_of(call->arena, checkpoint.sandbox_id, &recipe->spec, err);
    r = r ?: checkpoint_check_fit(&checkpoint, &recipe->spec, err);
    r = r ?: checkpoint_environment(call->arena, &checkpoint, &saved, err);
    return r ?: recipe_put_env_under(call->arena, saved, env, err);
}

static int start_build(struct call *call, struct template_record *template, const char *recipe,
                       const char *sealed_env, struct error *err)
{
    template->latest = (struct template_build){
        .id = crypto_random_id("bld", arena_alloc(call->arena, ID_SIZE), ID_SIZE),
        .number = template->latest.number + 1,
        .started_by = call->caller.actor.user_id,
        .status = BUILD_QUEUED,
        .recipe = recipe,
        .env = sealed_env,
        .created_at = clock_unix_ms(),
    };
    json_add_text(call->event_details, "build_id", template->latest.id);
    cJSON *input = json_new_object(call->arena);
    json_add_text(input, "template", template->name);
    json_add_text(input, "build_id", template->latest.id);
    struct new_job job = {TEMPLATE_BUILD_JOB, call->caller.actor, .input = input};
    return commit(call, template, &job, err);
}

static void take_labels(const struct template_request *request, struct template_record *template)
{
    if (request->description)
        template->description = *request->description ? request->description : NULL;
    if (request->pool_size != UNCHANGED)
        template->pool_size = request->pool_size;
}

static int define(struct call *call, struct template_record *template, struct error *err)
{
    const struct template_request *request = call->request;
    struct recipe recipe = request->recipe;
    if (recipe.checkpoint_id && !*recipe.checkpoint_id)
        recipe.checkpoint_id = NULL;
    if (recipe.spec.image && !*recipe.spec.image)
        recipe.spec.image = NULL;

    const cJSON *env = request->env;
    const char *sealed;
    int r = refuse_misnamed(call, err);
    if (r == 0 && recipe.checkpoint_id)
        r = take_after_source(call, &recipe, &env, err);
    r = r ?: check_recipe(call, &recipe, err);
    r = r ?: environment_check(env, err) ?: recipe_seal_env(call->arena, template, env, &sealed, err);
    if (r != 0)
        return r;

    cJSON *names = recipe_name_variables(env);
    json_add(json_new_object(call->arena), "names", names);
    recipe.env_names = names;
    take_labels(request, template);
    return start_build(call, template, recipe_to_text(call->arena, &recipe), sealed, err);
}

static int load_or_invent(struct call *call, const char *given, const char *field,
                          struct template_record *ret, struct error *err)
{
    const struct actor *actor = &call->caller.actor;
    const char *name = template_clean_name(call->arena, given);
    if (!name)
        return error_field(err, field,
                           "%s must be up to %d letters, digits, dots, dashes and underscores, and "
                           "start with a letter or a digit",
                           field, TEMPLATE_LONGEST_NAME);
    if (builtin_find(name))
        return error_api(err, ERROR_NAME_TAKEN, "%s is the name of a built-in template", name);

    *ret = (struct template_record){
        .id = crypto_random_id("tpl", arena_alloc(call->arena, ID_SIZE), ID_SIZE),
        .org_id = actor->org_id,
        .name = name,
        .revision = TEMPLATE_IS_NEW,
        .creator_id = actor->user_id,
    };
    int r = template_load(call->arena, actor->org_id, name, ret, err);
    return r == -ENOENT ? 0 : r;
}

static int try_create(struct call *call, struct error *err)
{
    const struct template_request *request = call->request;
    struct template_record template;
    int r = load_or_invent(call, request->name, "name", &template, err);
    if (r == 0 && template.revision != TEMPLATE_IS_NEW)
        return error_api(err, ERROR_NAME_TAKEN, "the template %s exists; PUT replaces it",
                         template.name);
    return r ?: check_may_change(call, &template, err) ?: define(call, &template, err);
}

static int try_replace(struct call *call, struct error *err)
{
    struct template_record template;
    int r = load_or_invent(call, call->item_id, "template_name", &template, err);
    return r ?: check_may_change(call, &template, err) ?: define(call, &template, err);
}

static int try_rebuild(struct call *call, struct error *err)
{
    struct template_record template;
    struct recipe recipe;
    int r = load_to_change(call, &template, err);
    r = r ?: recipe_of_build(call->arena, &template.latest, &recipe, err);
    r = r ?: check_recipe(call, &recipe, err);
    if (r == 0 && recipe.checkpoint_id)
        r = checkpoint_load_for(call, recipe.checkpoint_id, &(struct checkpoint){0}, err);
    return r ?: start_build(call, &template, template.latest.recipe, template.latest.env, err);
}

static int try_update(struct call *call, struct error *err)
{
    struct template_record template;
    int r = load_to_change(call, &template, err) ?: refuse_recipe(call, err);
    if (r != 0)
        return r;
    take_labels(call->request, &template);
    return commit(call, &template, NULL, err);
}

static int try_delete(struct call *call, struct error *err)
{
    struct template_record template;
    int r = load_to_change(call, &template, err);
    if (r != 0)
        return r;
    json_add_bool(call->result, "success", true);
    json_add_text(call->result, "name", template.name);
    struct journal journal = call_journal(call);
    return template_delete(&template, &journal, err);
}

#define TEMPLATE_CHANGE(verb, its_fields)                                                          \
    static int run_##verb(struct call *call, struct error *err)                                    \
    {                                                                                              \
        return despite_conflicts(try_##verb, call, err);                                           \
    }                                                                                              \
    const struct operation op_template_##verb = {                                                  \
        .name = "template." #verb,                                                                 \
        .run = run_##verb,                                                                         \
        .fields = (its_fields),                                                                    \
        .request_size = sizeof(struct template_request),                                           \
        .defaults = &request_defaults,                                                             \
        .scope = SCOPE_WRITE,                                                                      \
        .audit = "template." #verb,                                                                \
        .is_replayable = true,                                                                     \
    }

TEMPLATE_CHANGE(create, create_fields);
TEMPLATE_CHANGE(replace, REPLACE_FIELDS);
TEMPLATE_CHANGE(rebuild, NULL);
TEMPLATE_CHANGE(update, update_fields);
TEMPLATE_CHANGE(delete, NULL);

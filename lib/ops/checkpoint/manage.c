/* The operations on checkpoints' records, and who may make them. */
#include "ops/account/access.h"
#include "ops/checkpoint/operations.h"
#include "ops/checkpoint/record.h"
#include "protocol/errors.h"

#define DEFAULT_PAGE_SIZE 100

static int check_role(struct call *call, const struct checkpoint *checkpoint, enum role needed,
                      struct error *err)
{
    int r = streq(checkpoint->kind, CHECKPOINT_OF_USER)
                ? access_check_origin(call, checkpoint->sandbox_id, needed, err)
                : -ENOENT;
    return r == -ENOENT ? checkpoint_refuse_unknown(checkpoint->id, err) : r;
}

int checkpoint_load_with_role(struct call *call, const char *id, enum role needed,
                              struct checkpoint *ret, struct error *err)
{
    return checkpoint_load(call->arena, call->caller.actor.org_id, id, ret, err)
               ?: check_role(call, ret, needed, err);
}

int checkpoint_load_for(struct call *call, const char *id, struct checkpoint *ret,
                        struct error *err)
{
    return checkpoint_load(call->arena, call->caller.actor.org_id, id, ret, err)
               ?: check_role(call, ret, ret->has_environment ? ROLE_OPERATOR : ROLE_VIEWER, err);
}

/* The JSON is our own, and small. */
static const cJSON *parse_own(struct arena *arena, const char *text)
{
    cJSON *json = NULL;
    return json_parse(arena, slice_of(text), &json, &(struct error){0}) == 0 ? json : NULL;
}

void checkpoint_describe(struct arena *arena, const struct checkpoint *checkpoint, cJSON *out)
{
    json_add_text(out, "id", checkpoint->id);
    json_add_text(out, "sandbox_id", checkpoint->sandbox_id);
    json_add_text(out, "org_id", checkpoint->org_id);
    json_add_text(out, "name", checkpoint->name);
    json_add_text(out, "description", checkpoint->description);
    if (checkpoint->metadata)
        json_add_raw(out, "metadata", checkpoint->metadata);
    json_add_time(out, "created_at", checkpoint->created_at);
    json_add_int(out, "size", checkpoint->size);
    json_add_int(out, "file_count", checkpoint->file_count);
    json_add_int(out, "stored_bytes", checkpoint->stored_bytes);
    json_add_text(out, "checksum", checkpoint->checksum);
    json_add_bool(out, "include_env", checkpoint->has_environment);

    const cJSON *selection = parse_own(arena, checkpoint->selection);
    json_add_reference(out, "include_paths", json_get(selection, "roots"));
    json_add_reference(out, "exclude_paths", json_get(selection, "exclude"));
    const cJSON *notes = parse_own(arena, checkpoint->notes);
    json_add_int(out, "skipped_count", json_get_int(notes, "skipped_count", 0));
    json_add_reference(out, "skipped", json_get(notes, "skipped"));
    json_add_int(out, "changed_count", json_get_int(notes, "changed_count", 0));
    json_add_reference(out, "changed", json_get(notes, "changed"));
}

static const struct field list_fields[] = {
    {"sandbox_id", FIELD_NAME, offsetof(struct checkpoint_filter, sandbox_id), .max = 128},
    {"name", FIELD_NAME, offsetof(struct checkpoint_filter, name), .max = 256},
    PAGE_FIELDS(struct checkpoint_filter),
    {0},
};

static int list(struct call *call, struct error *err)
{
    struct checkpoint_filter *filter = call->request;
    filter->org_id = call->caller.actor.org_id;
    filter->viewer_id = access_viewer(call);
    if (filter->sandbox_id && !*filter->sandbox_id)
        filter->sandbox_id = NULL;
    if (filter->name && !*filter->name)
        filter->name = NULL;
    struct checkpoint_list found;
    int64_t total;
    int r = checkpoint_list(call->arena, filter, &found, &total, err);
    if (r < 0)
        return r;
    cJSON *items = json_add_array(call->result, "checkpoints");
    for (size_t i = 0; i < found.count; i++)
        checkpoint_describe(call->arena, &found.items[i], json_append_object(items));
    call_describe_page(call, filter->limit, filter->offset, (int64_t)found.count, total);
    return 0;
}

const struct operation op_checkpoint_list = {
    .name = "checkpoint.list",
    .run = list,
    .fields = list_fields,
    .request_size = sizeof(struct checkpoint_filter),
    .defaults = &(const struct checkpoint_filter){.limit = DEFAULT_PAGE_SIZE},
    .scope = SCOPE_READ,
};

static int get(struct call *call, struct error *err)
{
    struct checkpoint checkpoint;
    int r = checkpoint_load_with_role(call, call->item_id, ROLE_VIEWER, &checkpoint, err);
    if (r == 0)
        checkpoint_describe(call->arena, &checkpoint, call->result);
    return r;
}

const struct operation op_checkpoint_get = {
    .name = "checkpoint.get",
    .run = get,
    .scope = SCOPE_READ,
};

/* Its event belongs to its sandbox, and is hidden with it. */
static struct journal journal_of(struct call *call, const struct checkpoint *checkpoint)
{
    json_add_text(call->event_details, "checkpoint_id", checkpoint->id);
    json_add_text(call->event_details, "name", checkpoint->name);
    struct journal journal = call_journal(call);
    journal.event.sandbox_id = checkpoint->sandbox_id;
    return journal;
}

struct clone_request {
    const char *name;
    const char *description;
};

static const struct field clone_fields[] = {
    CHECKPOINT_NAME_FIELD(offsetof(struct clone_request, name)),
    CHECKPOINT_DESCRIPTION_FIELD(offsetof(struct clone_request, description)),
    {0},
};

static int clone_one(struct call *call, struct error *err)
{
    const struct clone_request *request = call->request;
    struct checkpoint clone;
    const cJSON *env = NULL;
    int r = checkpoint_load_with_role(call, call->item_id, ROLE_OPERATOR, &clone, err)
                ?: checkpoint_environment(call->arena, &clone, &env, err);
    if (r < 0)
        return r;
    const struct checkpoint_uses uses = {.original_id = clone.id};
    checkpoint_name_anew(call->arena, &clone);
    clone.creator_id = call->caller.actor.user_id;
    clone.name = request->name;
    clone.description = request->description ?: clone.description;
    clone.created_at = clock_unix_ms();
    clone.stored_bytes = 0;
    if (env && (r = checkpoint_seal_environment(call->arena, &clone, env, err)) < 0)
        return r;

    checkpoint_describe(call->arena, &clone, call->result);
    json_add_text(call->event_details, "original_id", uses.original_id);
    struct journal journal = journal_of(call, &clone);
    r = checkpoint_insert(&clone, uses, checkpoint_config.most_per_org, &journal, err);
    if (r == -ESTALE)
        return checkpoint_refuse_unknown(uses.original_id, err);
    return r == -EDQUOT ? checkpoint_refuse_quota(err) : r;
}

const struct operation op_checkpoint_clone = {
    .name = "checkpoint.clone",
    .run = clone_one,
    .fields = clone_fields,
    .request_size = sizeof(struct clone_request),
    .scope = SCOPE_WRITE,
    .audit = "checkpoint.clone",
    .is_replayable = true,
};

static int delete_one(struct call *call, struct error *err)
{
    const char *id = call->item_id;
    struct checkpoint checkpoint;
    int r = checkpoint_load_with_role(call, id, ROLE_VIEWER, &checkpoint, err);
    if (r < 0)
        return r;
    bool is_own = streq(checkpoint.creator_id ?: "", call->caller.actor.user_id);
    if ((r = check_role(call, &checkpoint, is_own ? ROLE_OPERATOR : ROLE_OWNER, err)) < 0)
        return r;

    json_add_bool(call->result, "success", true);
    json_add_text(call->result, "id", id);
    struct journal journal = journal_of(call, &checkpoint);
    r = checkpoint_delete(checkpoint.org_id, id, &journal, err);
    if (r == -EBUSY)
        return error_api(err, ERROR_CHECKPOINT_IN_USE, "checkpoint %s is in use", id);
    return r == -ENOENT ? checkpoint_refuse_unknown(id, err) : r;
}

const struct operation op_checkpoint_delete = {
    .name = "checkpoint.delete",
    .run = delete_one,
    .scope = SCOPE_WRITE,
    .audit = "checkpoint.delete",
};

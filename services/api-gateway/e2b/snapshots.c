#include "snapshots.h"

#include "common/crypto.h"
#include "common/text.h"
#include "ops/checkpoint/operations.h"
#include "ops/secret/vault.h"
#include "ops/template/operations.h"
#include "protocol/errors.h"

#include "description.h"
#include "handlers.h"

/* A checkpoint must have a name. */
#define UNNAMED "unnamed snapshot"
#define LARGEST_PAGE 100

static bool is_checkpoint_id(const char *name)
{
    return after_prefix(name, "ckp") && strlen(name) == ID_SIZE - 1 && crypto_could_be_id(name);
}

/* Leaves `ret_id` alone if none has this name. Of several, it gives the latest. */
static int find_by_name(struct e2b_request *request, const char *name, const char **ret_id,
                        struct error *err)
{
    if (streq(name, UNNAMED))
        return 0;
    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "name", name);
    json_add_int(input, "limit", 1);
    const cJSON *page = NULL;
    int r = e2b_call(request, &op_checkpoint_list, input, &page, err);
    if (r == 0)
        *ret_id =
            json_get_text(cJSON_GetArrayItem(json_get(page, "checkpoints"), 0), "id", *ret_id);
    return r;
}

static int get_template(struct e2b_request *request, const char *name, struct error *err)
{
    struct call call = {&op_template_get, request->arena, .item_id = name};
    return e2b_dispatch(&request->caller, &call, err);
}

/* A template comes first, so that no member can put a snapshot in the place of another's. */
int snapshots_resolve(struct e2b_request *request, const char *name, cJSON *create,
                      struct error *err)
{
    if (description_is_default_template(name))
        return 0;
    const char *id = is_checkpoint_id(name) ? name : NULL;
    int r = id || !e2b_may_call(request, &op_template_get) ? 0 : get_template(request, name, err);
    if (r < 0 && err->kind == &ERROR_TEMPLATE_NOT_FOUND)
        r = find_by_name(request, name, &id, err);
    json_add_text(create, id ? "checkpoint_id" : "template", id ?: name);
    return r;
}

static void describe(const cJSON *checkpoint, cJSON *out)
{
    const char *name = json_get_text(checkpoint, "name", UNNAMED);
    json_add_text(out, "snapshotID", json_get_text(checkpoint, "id", ""));
    json_add(out, "names",
             streq(name, UNNAMED) ? cJSON_CreateArray() : cJSON_CreateStringArray(&name, 1));
}

/* A create by such a name would quietly start something else. */
static int check_name(struct e2b_request *request, const char *name, struct error *err)
{
    if (!description_is_default_template(name) && !is_checkpoint_id(name)) {
        if (!e2b_may_call(request, &op_template_get))
            return 0;
        int r = get_template(request, name, err);
        if (r < 0)
            return err->kind == &ERROR_TEMPLATE_NOT_FOUND ? 0 : r;
    }
    return error_field(err, "name",
                       "\"%.128s\" is a template's name or has the form of an id; choose another",
                       name);
}

int e2b_create_snapshot(struct e2b_request *request, struct error *err)
{
    static const struct field fields[] = {{"name", FIELD_NAME}, {0}};
    static const struct e2b_gap gaps[] = {{"memory", SNAPSHOTS_HOLD_NO_MEMORY}, {0}};
    const char *name = "";
    int r = e2b_refuse_gaps(request->input.object, gaps, err)
                ?: e2b_read(request, fields, (void *)&name, err);
    if (r < 0 || (*name && (r = check_name(request, name, err)) < 0))
        return r;

    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "name", *name ? name : UNNAMED);
    json_add_bool(input, "include_env", vault_require(&(struct error){0}) == 0);
    const cJSON *checkpoint = NULL;
    if ((r = e2b_call(request, &op_checkpoint_create, input, &checkpoint, err)) == 0)
        describe(checkpoint, request->reply);
    return r;
}

struct list_query {
    const char *sandbox_id;
    const char *name;
    int64_t limit;
    int64_t offset;
};

static const struct field list_fields[] = {
    {"sandboxID", FIELD_NAME, offsetof(struct list_query, sandbox_id)},
    {"name", FIELD_NAME, offsetof(struct list_query, name)},
    {"limit", FIELD_INT, offsetof(struct list_query, limit), .min = 1, .max = LARGEST_PAGE},
    {"nextToken", FIELD_INT, offsetof(struct list_query, offset), .max = INT32_MAX},
    {0},
};

int e2b_list_snapshots(struct e2b_request *request, struct error *err)
{
    struct list_query query = {.limit = LARGEST_PAGE};
    int r = e2b_read(request, list_fields, &query, err);
    if (r < 0)
        return r;
    cJSON *input = json_new_object(request->arena);
    json_add_text(input, "sandbox_id", query.sandbox_id);
    json_add_text(input, "name", query.name);
    json_add_int(input, "limit", query.limit);
    json_add_int(input, "offset", query.offset);
    const cJSON *page = NULL;
    if ((r = e2b_call(request, &op_checkpoint_list, input, &page, err)) < 0)
        return r;

    cJSON *list = e2b_reply_list(request);
    const cJSON *checkpoint;
    cJSON_ArrayForEach(checkpoint, json_get(page, "checkpoints"))
        describe(checkpoint, json_append_object(list));
    description_add_next_token(request, page, INT_TEXT(query.offset + query.limit));
    return 0;
}

static int decode_item(struct e2b_request *request, struct error *err)
{
    char *name = arena_strdup(request->arena, request->item_id);
    if (!text_percent_decode(name, false) || !utf8_is_valid(slice_of(name)))
        return error_api(err, ERROR_VALIDATION, "the name is not percent-encoded UTF-8");
    request->item_id = name;
    return 0;
}

/* The SDKs delete templates by the same route, and would take a 404 for "there was none". */
static int refuse_if_template(struct e2b_request *request, struct error *err)
{
    int r = get_template(request, request->item_id, err);
    if (r == 0)
        return error_api(
            err, ERROR_FEATURE_DISABLED,
            "Emberpod does not support deleting a template here: use /api/v1/templates");
    return err->kind == &ERROR_TEMPLATE_NOT_FOUND ? 0 : r;
}

int e2b_delete_snapshot(struct e2b_request *request, struct error *err)
{
    int r = decode_item(request, err);
    if (r == 0 && !is_checkpoint_id(request->item_id))
        r = refuse_if_template(request, err)
                ?: find_by_name(request, request->item_id, &request->item_id, err);
    return r < 0 ? r : e2b_call(request, &op_checkpoint_delete, NULL, NULL, err);
}

int e2b_find_template(struct e2b_request *request, struct error *err)
{
    int r = decode_item(request, err);
    if (r == 0 && !description_is_default_template(request->item_id))
        r = get_template(request, request->item_id, err);
    json_add_text(request->reply, "templateID", request->item_id);
    json_add_bool(request->reply, "public", false);
    return r;
}

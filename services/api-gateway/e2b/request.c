#include "request.h"

#include "ops/account/access.h"
#include "protocol/errors.h"
#include "protocol/pod_layout.h"

#include "../recheck.h"

static int give_input(struct call *call, int64_t limit, struct field_source *ret, struct error *err)
{
    *ret = (struct field_source){call->input};
    return 0;
}

/* Whole numbers, among other things, are added as raw text, which no getter reads. */
static int parse_again(struct arena *arena, const cJSON *json, cJSON **ret, struct error *err)
{
    return json_parse(arena, json_print(arena, json), ret, err);
}

int e2b_dispatch(const struct e2b_caller *caller, struct call *call, struct error *err)
{
    cJSON *input = json_new_object(call->arena);
    int r = call->input ? parse_again(call->arena, call->input, &input, err) : 0;
    if (r < 0)
        return r;
    call->is_nested = true;
    call->caller = caller->key;
    call->credential = caller->credential;
    call->grant = caller->grant;
    call->input = input;
    call->read_input = give_input;
    if ((r = recheck_dispatch(call, err)) < 0)
        return r;
    return call->replayed_result
               ? json_parse(call->arena, slice_of(call->replayed_result), &call->result, err)
               : parse_again(call->arena, call->result, &call->result, err);
}

int e2b_call(struct e2b_request *request, const struct operation *operation, const cJSON *input,
             const cJSON **ret, struct error *err)
{
    struct call call = {operation, request->arena, .sandbox_id = request->sandbox_id,
                        .item_id = request->item_id, .input = input};
    int r = e2b_dispatch(&request->caller, &call, err);
    if (r == 0 && ret)
        *ret = call.result;
    return r;
}

bool e2b_may_call(const struct e2b_request *request, const struct operation *operation)
{
    return access_check_scope(&request->caller.key, operation->scope, &(struct error){0}) == 0;
}

int e2b_read(struct e2b_request *request, const struct field *fields, void *out, struct error *err)
{
    return fields_read(fields, request->input, request->arena, out, err);
}

cJSON *e2b_reply_list(struct e2b_request *request)
{
    return request->reply = json_add_array(json_new_object(request->arena), "list");
}

static bool asks_for_something(const cJSON *value)
{
    return value && (cJSON_IsTrue(value) || cJSON_IsNumber(value) || value->child ||
                     (cJSON_IsString(value) && *value->valuestring));
}

int e2b_refuse_gaps(const cJSON *object, const struct e2b_gap *gaps, struct error *err)
{
    for (; gaps->field; gaps++)
        if (asks_for_something(json_get(object, gaps->field)))
            return error_api(err, ERROR_FEATURE_DISABLED, "Emberpod does not support %s: %s",
                             gaps->field, gaps->advice);
    return 0;
}

int e2b_check_user(const char *name, struct error *err)
{
    if (!name || !*name || streq(name, "user"))
        return 0;
    return error_api(err, ERROR_FEATURE_DISABLED,
                     "Emberpod does not support the user \"%.60s\": everything runs as \"user\", "
                     "and what needs root belongs in the image",
                     name);
}

const char *e2b_path(struct arena *arena, const char *path)
{
    if (!path || !*path || streq(path, "~"))
        return POD_HOME;
    return *path == '/' ? path
                        : arena_printf(arena, POD_HOME "/%s", after_prefix(path, "~/") ?: path);
}

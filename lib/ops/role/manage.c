/* The operations that say who may use a sandbox. They outlive it, as its checkpoints do. */
#include "common/crypto.h"
#include "ops/account/access.h"
#include "ops/role/operations.h"
#include "protocol/errors.h"
#include "store/role.h"

#define MOST_HOLDERS 100

static int list(struct call *call, struct error *err)
{
    struct role_holder *holders;
    size_t count;
    int r = role_list_holders(call->arena, call->sandbox, &holders, &count, err);
    if (r < 0)
        return r;

    json_add_text(call->result, "sandbox_id", call->sandbox->id);
    json_add_bool(call->result, "private", call->sandbox->is_private);
    cJSON *roles = json_add_array(call->result, "roles");
    for (const struct role_holder *holder = holders; holder < holders + count; holder++) {
        cJSON *item = json_append_object(roles);
        json_add_text(item, "user_id", holder->user_id);
        json_add_text(item, "email", holder->email);
        json_add_text(item, "role", holder->role);
        json_add_bool(item, "creator", holder->is_creator);
    }
    return 0;
}

const struct operation op_role_list = {
    .name = "role.list",
    .run = list,
    .scope = SCOPE_READ,
    .role = ROLE_VIEWER,
    .outlives_sandbox = true,
};

/* Being open is not enough, or any member could take a colleague's sandbox from the rest. */
static int begin_change(struct call *call, struct error *err)
{
    call->event_details = json_new_object(call->arena);
    if (access_held_role(&call->caller, call->sandbox) == ROLE_OWNER)
        return 0;
    return error_api(err, ERROR_FORBIDDEN,
                     "only its creator, a user with the role owner or an admin may change who can "
                     "use sandbox %s",
                     call->sandbox->id);
}

static int commit(struct call *call, struct error *err)
{
    struct sandbox *sandbox = call->sandbox;
    json_add_text(call->result, "sandbox_id", sandbox->id);
    json_add_bool(call->result, "private", sandbox->is_private);
    json_add_bool(call->event_details, "private", sandbox->is_private);

    struct journal journal = call_journal(call);
    int r = role_save(sandbox, &journal, err);
    if (r < 0)
        return r;
    sandbox->revision++;
    sandbox_remember(sandbox);
    return 0;
}

/* NULL takes the role away. */
static int set_role(struct call *call, const char *user_id, const char *role, struct error *err)
{
    struct sandbox *sandbox = call->sandbox;
    cJSON *roles;
    int r = json_parse(call->arena, slice_of(sandbox->roles ?: "{}"), &roles, err);
    if (r < 0)
        return r;
    json_set_text(roles, user_id, role);
    if (cJSON_GetArraySize(roles) > MOST_HOLDERS)
        return error_api(err, ERROR_LIMIT_EXCEEDED,
                         "%d users may have roles on a sandbox; revoke one first", MOST_HOLDERS);

    sandbox->roles = roles->child ? json_print(call->arena, roles).data : NULL;
    json_add_text(call->result, "user_id", user_id);
    json_add_text(call->event_details, "user_id", user_id);
    json_add_text(call->event_details, "role", role);
    return commit(call, err);
}

static int refuse_creator(const struct call *call, struct error *err)
{
    return error_api(err, ERROR_VALIDATION, "user %s created sandbox %s, and is always its owner",
                     call->sandbox->owner_id, call->sandbox->id);
}

static int check_member(const struct call *call, const char *user_id, struct error *err)
{
    bool is_member = false;
    int r =
        crypto_could_be_id(user_id) ? role_can_be_held(call->sandbox, user_id, &is_member, err) : 0;
    if (r < 0 || is_member)
        return r;
    return error_api(err, ERROR_USER_NOT_FOUND,
                     "this organization has no user with the id \"%.64s\"", user_id);
}

struct grant_request {
    const char *role;
};

static const struct field grant_fields[] = {
    {"role", FIELD_CHOICE, offsetof(struct grant_request, role), true,
     .choices = &role_names[ROLE_VIEWER]},
    {0},
};

static int grant(struct call *call, struct error *err)
{
    const struct grant_request *request = call->request;
    int r = begin_change(call, err) ?: check_member(call, call->item_id, err);
    if (r < 0)
        return r;
    if (streq(call->item_id, call->sandbox->owner_id) && !streq(request->role, "owner"))
        return refuse_creator(call, err);

    call->sandbox->is_private = true;
    json_add_text(call->result, "role", request->role);
    return set_role(call, call->item_id, request->role, err);
}

const struct operation op_role_grant = {
    .name = "role.grant",
    .run = grant,
    .fields = grant_fields,
    .request_size = sizeof(struct grant_request),
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "role.grant",
    .outlives_sandbox = true,
};

static int revoke_one(struct call *call, struct error *err)
{
    const char *user_id = call->item_id;
    int r = begin_change(call, err);
    if (r < 0)
        return r;
    if (streq(user_id, call->sandbox->owner_id))
        return refuse_creator(call, err);
    /* One who has left the organization may still be listed. */
    if (access_granted_role(call->sandbox, user_id) == ROLE_NONE)
        r = check_member(call, user_id, err);
    json_add_bool(call->result, "success", true);
    return r ?: set_role(call, user_id, NULL, err);
}

const struct operation op_role_revoke = {
    .name = "role.revoke",
    .run = revoke_one,
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "role.revoke",
    .outlives_sandbox = true,
};

struct private_request {
    bool is_private;
};

static const struct field private_fields[] = {
    {"private", FIELD_BOOL, offsetof(struct private_request, is_private), true},
    {0},
};

static int set_private(struct call *call, struct error *err)
{
    const struct private_request *request = call->request;
    int r = begin_change(call, err);
    if (r < 0)
        return r;
    call->sandbox->is_private = request->is_private;
    return commit(call, err);
}

const struct operation op_sandbox_set_private = {
    .name = "sandbox.set_private",
    .run = set_private,
    .fields = private_fields,
    .request_size = sizeof(struct private_request),
    .scope = SCOPE_WRITE,
    .role = ROLE_OWNER,
    .audit = "sandbox.set_private",
    .outlives_sandbox = true,
};

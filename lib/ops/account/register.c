#include "ops/account/register.h"

#include <ctype.h>

#include "ops/account/authenticate.h"
#include "ops/operation.h"
#include "ops/settings.h"
#include "protocol/errors.h"

#define KEY_PREFIX "sk-sandbox-"
#define KEY_SIZE (sizeof KEY_PREFIX + 32)
#define SHOWN_KEY_BYTES (sizeof KEY_PREFIX - 1 + 4)
#define LONGEST_SLUG_STEM 40
/* Every other slug ends in a random suffix, so nobody can register this one. */
#define BOOTSTRAP_SLUG "admin"

struct register_request {
    const char *email;
    const char *organization_name;
    const char *first_name;
    const char *last_name;
};

static const struct field register_fields[] = {
    {"email", FIELD_NAME, offsetof(struct register_request, email), true, .min = 1, .max = 254},
    {"organization_name", FIELD_NAME, offsetof(struct register_request, organization_name), true,
     .min = 1, .max = 200},
    {"first_name", FIELD_NAME, offsetof(struct register_request, first_name), .max = 200},
    {"last_name", FIELD_NAME, offsetof(struct register_request, last_name), .max = 200},
    {0},
};

static char *new_id(struct arena *arena, const char *prefix, size_t size)
{
    return crypto_random_id(prefix, arena_alloc(arena, size), size);
}

static void give_identity(struct arena *arena, struct new_account *account, const char *key)
{
    account->ids = (struct actor){new_id(arena, "org", ID_SIZE), new_id(arena, "usr", ID_SIZE),
                                  new_id(arena, "key", ID_SIZE)};
    account->key_name = "default";
    account->key_hash = api_key_hash(key, arena_alloc(arena, SHA256_HEX_SIZE));
    account->key_prefix = arena_copy(arena, (struct slice){key, SHOWN_KEY_BYTES});
}

static const char *new_slug(struct arena *arena, const char *name)
{
    char stem[LONGEST_SLUG_STEM + 2] = "";
    size_t size = 0;
    for (; *name && size < LONGEST_SLUG_STEM; name++) {
        if (isalnum((unsigned char)*name))
            stem[size++] = (char)tolower((unsigned char)*name);
        else if (size && stem[size - 1] != '-')
            stem[size++] = '-';
    }
    if (size && stem[size - 1] != '-')
        stem[size++] = '-';
    return new_id(arena, stem, size + 9);
}

static bool is_email(const char *text)
{
    const char *at = strrchr(text, '@');
    for (const char *letter = text; *letter; letter++)
        if ((unsigned char)*letter <= ' ')
            return false;
    return at && at != text && at[1];
}

static void describe_account(const struct new_account *account, const char *key, cJSON *result)
{
    cJSON *organization = json_add_object(result, "organization");
    json_add_text(organization, "id", account->ids.org_id);
    json_add_text(organization, "name", account->name);
    json_add_text(organization, "slug", account->slug);
    json_add_text(organization, "plan", account->plan);

    cJSON *user = json_add_object(result, "user");
    json_add_text(user, "id", account->ids.user_id);
    json_add_text(user, "email", account->email);
    json_add_text(user, "role", "admin");

    cJSON *api_key = json_add_object(result, "api_key");
    json_add_text(api_key, "id", account->ids.key_id);
    json_add_text(api_key, "key", key);
    json_add_text(api_key, "key_prefix", account->key_prefix);
    json_add_text(api_key, "name", account->key_name);
}

static int register_organization(struct call *call, struct error *err)
{
    const struct register_request *request = call->request;
    if (!ops_config.is_registration_open)
        return error_api(
            err, ERROR_FORBIDDEN,
            "registration is closed; ask the operator for a key, or to set REGISTRATION_OPEN");
    if (!is_email(request->email))
        return error_field(err, "email", "email must look like name@example.com, but is \"%s\"",
                           request->email);

    const char *key = new_id(call->arena, KEY_PREFIX, KEY_SIZE);
    struct new_account account = {
        .name = request->organization_name,
        .slug = new_slug(call->arena, request->organization_name),
        .plan = "hobby",
        .email = request->email,
        .first_name = request->first_name,
        .last_name = request->last_name,
    };
    give_identity(call->arena, &account, key);
    describe_account(&account, key, call->result);

    struct journal journal = call_journal(call);
    journal.event.actor = account.ids;
    int r = account_create(&account, &journal, err);
    if (r == -EEXIST)
        return error_api(err, ERROR_EMAIL_TAKEN, "%s is already registered", account.email);
    return r;
}

const struct operation op_register = {
    .name = "organization.register",
    .run = register_organization,
    .fields = register_fields,
    .request_size = sizeof(struct register_request),
    .audit = "organization.register",
};

int register_bootstrap(struct error *err)
{
    bool exists = true;
    int r = ops_config.bootstrap_key ? account_slug_exists(BOOTSTRAP_SLUG, &exists, err) : 0;
    if (r < 0 || exists)
        return r;

    cleanup_arena struct arena arena = {0};
    struct new_account account = {
        .name = "Admin", .slug = BOOTSTRAP_SLUG, .plan = "unlimited", .email = "admin@localhost"};
    give_identity(&arena, &account, ops_config.bootstrap_key);
    r = account_create(&account,
                       &(struct journal){.event = {account.ids, .action = op_register.audit}}, err);
    /* Another gateway may have been first. */
    if (r == -EEXIST && account_slug_exists(BOOTSTRAP_SLUG, &exists, err) == 0 && exists)
        return 0;
    return r < 0 ? error_wrap(err, r, "make the admin organization") : 0;
}

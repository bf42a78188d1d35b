/* Everything about sessions but their cells. The bridge holds them, so nothing is stored. */
#include "common/crypto.h"
#include "ops/command/launch.h"
#include "ops/repl/bridge.h"
#include "ops/repl/operations.h"

#define LATEST_TIME_MS 253402300799000

struct create_request {
    const char *language;
    struct launch launch;
};

#define AT(member) offsetof(struct create_request, member)

static const struct field create_fields[] = {
    {"language", FIELD_NAME, AT(language), .min = 1, .max = BRIDGE_LONGEST_LANGUAGE},
    {"cwd", FIELD_TEXT, AT(launch.cwd), .alias = "working_dir", .max = PATH_MAX - 1},
    ENVIRONMENT_FIELD(AT(launch.env)),
    {0},
};

static void copy_texts(const cJSON *from, const char *const *keys, cJSON *to)
{
    for (; *keys; keys++)
        json_add_text(to, *keys, json_get_text(from, *keys, ""));
}

static void describe(const cJSON *session, cJSON *object)
{
    copy_texts(session, (const char *[]){"id", "language", "kernel", "status", "cwd", NULL},
               object);
    json_add_bool(object, "default", cJSON_IsTrue(json_get(session, "default")));
    json_add_bool(object, "warm", cJSON_IsTrue(json_get(session, "warm")));
    json_add_int(object, "execution_count", json_get_int(session, "execution_count", 0));
    json_add_time(object, "created_at",
                  MAX(MIN(json_get_int(session, "created_at", 0), LATEST_TIME_MS), 0));
}

static int list_languages(struct call *call, struct error *err)
{
    const struct bridge_request request = {
        call->sandbox, bridge_new_request(call->arena, "languages", NULL), .starts_bridge = true};
    const cJSON *reply;
    int r = bridge_ask(call->arena, &request, &reply, err);
    if (r < 0)
        return r;
    cJSON *languages = json_add_array(call->result, "languages");
    const cJSON *each;
    cJSON_ArrayForEach(each, json_get(reply, "languages"))
        copy_texts(each, (const char *[]){"language", "kernel", "display_name", NULL},
                   json_append_object(languages));
    return 0;
}

static int create(struct call *call, struct error *err)
{
    const struct create_request *request = call->request;
    int r = environment_check(request->launch.env, err);
    if (r < 0)
        return r;
    if (!call->item_id) {
        call->item_id = call_choose_id(call, "rpl");
        json_add_text(call->event_details, "session_id", call->item_id);
        json_add_text(call->event_details, "language", request->language);
    }

    cJSON *json = bridge_new_request(call->arena, "create", call->item_id);
    json_add_text(json, "language", request->language);
    json_add_text(json, "fingerprint",
                  launch_fingerprint(call, &request->launch, request->language, NULL));
    launch_describe_for_agent(&request->launch, json);
    const cJSON *reply;
    r = bridge_ask(call->arena, &(struct bridge_request){call->sandbox, json, true}, &reply, err);
    if (r == 0)
        describe(reply, call->result);
    return r;
}

static int list(struct call *call, struct error *err)
{
    const struct bridge_request request = {call->sandbox,
                                           bridge_new_request(call->arena, "list", NULL)};
    const cJSON *reply = NULL;
    int r = bridge_ask(call->arena, &request, &reply, err);
    if (r < 0 && r != -ENOENT)
        return r;
    cJSON *sessions = json_add_array(call->result, "sessions");
    const cJSON *each;
    cJSON_ArrayForEach(each, json_get(reply, "sessions"))
        describe(each, json_append_object(sessions));
    return 0;
}

static int ask_about_session(struct call *call, const char *op, const cJSON **ret,
                             struct error *err)
{
    if (!crypto_could_be_id(call->item_id))
        return bridge_refuse_unknown_session(call->item_id, err);
    if (!json_get(call->event_details, "session_id"))
        json_add_text(call->event_details, "session_id", call->item_id);
    const struct bridge_request request = {call->sandbox,
                                           bridge_new_request(call->arena, op, call->item_id)};
    int r = bridge_ask(call->arena, &request, ret, err);
    return r == -ENOENT ? bridge_refuse_unknown_session(call->item_id, err) : r;
}

static int act_and_describe(struct call *call, const char *op, struct error *err)
{
    const cJSON *reply = NULL;
    int r = ask_about_session(call, op, &reply, err);
    if (r == 0)
        describe(reply, call->result);
    return r;
}

static int get(struct call *call, struct error *err)
{
    return act_and_describe(call, "get", err);
}

static int interrupt(struct call *call, struct error *err)
{
    return act_and_describe(call, "interrupt", err);
}

static int restart(struct call *call, struct error *err)
{
    return act_and_describe(call, "restart", err);
}

static int delete_session(struct call *call, struct error *err)
{
    const cJSON *reply;
    json_add_text(call->result, "id", call->item_id);
    json_add_bool(call->result, "deleted", true);
    return ask_about_session(call, "delete", &reply, err);
}

#define READS .scope = SCOPE_READ, .role = ROLE_VIEWER, .needs_agent = true, .is_cancellable = true
#define ACTS .scope = SCOPE_EXECUTE, .role = ROLE_OPERATOR, .needs_agent = true

const struct operation op_repl_languages = {"repl.languages", list_languages, READS};
const struct operation op_repl_list = {"repl.list", list, READS};
const struct operation op_repl_get = {"repl.get", get, READS};
const struct operation op_repl_delete = {"repl.delete", delete_session, ACTS,
                                         .audit = "repl.delete"};
const struct operation op_repl_restart = {"repl.restart", restart, ACTS, .audit = "repl.restart"};
const struct operation op_repl_interrupt = {"repl.interrupt", interrupt, ACTS,
                                            .audit = "repl.interrupt"};

const struct operation op_repl_create = {
    .name = "repl.create",
    .run = create,
    .fields = create_fields,
    .request_size = sizeof(struct create_request),
    .defaults = &(const struct create_request){"python"},
    .audit = "repl.create",
    ACTS,
};

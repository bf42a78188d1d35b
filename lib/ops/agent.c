#include "ops/agent.h"

#include "common/race.h"
#include "ops/settings.h"

int agent_open(struct call *call, struct agent_call *agent, enum message_type type, cJSON *request,
               struct error *err)
{
    json_add_text(request, "sandbox_id", call->sandbox->id);
    json_add_int(request, "heartbeat_ms", ops_config.heartbeat_ms);
    return agent_call_open(agent,
                           &(struct agent_request){&call->sandbox->pod, type, request,
                                                   .patience_ms = 3 * ops_config.heartbeat_ms,
                                                   .has_later_input = call->operation->takes_body,
                                                   .is_endless = call->operation->is_endless},
                           err);
}

int agent_receive(struct agent_call *agent, struct agent_reply *ret, struct error *err)
{
    int r;
    while ((r = agent_call_receive(agent, ret, err)) == 0 && ret->type == MESSAGE_HEARTBEAT)
        ;
    return r;
}

int agent_expect(struct agent_call *agent, enum message_type type, struct agent_reply *ret,
                 struct error *err)
{
    int r = agent_receive(agent, ret, err);
    return r == 0 && ret->type != type ? agent_misbehaved("the wrong kind of reply", err) : r;
}

bool agent_was_lost(int r, const struct error *err)
{
    return r == PEER_DOWN || (r < 0 && err->kind == &ERROR_SANDBOX_UNREACHABLE);
}

int agent_ask(struct call *call, enum message_type type, cJSON *request, enum repetition repetition,
              enum message_type reply_type, const cJSON **ret, struct error *err)
{
    cleanup_agent_call struct agent_call agent = {0};
    struct agent_reply reply;
    int r = agent_open(call, &agent, type, request, err);
    if (r < 0)
        return r;
    r = agent_expect(&agent, reply_type, &reply, err);
    if (r == 0)
        *ret = reply.json ? json_copy(call->arena, reply.json) : json_new_object(call->arena);

    if (agent_was_lost(r, err) && repetition == AT_MOST_ONCE) {
        call->cannot_repeat = true;
        error_details(err, "{\"outcome\":\"unknown\"}");
    }
    return r;
}

struct feed {
    struct call *call;
    struct agent_call *agent;
    int (*receive)(struct call *, struct agent_call *, struct error *);
    struct race race;
};

static void send_body(void *argument)
{
    struct feed *feed = argument;
    struct error err;
    struct slice piece;
    int r;
    while ((r = feed->call->read_body(feed->call, &piece, &err)) == 0)
        if (agent_call_send(feed->agent, piece) < 0 || piece.size == 0)
            return;
    race_end(&feed->race, r, &err);
}

static void take_replies(void *argument)
{
    struct feed *feed = argument;
    struct error err;
    race_end(&feed->race, feed->receive(feed->call, feed->agent, &err), &err);
}

int agent_feed(struct call *call, struct agent_call *agent,
               int (*receive)(struct call *, struct agent_call *, struct error *),
               struct error *err)
{
    struct feed feed = {call, agent, receive};
    call->cannot_repeat = true;
    return race_run(&feed.race, (task_function *[]){send_body, take_replies, NULL}, &feed, err);
}

int agent_pass_bytes(struct call *call, struct agent_call *agent, int64_t *count, int64_t limit,
                     struct error *err)
{
    struct agent_reply reply;
    int r;
    while ((r = agent_receive(agent, &reply, err)) == 0 && reply.type != MESSAGE_DATA_END) {
        if (reply.type != MESSAGE_DATA || reply.raw.size == 0 ||
            (int64_t)reply.raw.size > limit - *count)
            return agent_misbehaved("something other than the bytes asked for", err);
        if (call->stream->write_bytes(call, reply.raw) < 0)
            return error_set(err, -ECANCELED, "deliver bytes");
        *count += (int64_t)reply.raw.size;
        call->has_made_progress = true;
    }
    return r;
}

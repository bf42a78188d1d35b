/*
 * An operation's calls to its sandbox's agent. All of them suspend. The agent sends heartbeats for
 * as long as such a call lasts, so the operation should be cancellable.
 */
#pragma once

#include "ops/operation.h"
#include "protocol/agent_call.h"

/* Sends `request`, with the sandbox's id added. If the operation takes a body, it may follow. */
MUST_CHECK int agent_open(struct call *call, struct agent_call *agent, enum message_type type,
                          cJSON *request, struct error *err);
/* As agent_call_receive() and agent_call_expect(), passing over heartbeats. */
MUST_CHECK int agent_receive(struct agent_call *agent, struct agent_reply *ret, struct error *err);
MUST_CHECK int agent_expect(struct agent_call *agent, enum message_type type,
                            struct agent_reply *ret, struct error *err);

/* Whether a call failed for want of the exec proxy or a sound agent. Does not suspend. */
bool agent_was_lost(int r, const struct error *err);

enum repetition {
    REPEATABLE,
    AT_MOST_ONCE, /* if the reply is lost, the caller hears that the outcome is not known */
};

/* A request with one reply, whose JSON lives in the call's arena. Trust nothing in it. */
MUST_CHECK int agent_ask(struct call *call, enum message_type type, cJSON *request,
                         enum repetition repetition, enum message_type reply_type,
                         const cJSON **ret, struct error *err);

/*
 * Sends the call's body as DATA and DATA_END, while `receive` takes the replies in another task.
 * Ends when `receive` does, or the body fails. The call cannot be repeated from here on.
 */
MUST_CHECK int agent_feed(struct call *call, struct agent_call *agent,
                          int (*receive)(struct call *, struct agent_call *, struct error *),
                          struct error *err);

/* Passes DATA to the call's byte stream until DATA_END, and adds its size to `count`. The agent
 * may not take that past `limit`. */
MUST_CHECK int agent_pass_bytes(struct call *call, struct agent_call *agent, int64_t *count,
                                int64_t limit, struct error *err);

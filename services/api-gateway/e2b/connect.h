/* Streams of the Connect protocol, with its JSON codec. Every call that moves a message suspends.
 */
#pragma once

#include "request.h"

/* The messages of a request's body. Fill in `exchange`, and zero the rest. */
struct connect_reader {
    struct http_exchange *exchange;
    struct budgeted_buffer *unread;
};

/* The next one, in `arena`; NULL at the end. */
MUST_CHECK int connect_receive(struct connect_reader *reader, struct arena *arena,
                               const cJSON **ret, struct error *err);

/* Fails with -ECANCELED if the client has left. */
MUST_CHECK int connect_send(struct http_exchange *exchange, const cJSON *message);
/* `err` is NULL after a success. */
void connect_finish(struct http_exchange *exchange, const struct error *err);

/* Refuses another codec, or another user than the sandbox's. Does not suspend. */
MUST_CHECK int connect_check_head(struct http_exchange *exchange, struct error *err);
/* How long the client gives the call; 0: for ever. */
int64_t connect_timeout_ms(const struct http_exchange *exchange);
MUST_CHECK int connect_refuse_as_late(struct error *err);
/* Runs a handler for no longer than that. */
MUST_CHECK int connect_run_in_time(e2b_handler *handler, struct e2b_request *request,
                                   struct error *err);

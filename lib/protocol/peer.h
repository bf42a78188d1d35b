/* Calls between services: HTTP/2, with the token that all of them share. */
#pragma once

#include "common/config.h"
#include "common/crypto.h"
#include "common/http_client.h"

/* SERVICE_TOKEN, for both sides. */
extern const struct setting peer_settings[];

struct peer {
    const char *name;
    const char *url; /* a setting fills it in */
    struct http_client *client;
};

/* The peer could not be reached, or went away in the middle of a call. `err` holds a 503. */
#define PEER_DOWN (-EHOSTDOWN)

/* `variable` is the setting that gave the URL. */
MUST_CHECK int peer_configure(struct peer *peer, const char *variable, struct error *err);

/* Like http_request(). */
MUST_CHECK int peer_request(struct peer *peer, const char *method, const char *path,
                            deadline_t deadline, struct http_exchange **ret, struct error *err);
/* Sends `body`, if any, and gives the JSON reply in `arena`.
 * The peer's own error arrives in `err`. */
MUST_CHECK int peer_call(struct peer *peer, const char *path, const cJSON *body,
                         deadline_t deadline, struct arena *arena, cJSON **ret, struct error *err);
/* Turns the failure `r` of a call into PEER_DOWN, unless it is -ECANCELED. */
int peer_failed(const struct peer *peer, int r, struct error *err);
/* After PEER_DOWN, for a call that is safe to repeat: suspends briefly, and says whether to. The
 * patience counts from the first failure, however late that came. Start with NO_DEADLINE. */
bool peer_await_retry(deadline_t *give_up_at, int64_t patience_ms);

/* Signs `text` with the token, for any service to check. Each use has a `purpose` of its own. */
void peer_sign(const char *purpose, const char *text, char out[SHA256_HEX_SIZE]);

/* The serving side. Answers 401 and gives false unless the request has the token. */
bool peer_is_authentic(struct http_exchange *exchange);
/* Answers 404, for a call that only a later release knows. */
void peer_refuse_route(struct http_exchange *exchange);

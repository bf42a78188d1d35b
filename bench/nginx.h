/* A private nginx on loopback: one worker, no access log, and one reply to every request. */
#pragma once

#include "server.h"

struct nginx {
    struct server server;
    int port;
};

/* Call server_remove() afterwards, even after a failure. `body` holds no ', \ or $. */
MUST_CHECK int nginx_start(struct nginx *nginx, struct arena *arena, const char *body,
                           struct error *err);

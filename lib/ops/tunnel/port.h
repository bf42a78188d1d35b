/* A TCP connection to a port in a sandbox, for front ends that decide themselves who may connect.
 */
#pragma once

#include "common/http_client.h"
#include "protocol/agent_call.h"

/* Zeroed, it is closed. One task may receive from its wire while another sends. */
struct port {
    struct http_wire wire;
    struct agent_call agent;
    bool has_failed; /* a receive has, and `failure` says why */
    struct error failure;
};

/* Suspends, and waits for an exec proxy that is restarting. Fails with -ENOENT, leaving `err`
 * alone, if the sandbox has ended. */
MUST_CHECK int port_open(struct port *port, const char *sandbox_id, int64_t number,
                         struct error *err);
/* Whether the failure was only the end of the sandbox, whose pod may go before it is unbound.
 * Suspends. */
bool port_ended_with_sandbox(const struct port *port, const char *sandbox_id);
/* Tells the server that no more bytes follow. Suspends. */
MUST_CHECK int port_shutdown(struct port *port);
void port_close(struct port *port);
#define cleanup_port CLEANUP(port_close)

/* Requests to the host name of a tunnel. */
#pragma once

#include "common/http.h"

/* Answers every request whose host is under the tunnels' domain. False for any other. */
bool front_answer(struct http_exchange *exchange);
/* The same for a client that has shown in another way that it may connect to the sandbox's ports.
 */
bool front_answer_admitted(struct http_exchange *exchange);

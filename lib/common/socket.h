/* Waiting on descriptors and accepting connections. Knows no names, so the agent can link it. */
#pragma once

#include <sys/socket.h>

#include "common/stream.h"

/* Suspends until `fd`, which no stream owns, has one of poll(2)'s POLLIN and POLLOUT,
 * or an error. */
MUST_CHECK int socket_wait(int fd, int events, deadline_t deadline);

/*
 * A descriptor that one task waits on again and again. It stays registered with the loop between
 * waits, which saves five system calls on each, compared with socket_wait().
 */
struct poller;

/* Takes over `fd` and makes it non-blocking. */
struct poller *poller_open(int fd);
/* Accepts NULL. */
void poller_close(struct poller *poller);
int poller_fd(const struct poller *poller);
/* Suspends until a read has something to say. Fails with -ETIMEDOUT or -ECANCELED. */
MUST_CHECK int poller_wait(struct poller *poller, deadline_t deadline);

/*
 * Accepts from a listening socket until the task is cancelled, and gives each connection to
 * `on_connection`, which owns it and must not suspend. Does not close `listener`.
 */
void socket_accept_all(int listener, void (*on_connection)(struct stream *, void *), void *context);

/* Suspends. */
MUST_CHECK int socket_connect(const struct sockaddr *where, socklen_t size, deadline_t deadline,
                              struct stream **ret);

bool socket_is_unix(int fd);

/* Lets a Unix socket hold that much unread, if the system allows it. Only TCP grows by itself. */
void socket_widen(int fd, int bytes);

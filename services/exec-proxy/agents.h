/* This proxy's links to agents: at most one a pod, kept until it fails. */
#pragma once

#include "protocol/link.h"
#include "protocol/pod_spec.h"

/* Starts to connect, so that the first call finds the link open. Does not suspend. */
void agents_connect_early(const struct pod_endpoint *pod);

/* Suspends until the pod has a link. */
MUST_CHECK int agents_open_channel(const struct pod_endpoint *pod, deadline_t deadline,
                                   struct channel **ret, struct error *err);

/* Drops the pod's link if nothing has come over it for this long, so that the next
 * call reconnects. */
void agents_drop_if_silent(const char *pod_id, int64_t silence_ms);

size_t agents_count(void);

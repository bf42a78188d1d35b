/*
 * Tunnel records, cached for half a second, so that every replica learns of an end within one.
 * While Postgres is down, the last known record stands.
 */
#pragma once

#include "common/buffer.h"
#include "store/tunnel.h"

/* The id in a host's label of the form {port}-{id}. NULL for any other label. */
const char *tunnel_split_label(const char *label, int64_t *ret_port);
/* The tunnel that a host's label names, with the port that it leads to. Suspends. Strings live in
 * `arena`. Fails with ERROR_TUNNEL_NOT_FOUND unless it is live. */
MUST_CHECK int tunnel_lookup(struct arena *arena, const char *label, struct tunnel *ret,
                             struct error *err);
/* After this process has made it. */
void tunnel_remember(const struct tunnel *tunnel);
/* After this process has learned that it has ended. */
void tunnel_forget(const char *id);
/* Appends the edition of each that is cached. */
void tunnel_append_known(struct buffer *editions);

int tunnel_refuse_unknown(const char *id, struct error *err);

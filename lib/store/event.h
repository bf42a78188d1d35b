/*
 * The event log. An event that describes a change of state commits with it, in a journal
 * (idempotency.h). The others go through this file's writer, which commits many at once.
 */
#pragma once

#include "common/clock.h"
#include "common/json.h"

struct actor {
    const char *org_id;
    const char *user_id; /* NULL, like the key, if Emberpod itself acted */
    const char *key_id;
};

/* Strings live in `arena`. */
struct actor actor_copy(struct arena *arena, const struct actor *actor);

struct event {
    struct actor actor;
    const char *sandbox_id;
    const char *action;
    bool has_failed;
    const cJSON *details; /* may be NULL */
    /* For what several may report: events that agree in both are recorded once. */
    const char *id;
    int64_t time;
};

typedef uint64_t event_ticket;

/* Starts to commit the event. Does not suspend. */
event_ticket event_submit(const struct event *event);
/* The same, for one that nobody waits for: it joins the next commit, or makes one soon. */
void event_submit_lazily(const struct event *event);
/*
 * Returns once the event is committed or, while Postgres is down, is waiting in Redis. If it is
 * lost there too, an `events.gap` event later says how many were.
 */
void event_await(event_ticket ticket);
/* Before exit. */
void event_flush(deadline_t deadline);

/* Moves the events that waited in Redis to Postgres. Any process may, at any time. */
MUST_CHECK int event_recover(struct error *err);
/* Makes sure that this month and the next two have partitions. */
MUST_CHECK int event_add_partitions(struct error *err);

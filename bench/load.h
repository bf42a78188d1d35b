/* Keeps many calls in flight for a while. */
#pragma once

#include "bare.h"
#include "samples.h"

/* Each run adds to it. */
struct tally {
    struct samples latencies;
    double elapsed_ms; /* includes the wait for the last calls */
    double own_cpu_ms; /* the HTTP generator's */
};

/* A connection that repeats one request. */
struct caller {
    struct client client;
    struct slice request;
    struct slice expected; /* the body of every reply, or empty for the result of COMMAND */
    double sent_at;
};

struct http_load {
    struct caller *callers;
    size_t count;
};

/* `count` callers to `port`, without requests. They close with `arena`. */
struct http_load http_load_new(struct arena *arena, int port, size_t count);

/* Runs a `struct http_load` on this thread. */
MUST_CHECK int load_http(void *context, double duration_ms, struct tally *tally, struct error *err);
/* Runs a `struct bare` on every core. */
MUST_CHECK int load_bare(void *context, double duration_ms, struct tally *tally, struct error *err);

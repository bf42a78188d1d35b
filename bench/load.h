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

struct bare_load {
    size_t threads;
    struct bare bare;
    double duration_ms;
};

MUST_CHECK int load_bare(void *context, double duration_ms, struct tally *tally, struct error *err);

/* Clients that each create a sandbox, run COMMAND in it and stop it, over and over. */
struct cycle_load {
    struct bench *bench;
    struct bench *visitors;
    size_t count;
    double period_ms; /* the least time from one of a client's creates to its next */
    double duration_ms;
};

/* The latencies are the creates'. The time includes refilling the pool and removing the pods. */
MUST_CHECK int load_cycles(void *context, double duration_ms, struct tally *tally,
                           struct error *err);
double cycle_load_warm_percent(const struct cycle_load *load);

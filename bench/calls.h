/* The two calls that most rows time, each as a `struct side`'s function and context. */
#pragma once

#include "sandbox.h"
#include "turns.h"

extern const struct pace command_pace;
extern const struct pace create_pace;

struct command {
    struct client *client;
    struct slice request;
};

MUST_CHECK int time_command(void *context, double *ret_ms, struct error *err);

struct creation {
    struct bench *bench;
    enum warmth warmth;
    bool runs_command;
};

/* Stops the sandbox afterwards, untimed. */
MUST_CHECK int time_creation(void *context, double *ret_ms, struct error *err);

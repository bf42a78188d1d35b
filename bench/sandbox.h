/* The API's calls that rows share. Each checks its reply. */
#pragma once

#include "bench.h"

#define COMMAND "echo ok"
#define COMMAND_OUTPUT "ok\n"

enum warmth {
    EITHER,
    WARM,
    COLD, /* asks for a size that no pool has */
};

struct slice sandbox_create_request(const struct bench *bench, struct arena *arena,
                                    enum warmth warmth);
/* Checks the reply that `bench->api` holds, and keeps the sandbox for sandbox_stop_all(). */
MUST_CHECK int sandbox_accept(struct bench *bench, struct arena *arena, enum warmth warmth,
                              const char **ret_id, struct error *err);
MUST_CHECK int sandbox_create(struct bench *bench, struct arena *arena, const char **ret_id,
                              struct error *err);
/* Stops those that we made. */
MUST_CHECK int sandbox_stop_all(struct bench *bench, struct error *err);

/* A request for /api/v1/sandbox/ID/ACTION. `body` may be NULL. */
struct slice sandbox_request(const struct bench *bench, struct arena *arena, const char *method,
                             const char *id, const char *action, const char *body);

/* These three are about COMMAND. */
struct slice sandbox_command_request(const struct bench *bench, struct arena *arena,
                                     const char *id);
MUST_CHECK int sandbox_check_result(const struct client *client, struct error *err);
MUST_CHECK int sandbox_run_command(struct bench *bench, const char *id, struct error *err);

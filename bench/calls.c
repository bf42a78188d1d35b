#include "calls.h"

const struct pace command_pace = {100, false, 2};
/* The warm-up outlasts the default pool, so every pod that is measured has idled about as long. */
const struct pace create_pace = {10, true, 20};

int time_command(void *context, double *ret_ms, struct error *err)
{
    const struct command *command = context;
    double start = now_ms();
    int r = client_call(command->client, command->request, err);
    *ret_ms = now_ms() - start;
    return r ?: sandbox_check_result(command->client, err);
}

int time_creation(void *context, double *ret_ms, struct error *err)
{
    const struct creation *creation = context;
    struct bench *bench = creation->bench;
    cleanup_arena struct arena arena = {0};
    struct slice request = sandbox_create_request(bench, &arena, creation->warmth);

    const char *id = NULL;
    double start = now_ms();
    int r = client_call(&bench->api, request, err);
    *ret_ms = now_ms() - start;
    r = r ?: sandbox_accept(bench, &arena, creation->warmth, &id, err);
    if (r == 0 && creation->runs_command) {
        r = client_call(&bench->api, sandbox_command_request(bench, &arena, id), err);
        *ret_ms = now_ms() - start;
        r = r ?: sandbox_check_result(&bench->api, err);
    }
    return r ?: sandbox_stop_all(bench, err);
}

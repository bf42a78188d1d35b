#include "../client/interrupt.h"
#include "../client/loan.h"
#include "../client/view.h"
#include "../table.h"

#define FILE_SIZE KiB

enum step {
    CREATE,
    EXECUTE,
    WRITE,
    READ,
    STOP,
    STEP_COUNT
};
static const char *const step_names[] = {"create", "execute", "write", "read", "stop"};

static struct {
    int64_t rounds;
    int64_t concurrency;
} given = {10, 1}; /* within the smallest plan's requests for a minute */

struct trial {
    struct invocation *invocation;
    int64_t started;
    int64_t warm;
    double *samples_ms[STEP_COUNT]; /* one for each round */
    int result;
    struct error err;
};

static int take_step(struct trial *trial, struct api_client *api, struct loan *loan, enum step step,
                     struct error *err)
{
    cJSON *request = json_new_object(api->arena), *reply = NULL;
    char content[FILE_SIZE + 1] = "";
    int r;
    switch (step) {
    case CREATE:
        r = loan_create(loan, api, trial->invocation->fields, err);
        trial->warm += cJSON_IsTrue(view_find(loan->sandbox, "startup_metrics.warm"));
        return r;
    case EXECUTE:
        json_add_text(request, "command", "true");
        r = loan_call(loan, "POST", "/execute", request, &reply, err);
        if (r == 0 && json_get_int(reply, "exit_code", -1) != 0)
            return error_text(err, -EIO, "`true` failed: %s", json_get_text(reply, "stderr", ""));
        return r;
    case WRITE:
        json_add_text(request, "path", "benchmark");
        json_add_text(request, "content", memset(content, 'x', FILE_SIZE));
        return loan_call(loan, "POST", "/files/write", request, NULL, err);
    case READ:
        return loan_call(loan, "GET", "/files?path=benchmark", NULL, NULL, err);
    default:
        if ((r = loan_call(loan, "DELETE", "", NULL, NULL, err)) == 0)
            loan->sandbox = NULL;
        return r;
    }
}

static void run_rounds(void *argument)
{
    struct trial *trial = argument;
    while (trial->started < given.rounds && trial->result == 0 && !interrupt_signal()) {
        int64_t round = trial->started++;
        cleanup_arena struct arena arena = {0};
        struct api_client api = trial->invocation->api;
        api.arena = &arena;
        cleanup_loan struct loan loan = {0};
        for (enum step step = 0; step < STEP_COUNT && trial->result == 0; step++) {
            struct error err;
            int64_t start_us = clock_monotonic_us();
            int r = take_step(trial, &api, &loan, step, &err);
            trial->samples_ms[step][round] = (double)(clock_monotonic_us() - start_us) / 1000;
            if (r < 0)
                trial->result = error_text(&trial->err, r, "%s: %s", step_names[step], err.message);
        }
    }
}

static int compare_samples(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* By nearest rank. */
static double percentile(const double *sorted, int percent)
{
    return sorted[(given.rounds * percent + 99) / 100 - 1];
}

static void report(const struct trial *trial)
{
    struct arena *arena = &trial->invocation->arena;
    cJSON *json = json_new_object(arena);
    json_add_int(json, "rounds", given.rounds);
    json_add_int(json, "concurrency", given.concurrency);
    json_add_int(json, "warm_creates", trial->warm);
    cJSON *steps = json_add_array(json, "steps");
    for (enum step step = 0; step < STEP_COUNT; step++) {
        double *samples = trial->samples_ms[step];
        qsort(samples, given.rounds, sizeof *samples, compare_samples);
        cJSON *row = json_append_object(steps);
        json_add_text(row, "step", step_names[step]);
        json_add_number(row, "min_ms", samples[0]);
        json_add_number(row, "p50_ms", percentile(samples, 50));
        json_add_number(row, "p95_ms", percentile(samples, 95));
        json_add_number(row, "max_ms", percentile(samples, 100));
    }
    if (trial->invocation->wants_json) {
        table_print_json(json);
        return;
    }
    view_list(steps, "step min_ms p50_ms p95_ms max_ms");
    puts("");
    puts(view_format(arena,
                     "{rounds} rounds, {concurrency} at a time. Warm creates: {warm_creates}.",
                     json, NULL));
}

static int run(struct invocation *invocation, struct error *err)
{
    struct trial trial = {invocation};
    for (enum step step = 0; step < STEP_COUNT; step++)
        trial.samples_ms[step] = arena_alloc(&invocation->arena, given.rounds * sizeof(double));
    /* It also opens a connection, which would otherwise count as part of the first create. */
    int r = interrupt_watch(err);
    if (r < 0 || (r = api_call(&invocation->api, "GET", "/auth/me", NULL, NULL, err)) < 0)
        return r;

    struct task_group tasks = {0};
    for (int64_t i = 0; i < given.concurrency; i++)
        task_group_spawn(&tasks, run_rounds, &trial);
    task_group_join(&tasks);
    if (trial.result == 0 && !interrupt_signal())
        report(&trial);
    *err = trial.err;
    return trial.result;
}

const struct command command_benchmark = {
    .name = "benchmark",
    .summary = "Time creates, commands, files and stops, from this machine",
    .kind = COMMAND_CLIENT,
    .options = OPTIONS({"--rounds", "N", OPTION_INT, &given.rounds,
                        "Of five requests each (default 10)", 1, 100000},
                       {"--concurrency", "N", OPTION_INT, &given.concurrency,
                        "Sandboxes at once (default 1)", 1, 256},
                       FIELD("--template", "NAME", TEXT, "template", "What they start from"),
                       SHAPE_OPTIONS("")),
    .examples = "  emberpod benchmark\n"
                "  emberpod benchmark --rounds 100 --concurrency 4 --json\n",
    .run = run,
};

/* emberpod-bench: measures a local stack against baselines. docs/performance.md has the method. */
#include <strings.h>

#include "../cli/options.h"
#include "../cli/signals.h"
#include "interrupt.h"
#include "report.h"
#include "sandbox.h"

#define EXIT_USAGE 2
#define NAME_SEPARATORS " ,\t\r\n"

static struct {
    const char *dir;
    bool is_cluster;
    bool only_checks;
    const char *json_path;
    int64_t seconds;
    int64_t file_mib;
    struct words names; /* none: every row */
} given = {.seconds = 12, .file_mib = 1024};

/* Memory comes first, so that its figures do not depend on which other rows were chosen. */
static const struct row *const local_families[] = {
    memory_rows, latency_rows,  repl_rows,   rate_rows,       crowd_rows,
    scale_rows,  transfer_rows, egress_rows, checkpoint_rows, NULL};
static const struct row *const cluster_families[] = {cluster_rows, NULL};

/* NULL past the last. */
static const struct row *row_at(size_t index)
{
    const struct row *const *families = given.is_cluster ? cluster_families : local_families;
    for (size_t i = 0; families[i]; i++)
        for (const struct row *row = families[i]; row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static const struct option options[] = {
    {"--dir", "D", OPTION_TEXT, &given.dir, "Measure the stack that runs in D, not a new one"},
    {"--cluster", NULL, OPTION_FLAG, &given.is_cluster,
     "The rows of `make bench-cluster`, which sets the rest up"},
    {"--check", NULL, OPTION_FLAG, &given.only_checks,
     "Only check the options and the rows' names"},
    {"--json", "FILE", OPTION_TEXT, &given.json_path, "Also write the results there"},
    /* A sandbox lives for 600 s by default. */
    {"--seconds", "N", OPTION_INT, &given.seconds, "How long a row measures (default 12)", 1, 500},
    {"--file-mib", "N", OPTION_INT, &given.file_mib, "The size of a transfer (default 1024)", 1,
     8192},
    {0},
};

static void print_rows(FILE *out)
{
    fputs("Rows:", out);
    for (size_t i = 0; row_at(i); i++)
        fprintf(out, " %s", row_at(i)->name);
    fputs("\n", out);
}

static bool is_named(const struct row *row, const char *name)
{
    return strcasecmp(name, row->name) == 0 || strcasecmp(name, row->comes_with ?: "") == 0;
}

static bool is_row(const char *name)
{
    for (size_t i = 0; row_at(i); i++)
        if (is_named(row_at(i), name))
            return true;
    return false;
}

static bool is_chosen(const struct row *row)
{
    for (size_t i = 0; i < given.names.count; i++)
        if (is_named(row, given.names.items[i]))
            return true;
    return given.names.count == 0;
}

/* One operand may hold several names, as ROWS does. */
static int read_names(struct words operands, struct arena *arena, struct error *err)
{
    size_t most = 0;
    for (size_t i = 0; i < operands.count; i++)
        most += strlen(operands.items[i]);
    given.names.items = arena_alloc(arena, (most + 1) * sizeof *given.names.items);

    for (size_t i = 0; i < operands.count; i++) {
        char *rest = arena_strdup(arena, operands.items[i]);
        for (const char *name; (name = strtok_r(rest, NAME_SEPARATORS, &rest));) {
            if (name[0] == '-')
                return error_text(err, -EINVAL, "the option %s must come before the rows", name);
            if (!is_row(name))
                return error_text(err, -EINVAL, "there is no row \"%s\"", name);
            given.names.items[given.names.count++] = name;
        }
    }
    return 0;
}

/* Gives whether `r` is a success. */
static bool check(int r, const struct error *err)
{
    if (r < 0)
        fprintf(stderr, "emberpod-bench: %s\n", err->message);
    return r >= 0;
}

static int run_row(struct bench *bench, const struct row *row, cJSON *results, struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct figures figures = {0};
    int r = bench_settle(bench, err) ?: row->measure(bench, &arena, &figures, err);
    if (r == 0)
        report_row(row, &figures, results);
    if (r == ROW_NEEDS_ROOT) {
        report_needs_root(row, err->message);
        r = 0;
    }

    /* A long row may have left them idle for longer than a service allows. */
    client_close(&bench->api);
    client_close(&bench->pool_manager);
    int stopped = sandbox_stop_all(bench, r < 0 ? &(struct error){0} : err);
    r = r ?: stopped;
    return r < 0 ? error_wrap(err, r, "%s", row->name) : 0;
}

static int run_row_on_own_stack(const struct row *row, cJSON *results, struct error *err)
{
    struct bench own = {.seconds = given.seconds, .pool_size = row->pool_size};
    int r = bench_open(&own, NULL, err) ?: run_row(&own, row, results, err);
    int closed = bench_close(&own, r < 0 ? &(struct error){0} : err);
    return r ?: closed;
}

static int run_rows(struct bench *bench, cJSON *results, struct error *err)
{
    cJSON *health = NULL;
    int r = given.is_cluster ? bench_open_cluster(bench, err) : bench_open(bench, given.dir, err);
    if (r < 0 || (r = bench_read_health(bench, &bench->arena, &health, err)) < 0)
        return r;
    report_begin(bench, health);
    const struct row *row;
    for (size_t i = 0; r == 0 && (row = row_at(i)); i++)
        if (is_chosen(row))
            r = row->pool_size ? run_row_on_own_stack(row, results, err)
                               : run_row(bench, row, results, err);
    return r;
}

static int save(const cJSON *results, struct error *err)
{
    return given.json_path ? report_write(results, given.json_path, err) : 0;
}

static bool run(struct arena *arena)
{
    struct bench bench = {.seconds = given.seconds, .file_size = given.file_mib * MiB};
    cJSON *results = json_new_object(arena);
    struct error err;
    /* A bad path fails now, and an earlier run's figures never pass for this one's. */
    if (!check(save(results, &err), &err))
        return false;

    interrupt_watch();
    bool is_ok = check(run_rows(&bench, results, &err), &err);
    is_ok &= check(bench_close(&bench, &err), &err);
    is_ok &= check(save(results, &err), &err);
    return is_ok;
}

int main(int argc, const char **argv)
{
    cleanup_arena struct arena arena = {0};
    struct arguments arguments = {0};
    struct error err;
    int r = options_parse(options, (struct words){argv + 1, argc - 1}, &arena, &arguments, &err);
    if (!check(r ?: read_names(arguments.operands, &arena, &err), &err)) {
        print_rows(stderr);
        return EXIT_USAGE;
    }
    if (arguments.wants_help) {
        puts("Usage: emberpod-bench [OPTION]... [ROW]...\n\n"
             "Measure a local stack against baselines.\n\nOptions:");
        options_describe(options, stdout);
        puts("");
        print_rows(stdout);
        return EXIT_SUCCESS;
    }

    bool is_ok = given.only_checks || run(&arena);
    if (interrupt_signal())
        signals_die(interrupt_signal());
    return is_ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

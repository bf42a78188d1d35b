#include "report.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>
#include <uv.h>

/* How many times p50 a latency's p99 may be, unless the baseline's own spread is wider. */
#define USUAL_SPREAD 3

#define COLUMNS "%-18s %10s %10s %7s  %-9s %-6s  %10s %10s %10s %8s  %s\n"

static const struct {
    const char *value;
    const char *percentiles;
} units[] = {
    [ROW_LATENCY] = {"ms", "ms"},
    [ROW_RATE] = {"/s", "ms"},
    [ROW_BULK] = {"MiB/s", "ms"},
    [ROW_MEMORY] = {"MiB", "MiB"},
};

void report_begin(const struct bench *bench, const cJSON *health)
{
    printf("Emberpod %s in %s: %u cores, %s, %" PRId64 " s a row.\nSandbox limits:",
           json_get_text(health, "version", ""), bench->cluster.namespace ?: bench->stack.dir,
           uv_available_parallelism(), geteuid() == 0 ? "root" : "not root", bench->seconds);
    const char *separator = " ";
    const cJSON *limit;
    cJSON_ArrayForEach(limit, json_get(json_get(health, "runtime"), "limits")) {
        printf("%s%s %s", separator, limit->string, cJSON_GetStringValue(limit) ?: "unknown");
        separator = ", ";
    }
    printf(".\n\n" COLUMNS, "ROW", "OURS", "BASELINE", "RATIO", "TARGET", "RESULT", "P50", "P95",
           "P99", "N", "P99 RULE");
    fflush(stdout);
}

static double ratio_of(const struct figures *figures)
{
    return figures->value / figures->baseline;
}

static bool is_rate(const struct row *row)
{
    return row->kind == ROW_RATE || row->kind == ROW_BULK;
}

static bool meets_target(const struct row *row, const struct figures *figures)
{
    if (is_rate(row))
        return ratio_of(figures) >= row->target;
    return (row->kind == ROW_MEMORY ? figures->value : ratio_of(figures)) <= row->target;
}

static double spread_of(const struct summary *summary)
{
    return summary->p99 / summary->p50;
}

static double allowed_spread(const struct figures *figures)
{
    return MAX(USUAL_SPREAD, spread_of(&figures->theirs));
}

static bool meets_p99_rule(const struct figures *figures)
{
    return spread_of(&figures->ours) <= allowed_spread(figures);
}

static const char *verdict(bool is_met)
{
    return is_met ? "met" : "missed";
}

static const char *quantity(struct arena *arena, double value, const char *unit)
{
    int decimals = value < 1 ? 3 : value < 100 ? 2 : 0;
    return arena_printf(arena, "%.*f %s", decimals, value, unit);
}

static const char *describe_target(struct arena *arena, const struct row *row)
{
    return arena_printf(arena, "%s %g%s", is_rate(row) ? ">=" : "<=", row->target,
                        row->kind == ROW_MEMORY ? " MiB" : "x");
}

static const char *describe_p99_rule(struct arena *arena, const struct figures *figures)
{
    return arena_printf(arena, "%s: %.1fx p50, %.1fx allowed", verdict(meets_p99_rule(figures)),
                        spread_of(&figures->ours), allowed_spread(figures));
}

static void print_row(const struct row *row, const struct figures *figures)
{
    cleanup_arena struct arena arena = {0};
    const char *unit = units[row->kind].value;
    const char *percentile_unit = units[row->kind].percentiles;
    printf(COLUMNS, row->name, quantity(&arena, figures->value, unit),
           quantity(&arena, figures->baseline, unit),
           arena_printf(&arena, "%.*fx", ratio_of(figures) < 0.1 ? 4 : 3, ratio_of(figures)),
           row->target ? describe_target(&arena, row) : "-",
           row->target ? verdict(meets_target(row, figures)) : "-",
           quantity(&arena, figures->ours.p50, percentile_unit),
           quantity(&arena, figures->ours.p95, percentile_unit),
           quantity(&arena, figures->ours.p99, percentile_unit),
           arena_printf(&arena, "%zu", figures->ours.count),
           row->kind == ROW_LATENCY ? describe_p99_rule(&arena, figures) : "-");
    if (figures->note)
        printf("  (%s)\n", figures->note);
    fflush(stdout);
}

static void add_rounded(cJSON *object, const char *key, double value)
{
    json_add_number(object, key, round(value * 1e6) / 1e6);
}

static void add_summary(cJSON *object, const struct summary *summary)
{
    add_rounded(object, "p50", summary->p50);
    add_rounded(object, "p95", summary->p95);
    add_rounded(object, "p99", summary->p99);
    json_add_int(object, "n", (int64_t)summary->count);
}

void report_row(const struct row *row, const struct figures *figures, cJSON *results)
{
    print_row(row, figures);

    cJSON *entry = json_add_object(results, row->name);
    add_rounded(entry, "value", figures->value);
    add_rounded(entry, "baseline", figures->baseline);
    add_rounded(entry, "ratio", ratio_of(figures));
    json_add_text(entry, "unit", units[row->kind].value);
    if (row->target) {
        add_rounded(entry, "target", row->target);
        json_add_bool(entry, "met", meets_target(row, figures));
    }
    if (row->kind == ROW_LATENCY)
        json_add_bool(entry, "p99_met", meets_p99_rule(figures));
    json_add_text(entry, "percentile_unit", units[row->kind].percentiles);
    add_summary(entry, &figures->ours);
    if (figures->theirs.count)
        add_summary(json_add_object(entry, "baseline_percentiles"), &figures->theirs);
    json_add_text(entry, "note", figures->note);
}

void report_needs_root(const struct row *row, const char *reason)
{
    printf("%-18s needs root: %s\n", row->name, reason);
    fflush(stdout);
}

int report_write(const cJSON *results, const char *path, struct error *err)
{
    cleanup_free char *text = cJSON_Print(results);
    cleanup_fd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0 || dprintf(fd, "%s\n", text) < 0)
        return error_set(err, -errno, "write %s", path);
    return 0;
}

#include "../command.h"
#include "../stack/health.h"
#include "../stack/postgres.h"

static struct {
    const char *dir;
    bool json;
} given;

struct probe {
    const struct stack *stack;
    const struct manifest *manifest;
    enum component_id id;
    bool is_healthy;
    struct error err;
};

static void run_probe(void *argument)
{
    struct probe *probe = argument;
    probe->is_healthy = health_check(probe->stack, probe->manifest, probe->id, &probe->err) == 0;
}

static void print_json(const struct manifest *manifest, const struct probe *probes,
                       struct arena *arena)
{
    cJSON *json = manifest_to_json(manifest, arena);
    for (enum component_id id = 0; id < COMPONENT_COUNT; id++) {
        cJSON *component = cJSON_GetArrayItem(json_get(json, "components"), (int)id);
        json_add_bool(component, "healthy", probes[id].is_healthy);
        if (!probes[id].is_healthy)
            json_add_bytes(component, "problem", slice_of(probes[id].err.message));
    }
    struct slice text = json_print(arena, json);
    printf("%.*s\n", (int)text.size, text.data);
}

static void print_table(const struct manifest *manifest, const struct probe *probes,
                        struct arena *arena)
{
    printf("%s\n\n%-13s %-8s %-23s %s\n", manifest->url, "COMPONENT", "PID", "METRICS", "STATE");
    for (enum component_id id = 0; id < COMPONENT_COUNT; id++) {
        pid_t pid = manifest->components[id].pid;
        printf("%-13s %-8s %-23s %s\n", component_name(id),
               pid ? arena_printf(arena, "%d", pid) : "-",
               manifest->components[id].metrics_url ?: "-",
               probes[id].is_healthy ? "healthy"
                                     : arena_printf(arena, "failing: %s", probes[id].err.message));
    }
}

static int run(struct invocation *invocation, struct error *err)
{
    struct stack stack = {0};
    struct manifest manifest = {0};
    int found = manifest_find(&invocation->arena, given.dir, &stack, &manifest, err);
    /* A program gets the same shape from a stack that is down. */
    if (found < 0 && !(found == -ESRCH && given.json))
        return found;

    postgres_ignore_environment();
    struct probe probes[COMPONENT_COUNT];
    struct task_group group = {0};
    for (enum component_id id = 0; id < COMPONENT_COUNT; id++) {
        probes[id] = (struct probe){.stack = &stack, .manifest = &manifest, .id = id};
        task_group_spawn(&group, run_probe, &probes[id]);
    }
    task_group_join(&group);

    (given.json ? print_json : print_table)(&manifest, probes, &invocation->arena);
    if (found < 0)
        return found;
    for (enum component_id id = 0; id < COMPONENT_COUNT; id++)
        if (!probes[id].is_healthy)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

const struct command command_status = {
    .name = "status",
    .summary = "Check each component of the local stack",
    .options =
        (const struct option[]){
            DIR_OPTION(&given.dir),
            {"--json", NULL, OPTION_FLAG, &given.json, "Print JSON"},
            {0},
        },
    .examples = "  emberpod status\n"
                "  emberpod status --json | jq '.components[] | select(.healthy | not)'\n",
    .run = run,
};

#include "keeper.h"

#include "common/log.h"
#include "health.h"
#include "postgres.h"

/* A component that ran this long is restarted at once. */
#define STEADY_MS 2000
#define FIRST_BACKOFF_MS 50
#define MOST_DOUBLINGS 6

#define MOST_DEATHS_AT_START 5
#define READY_TIMEOUT_MS 120000
#define READY_POLL_MS 20

static void publish_pid(const struct component *component)
{
    struct supervisor *supervisor = component->supervisor;
    struct error err;
    supervisor->manifest.components[component->id].pid = component->process.pid;
    if (manifest_write(supervisor->stack, &supervisor->manifest, &err) < 0)
        log_warn("cannot update the manifest", LOG_ERROR(&err));
}

/* Fails only with -ECANCELED. */
static int run_once(struct component *component)
{
    const struct supervisor *supervisor = component->supervisor;
    if (component->id == POSTGRES)
        postgres_remove_stale_locks(supervisor->stack);

    struct error err;
    if (process_start(&component->process, &component->launch, component->log.fd, &err) < 0) {
        log_error("cannot start a component", LOG_ERROR(&err));
        return 0;
    }
    publish_pid(component);
    int r = process_wait(&component->process, NO_DEADLINE);
    if (r < 0)
        return r;
    publish_pid(component);

    char end[PROCESS_END_SIZE];
    if (supervisor->is_ready)
        log_warn("restarting a component", LOG_TEXT("component", component_name(component->id)),
                 LOG_TEXT("cause", process_describe_end(&component->process, end)),
                 LOG_TEXT("log", component->log.path));
    return 0;
}

static int64_t backoff_ms(int quick_deaths)
{
    return quick_deaths < 2 ? 0 : FIRST_BACKOFF_MS << MIN(quick_deaths - 2, MOST_DOUBLINGS);
}

static void keep_running(void *argument)
{
    struct component *component = argument;
    while (task_sleep(backoff_ms(component->quick_deaths)) == 0) {
        deadline_t steady = deadline_in(STEADY_MS);
        if (run_once(component) < 0)
            return;
        component->quick_deaths = deadline_passed(steady) ? 0 : component->quick_deaths + 1;
    }
}

int keeper_start(struct supervisor *supervisor, enum component_id id, struct launch launch,
                 struct error *err)
{
    struct component *component = &supervisor->components[id];
    *component = (struct component){.supervisor = supervisor, .id = id, .launch = launch};
    int r = log_file_open(&component->log, supervisor->stack, component_name(id), err);
    if (r < 0)
        return r;
    task_group_spawn(&supervisor->keepers, keep_running, component);
    return 0;
}

static int give_up(const struct component *component, const char *reason, struct error *err)
{
    log_file_show_tail(&component->log);
    return error_text(err, -ECHILD, "%s did not start: %s. Its log is %s",
                      component_name(component->id), reason, component->log.path);
}

int keeper_await_ready(const struct component *component, struct error *err)
{
    const struct supervisor *supervisor = component->supervisor;
    deadline_t deadline = deadline_in(READY_TIMEOUT_MS);
    while (health_check(supervisor->stack, &supervisor->manifest, component->id, err) < 0) {
        /* Any of them, since the one that we wait for may be waiting for it. */
        for (enum component_id id = 0; id < COMPONENT_COUNT; id++) {
            const struct component *other = &supervisor->components[id];
            char end[PROCESS_END_SIZE];
            if (other->quick_deaths >= MOST_DEATHS_AT_START)
                return give_up(other, process_describe_end(&other->process, end), err);
        }
        if (deadline_passed(deadline))
            return give_up(component, err->message, err);
        if (task_sleep(READY_POLL_MS) < 0)
            return error_set(err, -ECANCELED, "start");
    }
    return 0;
}

#include "process.h"

#include "common/map.h"

#define MOST_RECENT 1024
#define MOST_ARCHIVED 32768

/* What is left of an old process whose request may still be retried. */
struct archived {
    struct fingerprint fingerprint;
    struct run_result result;
    int64_t sizes[OUTPUT_STREAM_COUNT];
};

struct launch {
    char *id;
    struct process *process;
    struct run *run;
    struct task *task;
};

static void release_value(void *process)
{
    process_release(process);
}

static struct {
    struct map running; /* of launches */
    struct map recent;  /* of processes, in the order that they ended */
    struct map archive;
    struct task_group tasks;
    deadline_t last_end;
} processes = {
    .recent = {.free_value = release_value},
    .archive = {.limit = MOST_ARCHIVED, .free_value = free},
};

static struct process *process_new(struct fingerprint fingerprint,
                                   const int64_t sizes[OUTPUT_STREAM_COUNT])
{
    struct process *process = xmalloc(sizeof *process);
    *process = (struct process){.references = 1, .fingerprint = fingerprint};
    output_init(&process->output, sizes);
    return process;
}

void process_release(struct process *process)
{
    if (!process || --process->references > 0)
        return;
    output_clear(&process->output);
    free(process->refusal);
    free(process);
}

struct process *process_find(const char *id)
{
    const struct launch *launch = map_get(&processes.running, id);
    struct process *process = launch ? launch->process : map_get(&processes.recent, id);
    if (process) {
        process->references++;
        return process;
    }

    const struct archived *archived = map_get(&processes.archive, id);
    if (!archived)
        return NULL;
    process = process_new(archived->fingerprint, archived->sizes);
    process->state = PROCESS_ENDED;
    process->result = archived->result;
    return process;
}

static void retire_oldest(void)
{
    const struct map_entry *entry = list_first(&processes.recent.entries, struct map_entry, order);
    const struct process *process = entry->value;
    if (memcmp(&process->fingerprint, &(struct fingerprint){0}, FINGERPRINT_SIZE) != 0) {
        struct archived *archived = xmalloc(sizeof *archived);
        *archived = (struct archived){process->fingerprint, process->result};
        for (int stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
            archived->sizes[stream] = process->output.rings[stream].end;
        map_put(&processes.archive, entry->key, archived);
    }
    map_remove(&processes.recent, entry->key);
}

static void remember(const char *id, struct process *process)
{
    output_finish(&process->output);
    process->references++;
    map_put(&processes.recent, id, process);
    if (processes.recent.entries.count > MOST_RECENT)
        retire_oldest();
}

static void run_process(void *argument)
{
    struct launch *launch = argument;
    cleanup_process struct process *process = launch->process;
    struct error err;

    if (run_start(launch->run, &err) < 0) {
        process->refusal = memcpy(xmalloc(sizeof err), &err, sizeof err);
        process->state = PROCESS_REFUSED;
    } else {
        process->state = PROCESS_RUNNING;
        output_wake_readers(&process->output);
        process->result = run_to_end(launch->run, &process->output);
        process->state = PROCESS_ENDED;
        remember(launch->id, process);
    }
    output_wake_readers(&process->output);
    processes.last_end = deadline_in(0);

    map_remove(&processes.running, launch->id);
    run_free(launch->run);
    free(launch->id);
    free(launch);
}

int process_start(const char *id, struct fingerprint fingerprint, const struct command *command,
                  int stdin_fd, int64_t timeout_ms, struct process **ret, struct error *err)
{
    struct run *run;
    int r = run_prepare(command, stdin_fd, timeout_ms, &run, err);
    if (r < 0)
        return r;

    struct process *process = process_new(fingerprint, (int64_t[OUTPUT_STREAM_COUNT]){0});
    process->references++;

    struct launch *launch = xmalloc(sizeof *launch);
    *launch = (struct launch){xstrdup(id), process, run};
    launch->task = task_group_spawn(&processes.tasks, run_process, launch);
    map_put(&processes.running, id, launch);
    *ret = process;
    return 0;
}

deadline_t process_last_running(void)
{
    return processes.running.entries.count > 0 ? deadline_in(0) : processes.last_end;
}

void process_cancel_all(void)
{
    map_for_each(entry, &processes.running)
        task_cancel(((struct launch *)entry->value)->task);
}

int process_forget_all(deadline_t deadline)
{
    int r = task_group_wait(&processes.tasks, 0, deadline);
    if (r < 0)
        return r;
    map_clear(&processes.recent);
    map_clear(&processes.archive);
    return 0;
}

#include "chore.h"

#include "common/breaker.h"
#include "common/log.h"
#include "common/service.h"
#include "store/store.h"

const struct runtime *reaper_runtime;

bool chore_may_call(void)
{
    return reaper_runtime->is_cluster ? !breaker_is_open() : breaker_allows();
}

int chore_note_call(int r)
{
    return reaper_runtime->is_cluster ? r : breaker_note(r);
}

static void repeat(void *argument)
{
    struct chore *chore = argument;
    do {
        struct error err;
        chore->is_hurried = false;
        store_log_failure(chore->run(&err), &err, "a chore failed", LOG_TEXT("chore", chore->name));
        chore->has_run = true;
        task_sleep(chore->rest_ms);
        if (!chore->is_hurried)
            task_wait(&chore->task, deadline_in(chore->interval_ms));
    } while (!task_is_cancelled());
}

void chore_start(struct chore *chore)
{
    service_spawn(repeat, chore);
}

void chore_hurry(struct chore *chore)
{
    chore->is_hurried = true;
    task_wake_one(&chore->task);
}

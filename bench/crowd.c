#include "crowd.h"

#include <pthread.h>

struct crowd {
    int (*run)(void *context, struct runner *runner, struct error *err);
    void *context;
    pthread_rwlock_t gate; /* unlike a barrier, it opens even if some threads could not start */
    double began_at;
};

struct member {
    struct crowd *crowd;
    struct runner runner;
    pthread_t thread;
    int result;
    struct error err;
};

static void *take_part(void *argument)
{
    struct member *member = argument;
    struct crowd *crowd = member->crowd;
    pthread_rwlock_rdlock(&crowd->gate);
    pthread_rwlock_unlock(&crowd->gate);
    member->runner.began_at = crowd->began_at;
    member->result = crowd->run(crowd->context, &member->runner, &member->err);
    return NULL;
}

int crowd_run(size_t count, int (*run)(void *context, struct runner *runner, struct error *err),
              void *context, struct samples *all, struct error *err)
{
    struct crowd crowd = {run, context, PTHREAD_RWLOCK_INITIALIZER};
    cleanup_free struct member *members = xzalloc(count * sizeof *members);

    int r = 0;
    size_t started = 0;
    pthread_rwlock_wrlock(&crowd.gate);
    while (r == 0 && started < count) {
        struct member *member = &members[started];
        *member = (struct member){&crowd, {started}};
        int cause = pthread_create(&member->thread, NULL, take_part, member);
        if (cause)
            r = error_set(err, -cause, "start a thread");
        else
            started++;
    }
    crowd.began_at = now_ms();
    pthread_rwlock_unlock(&crowd.gate);

    for (struct member *member = members; member < members + started; member++) {
        pthread_join(member->thread, NULL);
        if (member->result < 0)
            r = error_text(err, member->result, "%s", member->err.message);
        samples_add_all(all, &member->runner.latencies);
        samples_clear(&member->runner.latencies);
    }
    return r;
}

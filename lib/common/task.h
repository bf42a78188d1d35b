/*
 * Tasks: stackful coroutines on libuv's default loop.
 *
 * A task runs until it waits, so shared state can change at any suspending call and nowhere else.
 * Waking only queues a task; queued tasks run just before the loop polls, never inside a callback.
 * Cancelling is cooperative: waits return -ECANCELED from then on, and the task unwinds.
 */
#pragma once

#include "common/clock.h"
#include "common/list.h"

struct task;
typedef void task_function(void *argument);

/* Runs the loop until `main_function`, the first task, returns. Other tasks stay suspended. */
void task_run_main(task_function *main_function, void *argument);

/* Queues a task that nobody joins. The pointer is valid until its function returns. */
struct task *task_spawn(task_function *function, void *argument);

/* Makes stacks ahead of need, so that the next `count` tasks start without system
 * calls or faults. */
void task_reserve(size_t count);

/* NULL in a callback. */
struct task *task_current(void);
/* True when there are so many tasks that new work from outside should be refused. */
bool task_is_overloaded(void);
/* Whether a connection that has `count` calls under way may start another. The last quarter of the
 * room is kept for those that have few. */
bool task_has_room_beside(size_t count);

void task_cancel(struct task *task);
/* Lets the current task wait again, after a cancellation that was meant for a part of its work. */
void task_uncancel(void);
/* Whether the current task's next wait would return -ECANCELED. */
bool task_is_cancelled(void);

/* Until the end of the scope, the current task's waits ignore cancellation. */
#define TASK_SHIELD() CLEANUP(task_unshield) __attribute__((unused)) int shield_ = task_shield()
int task_shield(void);
void task_unshield(const int *token);

/* The id that the current task's log lines carry, or "". New tasks inherit it. */
#define REQUEST_ID_SIZE 129
const char *task_request_id(void);
void task_set_request_id(const char *id);

/* Tasks that wait for a condition. Zeroed, it is ready. Check the condition again after a wait. */
struct waiters {
    struct list tasks;
};

/* Suspends until woken. Fails with -ETIMEDOUT or -ECANCELED. */
int task_wait(struct waiters *waiters, deadline_t deadline);
void task_wake_one(struct waiters *waiters);
void task_wake_all(struct waiters *waiters);

/* Suspends; 0 lets the loop poll once. Fails with -ECANCELED. */
int task_sleep(int64_t milliseconds);

/* Suspends while `function` runs on the thread pool. Not cancellable. */
void task_offload(task_function *function, void *argument);
/* The same for work that is large. Otherwise, or outside a task, it is a plain call. */
void task_offload_if(bool is_large, task_function *function, void *argument);
/* Parsing or hashing more than this would hold the loop up for a millisecond. */
#define TASK_LARGE_BYTES (256 * KiB)

/* Tasks that their parent outlives, so they may point at its stack. Zeroed, it is ready. */
struct task_group {
    struct list tasks;
    struct waiters joiners;
};

struct task *task_group_spawn(struct task_group *group, task_function *function, void *argument);
/* Suspends until at most `count` tasks are left. Not cancellable. Fails with -ETIMEDOUT. */
int task_group_wait(struct task_group *group, size_t count, deadline_t deadline);
/* Suspends until none is left. */
void task_group_join(struct task_group *group);
void task_group_cancel(struct task_group *group);
/* Cancels them all, then joins. */
void task_group_stop(struct task_group *group);

/* A callback for when no task is left to run, so that many small writes become one. */
struct deferred {
    struct list_node node;
    void (*run)(struct deferred *deferred);
};

/* Does nothing if it is already due. Withdraw it with list_remove(&deferred->node). */
void task_defer(struct deferred *deferred);

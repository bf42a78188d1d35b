#include "common/task.h"

#include <sys/mman.h>
#include <uv.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#define SANITIZER(call) call
#else
#define SANITIZER(call)
#endif

#define STACK_SIZE (256 * KiB)
#define GUARD_SIZE (64 * KiB)
/* A fresh stack costs about 20 µs, and a kept one the pages that it touched. */
#define MOST_SPARE_TASKS 64
/* A stack takes two mappings, and Linux allows 65,530 by default. */
#define OVERLOAD_TASKS 24000
#define FEW_CALLS 2

/* Boost.Context's switch: 7 ns, where swapcontext() makes a system call. */
typedef void *context_t;
struct transfer {
    context_t from;
    void *data;
};
struct transfer jump_fcontext(context_t to, void *data);
context_t make_fcontext(void *stack_top, size_t size, void (*entry)(struct transfer));

struct task {
    struct list_node queue_node; /* in the run queue, some waiters or the spares */
    struct list_node group_node;
    context_t context;
    char *stack;
    uv_timer_t timer;

    task_function *function; /* NULL once it has returned */
    void *argument;
    struct task_group *group;

    bool is_waiting;
    bool is_cancelled;
    int shields;
    int wait_result;
    char request_id[REQUEST_ID_SIZE];
};

static struct {
    struct task *current;
    struct list runnable;
    struct list deferred;
    struct list spares;
    size_t live_count;
    context_t loop_context;
    const void *loop_stack;
    size_t loop_stack_size;
} scheduler;

static void enter_task(struct transfer transfer, void *fake_stack)
{
    SANITIZER(__sanitizer_finish_switch_fiber(fake_stack, &scheduler.loop_stack,
                                              &scheduler.loop_stack_size));
    scheduler.loop_context = transfer.from;
}

static void switch_to_loop(void)
{
    void *fake_stack = NULL;
    SANITIZER(__sanitizer_start_switch_fiber(scheduler.current->function ? &fake_stack : NULL,
                                             scheduler.loop_stack, scheduler.loop_stack_size));
    struct transfer transfer = jump_fcontext(scheduler.loop_context, NULL);
    enter_task(transfer, fake_stack);
}

static void task_entry(struct transfer transfer)
{
    enter_task(transfer, NULL);
    scheduler.current->function(scheduler.current->argument);
    scheduler.current->function = NULL;
    switch_to_loop();
}

static struct task *task_new(void)
{
    char *mapping = mmap(NULL, GUARD_SIZE + STACK_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, GUARD_SIZE, PROT_NONE) < 0)
        abort();

    struct task *task = xzalloc(sizeof *task);
    task->stack = mapping + GUARD_SIZE;
    uv_timer_init(uv_default_loop(), &task->timer);
    task->timer.data = task;
    return task;
}

static void on_timer_closed(uv_handle_t *timer)
{
    struct task *task = timer->data;
    munmap(task->stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
    free(task);
}

static void retire(struct task *task)
{
    SANITIZER(__lsan_unregister_root_region(task->stack, STACK_SIZE));
    SANITIZER(__asan_unpoison_memory_region(task->stack, STACK_SIZE));
    scheduler.live_count--;
    if (task->group) {
        list_remove(&task->group_node);
        task_wake_all(&task->group->joiners);
    }
    if (scheduler.spares.count < MOST_SPARE_TASKS)
        list_append(&scheduler.spares, &task->queue_node);
    else
        uv_close((uv_handle_t *)&task->timer, on_timer_closed);
}

static void resume(struct task *task)
{
    SANITIZER(void *fake_stack);
    scheduler.current = task;
    SANITIZER(__sanitizer_start_switch_fiber(&fake_stack, task->stack, STACK_SIZE));
    task->context = jump_fcontext(task->context, NULL).from;
    SANITIZER(__sanitizer_finish_switch_fiber(fake_stack, NULL, NULL));
    scheduler.current = NULL;
    if (!task->function)
        retire(task);
}

static void before_poll(uv_prepare_t *prepare)
{
    for (;;) {
        struct task *task = list_pop(&scheduler.runnable, struct task, queue_node);
        if (task) {
            resume(task);
            continue;
        }
        struct deferred *deferred = list_pop(&scheduler.deferred, struct deferred, node);
        if (!deferred)
            return;
        deferred->run(deferred);
    }
}

struct main_call {
    task_function *function;
    void *argument;
};

static void run_main(void *argument)
{
    const struct main_call *call = argument;
    call->function(call->argument);
    uv_stop(uv_default_loop());
}

void task_run_main(task_function *main_function, void *argument)
{
    static uv_prepare_t prepare;
    if (!prepare.loop) {
        uv_prepare_init(uv_default_loop(), &prepare);
        uv_prepare_start(&prepare, before_poll);
    }
    struct main_call call = {main_function, argument};
    task_spawn(run_main, &call);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

struct task *task_spawn(task_function *function, void *argument)
{
    /* The latest spare has the warmest stack. */
    struct task *task = list_last(&scheduler.spares, struct task, queue_node) ?: task_new();
    list_remove(&task->queue_node);

    task->context = make_fcontext(task->stack + STACK_SIZE, STACK_SIZE, task_entry);
    task->function = function;
    task->argument = argument;
    task->group = NULL;
    task->is_cancelled = false;
    copy_string(task->request_id, sizeof task->request_id, task_request_id());

    SANITIZER(__lsan_register_root_region(task->stack, STACK_SIZE));
    scheduler.live_count++;
    list_append(&scheduler.runnable, &task->queue_node);
    return task;
}

void task_reserve(size_t count)
{
    while (scheduler.spares.count < count) {
        struct task *task = task_new();
        task->stack[STACK_SIZE - 1] = 0;
        list_append(&scheduler.spares, &task->queue_node);
    }
}

struct task *task_current(void)
{
    return scheduler.current;
}

bool task_is_overloaded(void)
{
    return scheduler.live_count >= OVERLOAD_TASKS;
}

bool task_has_room_beside(size_t count)
{
    return scheduler.live_count < (count < FEW_CALLS ? OVERLOAD_TASKS : OVERLOAD_TASKS / 4 * 3);
}

static void wake(struct task *task, int result)
{
    task->is_waiting = false;
    task->wait_result = result;
    uv_timer_stop(&task->timer);
    list_remove(&task->queue_node);
    list_append(&scheduler.runnable, &task->queue_node);
}

void task_cancel(struct task *task)
{
    task->is_cancelled = true;
    if (task->is_waiting && !task->shields)
        wake(task, -ECANCELED);
}

void task_uncancel(void)
{
    scheduler.current->is_cancelled = false;
}

bool task_is_cancelled(void)
{
    return scheduler.current->is_cancelled && !scheduler.current->shields;
}

int task_shield(void)
{
    return ++scheduler.current->shields;
}

void task_unshield(const int *token)
{
    scheduler.current->shields--;
}

const char *task_request_id(void)
{
    return scheduler.current ? scheduler.current->request_id : "";
}

void task_set_request_id(const char *id)
{
    copy_string(scheduler.current->request_id, REQUEST_ID_SIZE, id);
}

static void on_deadline(uv_timer_t *timer)
{
    wake(timer->data, -ETIMEDOUT);
}

int task_wait(struct waiters *waiters, deadline_t deadline)
{
    struct task *task = scheduler.current;
    if (task_is_cancelled())
        return -ECANCELED;

    if (deadline != NO_DEADLINE) {
        uv_update_time(uv_default_loop());
        int64_t left = deadline - (int64_t)uv_now(uv_default_loop());
        uv_timer_start(&task->timer, on_deadline, MAX(left, 0), 0);
    }
    list_append(&waiters->tasks, &task->queue_node);
    task->is_waiting = true;
    switch_to_loop();
    return task->wait_result;
}

void task_wake_one(struct waiters *waiters)
{
    struct task *task = list_first(&waiters->tasks, struct task, queue_node);
    if (task)
        wake(task, 0);
}

void task_wake_all(struct waiters *waiters)
{
    while (waiters->tasks.first)
        task_wake_one(waiters);
}

int task_sleep(int64_t milliseconds)
{
    struct waiters nobody = {0};
    return task_wait(&nobody, deadline_in(milliseconds)) == -ECANCELED ? -ECANCELED : 0;
}

struct offload {
    uv_work_t work;
    task_function *function;
    void *argument;
    struct waiters caller;
};

static void run_offloaded(uv_work_t *work)
{
    struct offload *offload = container_of(work, struct offload, work);
    offload->function(offload->argument);
}

static void after_offloaded(uv_work_t *work, int status)
{
    task_wake_one(&container_of(work, struct offload, work)->caller);
}

void task_offload(task_function *function, void *argument)
{
    TASK_SHIELD();
    struct offload offload = {.function = function, .argument = argument};
    uv_queue_work(uv_default_loop(), &offload.work, run_offloaded, after_offloaded);
    task_wait(&offload.caller, NO_DEADLINE);
}

void task_offload_if(bool is_large, task_function *function, void *argument)
{
    if (is_large && scheduler.current)
        task_offload(function, argument);
    else
        function(argument);
}

struct task *task_group_spawn(struct task_group *group, task_function *function, void *argument)
{
    struct task *task = task_spawn(function, argument);
    task->group = group;
    list_append(&group->tasks, &task->group_node);
    return task;
}

int task_group_wait(struct task_group *group, size_t count, deadline_t deadline)
{
    TASK_SHIELD();
    int r = 0;
    while (r == 0 && group->tasks.count > count)
        r = task_wait(&group->joiners, deadline);
    return r;
}

void task_group_join(struct task_group *group)
{
    task_group_wait(group, 0, NO_DEADLINE);
}

void task_group_cancel(struct task_group *group)
{
    list_for_each(task, &group->tasks, struct task, group_node)
        task_cancel(task);
}

void task_group_stop(struct task_group *group)
{
    task_group_cancel(group);
    task_group_join(group);
}

void task_defer(struct deferred *deferred)
{
    if (!deferred->node.owner)
        list_append(&scheduler.deferred, &deferred->node);
}

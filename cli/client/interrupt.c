#include "interrupt.h"

#include <poll.h>
#include <stdio.h>

#include "../signals.h"
#include "common/socket.h"
#include "terminal.h"

#define CLEAN_UP_MS 15000

static struct {
    int fd;
    struct task *command;
    struct task_group tasks;
    int signal;
    bool has_resized;
    struct waiters resize_waiters;
} self;

static _Noreturn void die(void)
{
    terminal_restore();
    signals_die(self.signal);
}

static void watch(void *unused)
{
    deadline_t deadline = NO_DEADLINE;
    for (;;) {
        int r = socket_wait(self.fd, POLLIN, self.signal ? deadline : NO_DEADLINE);
        if (r == -ETIMEDOUT && self.signal)
            die();
        if (r == -ETIMEDOUT)
            continue;
        int number = signals_next(self.fd);
        if (r < 0 || number < 0)
            return;
        /* Only Ctrl-C: timeout(1) and a closing terminal each send their signal twice. */
        if (number == SIGINT && self.signal == SIGINT)
            die();
        if (number == SIGWINCH) {
            self.has_resized = true;
            task_wake_all(&self.resize_waiters);
        } else if (number != SIGCHLD) {
            deadline = deadline_in(CLEAN_UP_MS);
            interrupt_raise(number);
        }
    }
}

int interrupt_watch(struct error *err)
{
    int r = signals_open(&self.fd, err);
    if (r < 0)
        return r;
    signals_add(self.fd, SIGWINCH);
    self.command = task_current();
    task_group_spawn(&self.tasks, watch, NULL);
    return 0;
}

int interrupt_signal(void)
{
    return self.signal;
}

void interrupt_raise(int number)
{
    self.signal = number;
    task_cancel(self.command);
}

void interrupt_forget(void)
{
    self.signal = 0;
    task_uncancel();
}

int interrupt_await_resize(void)
{
    int r = 0;
    while (r == 0 && !self.has_resized)
        r = task_wait(&self.resize_waiters, NO_DEADLINE);
    self.has_resized = false;
    return r;
}

void interrupt_finish(void)
{
    if (!self.command)
        return;
    if (self.signal) {
        fflush(stdout);
        die();
    }
    task_group_stop(&self.tasks);
    close_fd(&self.fd);
}

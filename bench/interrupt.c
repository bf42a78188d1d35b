#include "interrupt.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t received;

static void note_signal(int number)
{
    received = number;
}

void interrupt_watch(void)
{
    signal(SIGINT, note_signal);
    signal(SIGTERM, note_signal);
    signal(SIGPIPE, note_signal);
    if (signal(SIGHUP, note_signal) == SIG_IGN)
        signal(SIGHUP, SIG_IGN);
}

int interrupt_signal(void)
{
    return received;
}

int pause_ms(int64_t milliseconds, struct error *err)
{
    if (!received && milliseconds > 0)
        usleep(milliseconds * 1000);
    return received ? error_text(err, -ECANCELED, "interrupted") : 0;
}

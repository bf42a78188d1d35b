#include "terminal.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "../files.h"

#define MOST_SECRET_SIZE MiB

/* The main screen, a cursor, plain text and plain keys, and no reports of the mouse or a paste. */
#define USUAL_MODES                                                                                \
    "\033[?1047l\033[?25h\033[0m\033[?1l\033>\033[?1000l\033[?1002l\033[?1003l\033[?1004l"         \
    "\033[?1006l\033[?2004l\r\n"

static struct termios original;
static volatile sig_atomic_t is_changed, is_raw;

struct terminal_size terminal_size(int fd)
{
    struct winsize size = {0};
    ioctl(fd, TIOCGWINSZ, &size);
    return (struct terminal_size){size.ws_col ?: 80, size.ws_row ?: 24};
}

void terminal_reset_modes(void)
{
    if (is_raw && isatty(STDOUT_FILENO) &&
        write(STDOUT_FILENO, USUAL_MODES, sizeof USUAL_MODES - 1) < 0)
        return;
}

void terminal_restore(void)
{
    if (is_changed)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
    is_changed = is_raw = false;
}

static void restore_and_die(int number)
{
    terminal_reset_modes();
    terminal_restore();
    raise(number);
}

static void guard_against_signals(void)
{
    static const int harmless[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    const struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
    for (int number = 1; number < NSIG; number++) {
        struct sigaction present;
        bool ends_us = sigaction(number, NULL, &present) == 0 && present.sa_handler == SIG_DFL;
        for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
            ends_us &= number != harmless[i];
        if (ends_us)
            sigaction(number, &action, NULL);
    }
}

static int change(void (*edit)(struct termios *), struct error *err)
{
    if (tcgetattr(STDIN_FILENO, &original) < 0)
        return error_set(err, -errno, "read the terminal's settings");
    struct termios changed = original;
    edit(&changed);
    is_changed = true;
    guard_against_signals();
    if (tcsetattr(STDIN_FILENO, TCSADRAIN, &changed) < 0)
        return error_set(err, -errno, "change the terminal's settings");
    return 0;
}

int terminal_make_raw(struct error *err)
{
    is_raw = true;
    return change(cfmakeraw, err);
}

static void hide_typing(struct termios *settings)
{
    settings->c_lflag = (settings->c_lflag & ~(tcflag_t)ECHO) | ECHONL;
}

int terminal_read_secret(const char *prompt, struct buffer *out, struct error *err)
{
    int r;
    if (isatty(STDIN_FILENO)) {
        if ((r = change(hide_typing, err)) < 0)
            return r;
        fprintf(stderr, "%s: ", prompt);
        r = file_read_some(STDIN_FILENO, out);
        /* The other lines of a paste must not reach the shell. */
        int left = 0;
        ioctl(STDIN_FILENO, FIONREAD, &left);
        tcflush(STDIN_FILENO, TCIFLUSH);
        terminal_restore();
        if (left > 0)
            return error_text(err, -EINVAL, "give a value of several lines from a file: < FILE");
    } else {
        r = file_read_all(STDIN_FILENO, MOST_SECRET_SIZE, out);
    }
    if (r < 0)
        return error_set(err, r, "read standard input");
    if (memchr(buffer_text(out), '\0', out->size))
        return error_text(err, -EINVAL, "the value has a NUL byte; is it UTF-16, or binary?");
    if (out->size && out->data[out->size - 1] == '\n')
        out->size -= out->size > 1 && out->data[out->size - 2] == '\r' ? 2 : 1;
    return 0;
}

#include "progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "../client/terminal.h"
#include "../client/view.h"
#include "../safe_text.h"
#include "common/clock.h"

#define REDRAW_US 100000
#define BAR "########################"
#define ERASE_REST "\033[K"

struct progress progress_begin(const char *label, int64_t total)
{
    bool is_shown = isatty(STDERR_FILENO) && !streq(getenv("TERM") ?: "", "dumb");
    return (struct progress){label, total, .started_us = clock_monotonic_us(),
                             .is_shown = is_shown};
}

static void draw(struct progress *progress)
{
    cleanup_arena struct arena arena = {0};
    progress->drawn_us = clock_monotonic_us();
    double done = (double)progress->done;
    double seconds = (double)MAX(progress->drawn_us - progress->started_us, 1) / 1e6;
    double share = progress->total > 0 ? MIN(done / (double)progress->total, 1) : 1;
    int width = (int)strlen(BAR);
    const char *bar = progress->total < 0
                          ? ""
                          : arena_printf(&arena, " [%-*.*s] %3d%%", width, (int)(share * width),
                                         BAR, (int)(share * 100));
    const char *line = arena_printf(&arena, "%s%s  %s  %s/s", progress->label, bar,
                                    view_bytes(&arena, done), view_bytes(&arena, done / seconds));
    /* A line that wrapped could not be drawn over. */
    fprintf(stderr, "\r%.*s" ERASE_REST, terminal_size(STDERR_FILENO).columns - 1, line);
}

void progress_add(struct progress *progress, int64_t bytes)
{
    progress->done += bytes;
    if (progress->is_shown && clock_monotonic_us() - progress->drawn_us >= REDRAW_US)
        draw(progress);
}

void progress_warn(struct progress *progress, const char *format, ...)
{
    cleanup_arena struct arena arena = {0};
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s%s\n", progress->drawn_us ? "\r" ERASE_REST : "", safe_text(&arena, text));
}

void progress_end(struct progress *progress)
{
    if (!progress->drawn_us)
        return;
    draw(progress);
    fputc('\n', stderr);
}

#include "common/budget.h"

#include "common/log.h"
#include "common/map.h"

/* So that large bodies can never lock ordinary requests out. */
#define ALWAYS_ALLOWED (16 * KiB)
/* The queues of a reply and the window of its source, at most. */
#define BEHIND_A_WAIT MiB
/* So that a small budget still lets a few streams wait. */
#define FEWEST_WAITS 64

static int64_t allowance = INT64_MAX;
static int64_t used;
static struct map used_by_holder = {.free_value = free};

const struct setting budget_settings[] = {
    {"BUFFER_BUDGET_BYTES", SETTING_BYTES, &allowance, "512Mi",
     "How much of request bodies and buffered replies one process holds at once.", .min = MiB},
    {0},
};

void budget_release(struct budgeted_buffer *buffer)
{
    int64_t *held = buffer->charged ? map_get(&used_by_holder, buffer->holder) : NULL;
    if (held && (*held -= buffer->charged) == 0)
        map_remove(&used_by_holder, buffer->holder);
    used -= buffer->charged;
    buffer->charged = 0;
    buffer_clear(&buffer->bytes);
}

static void release(void *buffer)
{
    budget_release(buffer);
}

struct budgeted_buffer *budget_new_buffer(struct arena *arena, const char *holder)
{
    struct budgeted_buffer *buffer = arena_alloc(arena, sizeof *buffer);
    buffer->holder = holder ?: "";
    arena_defer(arena, release, buffer);
    return buffer;
}

int budget_charge(struct budgeted_buffer *buffer, size_t size, struct error *err)
{
    int64_t more = (int64_t)size;
    int64_t *held = map_get(&used_by_holder, buffer->holder);
    bool holds_little = (held ? *held : 0) + more <= allowance / 16;
    if (buffer->charged + more > ALWAYS_ALLOWED &&
        used + more > (holds_little ? allowance : allowance / 4 * 3))
        return error_api(err, ERROR_UNAVAILABLE,
                         "too many large bodies are in flight (BUFFER_BUDGET_BYTES); try again");
    if (more == 0)
        return 0;

    if (!held) {
        held = xzalloc(sizeof *held);
        map_put(&used_by_holder, buffer->holder, held);
    }
    *held += more;
    buffer->charged += more;
    used += more;
    return 0;
}

int budget_charge_wait(struct budgeted_buffer *wait, struct error *err)
{
    if (budget_charge(wait, MIN(BEHIND_A_WAIT, allowance / FEWEST_WAITS), err) == 0)
        return 0;
    log_warn("a stream was cut off, since too many wait for their readers (BUFFER_BUDGET_BYTES)",
             LOG_TEXT("holder", wait->holder));
    return error_api(err, ERROR_UNAVAILABLE,
                     "too many streams wait for their readers (BUFFER_BUDGET_BYTES); read faster, "
                     "or open fewer");
}

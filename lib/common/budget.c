#include "common/budget.h"

/* So that large bodies can never lock ordinary requests out. */
#define ALWAYS_ALLOWED (16 * KiB)

static int64_t allowance = INT64_MAX;
static int64_t used;

const struct setting budget_settings[] = {
    {"BUFFER_BUDGET_BYTES", SETTING_BYTES, &allowance, "512Mi",
     "How much of request bodies and buffered replies one process holds at once.", .min = MiB},
    {0},
};

void budget_release(struct budgeted_buffer *buffer)
{
    used -= buffer->charged;
    buffer->charged = 0;
    buffer_clear(&buffer->bytes);
}

static void release(void *buffer)
{
    budget_release(buffer);
}

struct budgeted_buffer *budget_new_buffer(struct arena *arena)
{
    struct budgeted_buffer *buffer = arena_alloc(arena, sizeof *buffer);
    arena_defer(arena, release, buffer);
    return buffer;
}

int budget_charge(struct budgeted_buffer *buffer, size_t size, struct error *err)
{
    int64_t more = (int64_t)size;
    if (buffer->charged + more > ALWAYS_ALLOWED && used + more > allowance)
        return error_api(err, ERROR_UNAVAILABLE,
                         "too many large bodies are in flight (BUFFER_BUDGET_BYTES); try again");
    buffer->charged += more;
    used += more;
    return 0;
}

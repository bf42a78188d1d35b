#include "common/config.h"

#include <inttypes.h>
#include <strings.h>

#include "common/arena.h"
#include "common/text.h"

/* Text settings last as long as the process. */
static struct arena values;

static int load_number(const struct setting *setting, const char *text,
                       bool (*parse)(const char *, int64_t *), const char *expected,
                       struct error *err)
{
    const char *unit = setting->type == SETTING_CPUS ? "m" : "";
    int64_t value;

    if (!parse(text, &value))
        return error_text(err, -EINVAL, "%s is \"%s\", but must be %s", setting->name, text,
                          expected);
    if (value < setting->min)
        return error_text(err, -ERANGE, "%s is \"%s\", but must be at least %" PRId64 "%s",
                          setting->name, text, setting->min, unit);
    if (setting->max && value > setting->max)
        return error_text(err, -ERANGE, "%s is \"%s\", but must be at most %" PRId64 "%s",
                          setting->name, text, setting->max, unit);
    *(int64_t *)setting->value = value;
    return 0;
}

static int load_choice(const struct setting *setting, const char *text, struct error *err)
{
    cleanup_buffer struct buffer choices = {0};
    for (int i = 0; setting->choices[i]; i++) {
        if (strcasecmp(text, setting->choices[i]) == 0) {
            *(int *)setting->value = i;
            return 0;
        }
        buffer_printf(&choices, "%s%s", i ? ", " : "", setting->choices[i]);
    }
    return error_text(err, -EINVAL, "%s is \"%s\", but must be one of: %s", setting->name, text,
                      buffer_text(&choices));
}

static int load_setting(const struct setting *setting, struct error *err)
{
    struct slice given = text_trim(slice_of(getenv(setting->name) ?: ""));
    const char *text = given.size ? arena_copy(&values, given) : setting->fallback;
    if (!text)
        return error_text(err, -EINVAL, "%s is not set. %s", setting->name, setting->help);
    if (!*text)
        return 0;

    switch (setting->type) {
    case SETTING_TEXT:
        if ((int64_t)strlen(text) < setting->min)
            return error_text(err, -EINVAL, "%s must have at least %" PRId64 " characters",
                              setting->name, setting->min);
        *(const char **)setting->value = text;
        return 0;
    case SETTING_BOOL:
        if (!text_to_bool(text, setting->value))
            return error_text(err, -EINVAL, "%s is \"%s\", but must be true or false",
                              setting->name, text);
        return 0;
    case SETTING_CHOICE:
        return load_choice(setting, text, err);
    case SETTING_INT:
        return load_number(setting, text, text_to_int, "a whole number", err);
    case SETTING_BYTES:
        return load_number(setting, text, text_to_bytes, "a size such as 512Mi", err);
    case SETTING_CPUS:
        return load_number(setting, text, text_to_millis, "a CPU count such as 2 or 500m", err);
    }
    abort();
}

int config_load(const struct setting *settings, struct error *err)
{
    int r = 0;
    for (; r == 0 && settings->name; settings++)
        r = load_setting(settings, err);
    return r;
}

void config_describe(const struct setting *settings, FILE *out)
{
    for (; settings->name; settings++) {
        const char *fallback = settings->fallback;
        fprintf(out, "  %s%s%s\n      %s\n", settings->name,
                !fallback   ? " (required)"
                : *fallback ? "="
                            : "",
                fallback ?: "", settings->help);
    }
}

#include "options.h"

#include <inttypes.h>

#include "common/text.h"

static const struct option *find_option(const struct option *options, struct slice name)
{
    for (; options->name; options++)
        if (strlen(options->name) == name.size && memcmp(options->name, name.data, name.size) == 0)
            return options;
    return NULL;
}

static void add_word(struct words *list, const char *word, struct arena *arena)
{
    const char **items = arena_alloc(arena, (list->count + 1) * sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count++] = word;
    list->items = items;
}

static int set_number(const struct option *option, const char *text, struct error *err)
{
    int64_t number;
    if (!text_to_int(text, &number) || number < option->min || number > option->max)
        return error_text(err, -EINVAL,
                          "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                          option->name, option->min, option->max, text);
    *(int64_t *)option->value = number;
    return 0;
}

static int set_option(const struct option *option, const char *text, struct arena *arena,
                      struct error *err)
{
    if (option->type == OPTION_FLAG) {
        if (text)
            return error_text(err, -EINVAL, "%s takes no value", option->name);
        *(bool *)option->value = true;
        return 0;
    }
    if (!text || !*text)
        return error_text(err, -EINVAL, "%s needs a value: %s %s", option->name, option->name,
                          option->placeholder);

    if (option->type == OPTION_INT)
        return set_number(option, text, err);
    if (option->type == OPTION_LIST)
        add_word(option->value, text, arena);
    else
        *(const char **)option->value = text;
    return 0;
}

int options_parse(const struct option *options, struct words words, struct arena *arena,
                  struct arguments *ret, struct error *err)
{
    size_t next = 0;
    while (next < words.count && words.items[next][0] == '-' && words.items[next][1]) {
        const char *word = words.items[next++];
        if (streq(word, "--"))
            break;
        if (streq(word, "--help") || streq(word, "-h")) {
            *ret = (struct arguments){.wants_help = true};
            return 0;
        }

        struct slice name = {word, strcspn(word, "=")};
        const struct option *option = find_option(options, name);
        if (!option)
            return error_text(err, -EINVAL, "unknown option %.*s", (int)name.size, name.data);

        const char *value = word[name.size] ? word + name.size + 1 : NULL;
        /* In "--dir --detach", the value was forgotten. */
        if (!value && option->type != OPTION_FLAG && next < words.count &&
            !after_prefix(words.items[next], "--"))
            value = words.items[next++];
        int r = set_option(option, value, arena, err);
        if (r < 0)
            return r;
    }
    *ret = (struct arguments){.operands = {words.items + next, words.count - next}};
    return 0;
}

void options_describe(const struct option *options, FILE *out)
{
    for (; options->name; options++) {
        cleanup_free char *usage = xasprintf("%s %s", options->name, options->placeholder ?: "");
        fprintf(out, "  %-19s %s\n", usage, options->help);
    }
}

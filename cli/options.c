#include "options.h"

#include <inttypes.h>

#include "common/text.h"

#define LEAST_NAME_WIDTH 19

const struct option *options_find(const struct option *options, struct slice name)
{
    for (; options->name; options++)
        if (strlen(options->name) == name.size && memcmp(options->name, name.data, name.size) == 0)
            return options;
    return NULL;
}

const struct option *options_next_operand(const struct option *options)
{
    while (options->name && options->name[0] == '-')
        options++;
    return options->name ? options : NULL;
}

bool option_takes_value(const struct option *option)
{
    return option->type != OPTION_FLAG && option->type != OPTION_OFF;
}

void words_add(struct words *list, const char *word, struct arena *arena)
{
    /* Room doubles at each power of two, and always holds a NULL after the last. */
    if ((list->count & (list->count - 1)) == 0) {
        const char **items = arena_alloc(arena, (2 * list->count + 2) * sizeof *items);
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = word;
}

struct parser {
    const struct option *options;
    struct words words; /* those that are left */
    struct arena *arena;
    struct arguments arguments;
};

static const char *take_word(struct parser *parser)
{
    parser->words.count--;
    return *parser->words.items++;
}

static int read_number(const struct option *option, const char *text, int64_t *ret,
                       struct error *err)
{
    if (!text_to_int(text, ret) || *ret < option->min || *ret > option->max)
        return error_text(err, -EINVAL,
                          "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                          option->name, option->min, option->max, text);
    return 0;
}

static cJSON *object_in(cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key) ?: cJSON_AddObjectToObject(object, key);
}

static int set_field(struct parser *parser, const struct option *option, const char *text,
                     struct error *err)
{
    cJSON *parent = parser->arguments.fields;
    char *key = arena_strdup(parser->arena, option->field);
    while (strchr(key, '.'))
        parent = object_in(parent, strsep(&key, "."));

    int64_t number;
    cJSON *json;
    const char *equals = strchr(text, '=');
    switch (option->type) {
    case OPTION_FLAG:
    case OPTION_OFF:
        json_set(parent, key, cJSON_CreateBool(option->type == OPTION_FLAG));
        break;
    case OPTION_TEXT:
        json_set_text(parent, key, text);
        break;
    case OPTION_INT:
        if (read_number(option, text, &number, err) < 0)
            return -EINVAL;
        json_set(parent, key, cJSON_CreateNumber((double)number));
        break;
    case OPTION_LIST:
    case OPTION_REST:
        json = cJSON_GetObjectItemCaseSensitive(parent, key) ?: cJSON_AddArrayToObject(parent, key);
        cJSON_AddItemToArray(json, cJSON_CreateString(text));
        break;
    case OPTION_PAIRS:
        if (!equals || equals == text)
            return error_text(err, -EINVAL, "%s takes NAME=VALUE, not \"%s\"", option->name, text);
        json_set_text(object_in(parent, key),
                      arena_copy(parser->arena, (struct slice){text, equals - text}), equals + 1);
        break;
    case OPTION_JSON:
        if (json_parse(parser->arena, slice_of(text), &json, err) < 0)
            return error_text(err, -EINVAL, "%s is not valid: %s", option->name, err->message);
        json_set(parent, key, cJSON_Duplicate(json, true));
        break;
    }
    return 0;
}

static int set_option(struct parser *parser, const struct option *option, const char *text,
                      struct error *err)
{
    if (option->field)
        return set_field(parser, option, text, err);
    if (option->type == OPTION_INT)
        return read_number(option, text, option->value, err);
    if (option->type == OPTION_FLAG)
        *(bool *)option->value = true;
    else if (option->type == OPTION_TEXT)
        *(const char **)option->value = text;
    else
        words_add(option->value, text, parser->arena);
    return 0;
}

static int read_option(struct parser *parser, const char *word, struct error *err)
{
    if (streq(word, "--help") || streq(word, "-h")) {
        parser->arguments.wants_help = true;
        return 0;
    }
    struct slice name = {word, strcspn(word, "=")};
    const struct option *option = options_find(parser->options, name);
    if (!option)
        return error_text(err, -EINVAL, "unknown option %.*s", (int)name.size, name.data);

    const char *value = word[name.size] ? word + name.size + 1 : NULL;
    if (!option_takes_value(option))
        return value ? error_text(err, -EINVAL, "%s takes no value", option->name)
                     : set_option(parser, option, "", err);
    /* In "--dir --detach", the value was forgotten. */
    if (!value && parser->words.count > 0 && !after_prefix(*parser->words.items, "--"))
        value = take_word(parser);
    if (!value || !*value)
        return error_text(err, -EINVAL, "%s needs a value: %s %s", option->name, option->name,
                          option->placeholder);
    return set_option(parser, option, value, err);
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

int options_parse(const struct option *options, struct words words, struct arena *arena,
                  struct arguments *ret, struct error *err)
{
    struct parser parser = {options, words, arena};
    while (!parser.arguments.wants_help && parser.words.count && is_option(*parser.words.items)) {
        const char *word = take_word(&parser);
        if (streq(word, "--"))
            break;
        int r = read_option(&parser, word, err);
        if (r < 0)
            return r;
    }
    *ret = parser.arguments;
    ret->operands = parser.words;
    return 0;
}

/* In "[NAME] [COMMAND]...", a "--" before any name says that there is none. */
static const struct option *operand_after_dashes(const struct option *operand)
{
    const struct option *next = operand ? options_next_operand(operand + 1) : NULL;
    return next && next->type == OPTION_REST && operand->name[0] == '[' ? next : operand;
}

int options_parse_mixed(const struct option *options, struct words words, struct arena *arena,
                        struct arguments *ret, struct error *err)
{
    struct parser parser = {options, words, arena, {.fields = json_new_object(arena)}};
    const struct option *operand = options_next_operand(options);
    bool reads_options = true, is_repeating = false;
    int r = 0;
    while (r == 0 && !parser.arguments.wants_help && parser.words.count > 0) {
        const char *word = take_word(&parser);
        if (reads_options && streq(word, "--")) {
            reads_options = false;
            operand = operand_after_dashes(operand);
        } else if (reads_options && is_option(word)) {
            r = read_option(&parser, word, err);
        } else if (!operand) {
            r = error_text(err, -EINVAL, "unexpected argument \"%s\"", word);
        } else if (!*word && operand->type != OPTION_REST) {
            /* Likely an unset variable, which must not pass for an operand that was left out. */
            r = error_text(err, -EINVAL, "%s is empty", operand->name);
        } else {
            r = set_option(&parser, operand, word, err);
            reads_options &= operand->type != OPTION_REST;
            is_repeating = strstr(operand->name, "...");
            operand = is_repeating ? operand : options_next_operand(operand + 1);
        }
    }
    if (r < 0)
        return r;
    if (operand && !is_repeating && operand->name[0] != '[' && !parser.arguments.wants_help)
        return error_text(err, -EINVAL, "missing %s", operand->name);
    *ret = parser.arguments;
    return 0;
}

void options_describe(const struct option *options, FILE *out)
{
    size_t width = LEAST_NAME_WIDTH;
    for (const struct option *each = options; each->name; each++)
        width = MAX(width, strlen(each->name) + 1 + strlen(each->placeholder ?: ""));
    for (; options->name; options++) {
        cleanup_free char *usage = xasprintf("%s %s", options->name, options->placeholder ?: "");
        fprintf(out, "  %-*s %s\n", (int)width, usage, options->help);
    }
}

/* Command-line options, declared as data by each command. */
#pragma once

#include <stdio.h>

#include "common/json.h"

enum option_type {
    OPTION_FLAG, /* bool */
    OPTION_TEXT, /* const char * */
    OPTION_INT,  /* int64_t, from `min` to `max` */
    OPTION_LIST, /* struct words: the option may be repeated */
    OPTION_REST, /* struct words: an operand that takes every word from its first on */
    /* These only for a `field`. */
    OPTION_OFF,   /* a flag that stands for false */
    OPTION_PAIRS, /* NAME=VALUE, repeated: an object */
    OPTION_JSON,
};

struct words {
    const char **items;
    size_t count;
};

/* A table of these ends with a zeroed row. An option that is not given keeps its value. */
struct option {
    const char *name; /* with its dashes; for an operand, NAME, [NAME] or NAME... */
    const char *placeholder;
    enum option_type type;
    void *value;
    const char *help;
    int64_t min;
    int64_t max;
    const char *field; /* in place of `value`: where in a request it goes, as in "budget.limit" */
};

#define FIELD(name, placeholder, type, path, help)                                                 \
    {                                                                                              \
        name, placeholder, OPTION_##type, NULL, help, 0, INT32_MAX, path                           \
    }
#define OPERAND(name, type, path, help) FIELD(name, NULL, type, path, help)
#define OPTIONS(...) ((const struct option[]){__VA_ARGS__, {0}})

struct arguments {
    bool wants_help;
    struct words operands; /* from the first word that is no option, or from after "--" */
    cJSON *fields;
};

/* Reads "--name VALUE" and "--name=VALUE". Lists live in `arena`; text points into `words`. */
MUST_CHECK int options_parse(const struct option *options, struct words words, struct arena *arena,
                             struct arguments *ret, struct error *err);

/* The same for a table that declares its operands, which options may then follow. */
MUST_CHECK int options_parse_mixed(const struct option *options, struct words words,
                                   struct arena *arena, struct arguments *ret, struct error *err);

const struct option *options_find(const struct option *options, struct slice name);
/* The first operand from `options` on, or NULL. */
const struct option *options_next_operand(const struct option *options);
bool option_takes_value(const struct option *option);

void options_describe(const struct option *options, FILE *out);
void words_add(struct words *list, const char *word, struct arena *arena);

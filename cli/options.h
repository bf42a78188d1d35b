/* Command-line options, declared as data by each command. */
#pragma once

#include <stdio.h>

#include "common/arena.h"
#include "common/error.h"

enum option_type {
    OPTION_FLAG, /* bool */
    OPTION_TEXT, /* const char * */
    OPTION_INT,  /* int64_t, from `min` to `max` */
    OPTION_LIST, /* struct words: the option may be repeated */
};

struct words {
    const char **items;
    size_t count;
};

/* A table of these ends with a zeroed row. An option that is not given keeps its value. */
struct option {
    const char *name; /* with its dashes */
    const char *placeholder;
    enum option_type type;
    void *value;
    const char *help;
    int64_t min;
    int64_t max;
};

struct arguments {
    bool wants_help;
    struct words operands; /* from the first word that is no option, or from after "--" */
};

/* Reads "--name VALUE" and "--name=VALUE". Lists live in `arena`; text points into `words`. */
MUST_CHECK int options_parse(const struct option *options, struct words words, struct arena *arena,
                             struct arguments *ret, struct error *err);

void options_describe(const struct option *options, FILE *out);

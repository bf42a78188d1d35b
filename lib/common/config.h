/* Settings from the environment, declared as data by the module that reads them. */
#pragma once

#include <stdio.h>

#include "common/error.h"

enum setting_type {
    SETTING_TEXT,   /* const char *; `min` bounds its length */
    SETTING_BOOL,   /* bool */
    SETTING_INT,    /* int64_t */
    SETTING_BYTES,  /* int64_t, from "10Mi" */
    SETTING_CPUS,   /* int64_t thousandths, from "500m" */
    SETTING_CHOICE, /* int: an index into `choices` */
};

/* A table of these ends with a zeroed row. */
struct setting {
    const char *name;
    enum setting_type type;
    void *value;
    const char *fallback; /* the default as one would type it; NULL: required; "": optional */
    const char *help;
    int64_t min;
    int64_t max; /* 0: none */
    const char *const *choices;
};

/*
 * Fills in every row. A blank variable counts as unset; an optional one that is unset keeps its
 * zero. The error names the variable, and quotes its value unless that is text, which may be
 * secret.
 */
MUST_CHECK int config_load(const struct setting *settings, struct error *err);

void config_describe(const struct setting *settings, FILE *out);

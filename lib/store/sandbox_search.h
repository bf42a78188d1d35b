/* A list of sandboxes that is narrowed or ordered beyond what a filter says. */
#pragma once

#include "store/sandbox.h"

struct sandbox_search {
    struct sandbox_filter filter;
    const char *template; /* NULL: any; "": none */
    int64_t created_from; /* 0: any time */
    const char *after_id; /* only those that follow this one, which may have ended; or NULL */
    bool is_oldest_first;
};

/* As sandbox_list(). */
MUST_CHECK int sandbox_search(struct arena *arena, const struct sandbox_search *search,
                              struct sandbox_list *ret, int64_t *ret_total, struct error *err);

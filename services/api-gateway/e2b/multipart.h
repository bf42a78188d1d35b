/* Reads multipart/form-data as it arrives, in constant memory. */
#pragma once

#include "source.h"

struct multipart;

struct form_part {
    const char *name;       /* of its field; NULL after the last part */
    const char *file_name;  /* or NULL */
    struct source *content; /* it fails rather than end, if the body is cut off */
};

/* It lives in `arena`, as do the parts' names. */
MUST_CHECK int multipart_open(struct arena *arena, const char *content_type, struct source *body,
                              struct multipart **ret, struct error *err);
/* Passes over what is left of the part before. Suspends. */
MUST_CHECK int multipart_next(struct multipart *form, struct form_part *ret, struct error *err);

/* Requests to Stripe's API. */
#pragma once

#include "common/buffer.h"
#include "common/json.h"

#define STRIPE_LARGEST_PAGE 100

/* Only the customer is required. */
struct stripe_filter {
    const char *customer_id;
    const char *status;
    const char *starting_after;
    int64_t limit;
};

/* `prefix`, an id of Stripe's and `suffix`, in `arena`. */
const char *stripe_path(struct arena *arena, const char *prefix, const char *id,
                        const char *suffix);

/*
 * The reply lives in `arena`. Both suspend, log why they fail, and give the client only
 * UPSTREAM_FAILED. They return -EEXIST for a meter event that Stripe already has, -EINVAL for any
 * other 400, and otherwise -EIO.
 */
MUST_CHECK int stripe_list(struct arena *arena, const char *path, struct stripe_filter filter,
                           const cJSON **ret_page, struct error *err);
MUST_CHECK int stripe_post(struct arena *arena, const char *path, const struct buffer *form,
                           const cJSON **ret, struct error *err);

/* Fails likewise if a reply lacks this text. */
MUST_CHECK int stripe_need_text(const cJSON *object, const char *key, const char **ret,
                                struct error *err);
/* A time, in Unix milliseconds; 0 if it is absent. */
int64_t stripe_get_time(const cJSON *object, const char *key);
/* The first object of a page, which has the newest first; or NULL. */
const cJSON *stripe_first(const cJSON *page);

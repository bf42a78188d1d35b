/* Which keys were given a pass to which sandbox. Every call suspends. */
#pragma once

#include "store/ticket.h"

struct pass_list {
    struct ticket_grant *items;
    size_t count;
};

/* Safe to repeat. */
MUST_CHECK int pass_note(const char *sandbox_id, const char *key_id, struct error *err);
/* Those to running sandboxes, or to the one with `sandbox_id` if that is not NULL. In `arena`. */
MUST_CHECK int pass_list(struct arena *arena, const char *sandbox_id, struct pass_list *ret,
                         struct error *err);
/* Removes a batch of those whose sandboxes have ended. */
MUST_CHECK int pass_purge(bool *ret_has_more, struct error *err);

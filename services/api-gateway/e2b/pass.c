#include "pass.h"

#include "protocol/peer.h"

const char *pass_issue(struct arena *arena, enum pass_kind kind, const struct ticket_grant *grant)
{
    char signature[SHA256_HEX_SIZE];
    peer_sign(kind == PASS_ACCESS ? "e2b access" : "e2b traffic",
              arena_printf(arena, "%s %s", grant->sandbox_id, grant->key_hash), signature);
    return arena_printf(arena, "%s%s", grant->key_hash, signature);
}

const struct ticket_grant *pass_read(struct arena *arena, enum pass_kind kind,
                                     const char *sandbox_id, const char *text)
{
    const size_t half = SHA256_HEX_SIZE - 1;
    if (!text || strlen(text) != 2 * half)
        return NULL;
    struct ticket_grant *grant = arena_alloc(arena, sizeof *grant);
    *grant = (struct ticket_grant){arena_copy(arena, (struct slice){text, half}), sandbox_id};
    return crypto_equal(pass_issue(arena, kind, grant), text, 2 * half) ? grant : NULL;
}

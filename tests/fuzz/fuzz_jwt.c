/* Tokens and key sets. The input is a token, and also lines of header, claims, signature and keys.
 */
#include "fuzz.h"

#include "common/base64.h"
#include "common/jwks.h"

#define SECRET slice_of("a secret that no input is signed with")

static void check_token(struct arena *arena, struct slice text, const cJSON *keys)
{
    struct jwt jwt;
    struct error err;
    if (jwt_parse(arena, text, &jwt, &err) < 0)
        return;
    assert(jwt.expires_at >= 0 && jwt.issued_at >= 0 && jwt.not_before >= 0);
    assert(!jwt_is_signed_with(&jwt, SECRET));
    /* An input may bring its own key, but never one that is a shared secret or nothing. */
    if (jwks_has_signer(keys, &jwt))
        assert(streq(jwt.algorithm, "RS256") || streq(jwt.algorithm, "ES256"));

    struct jwt own;
    const char *signed_text = jwt_sign(arena, jwt.claims, SECRET);
    if (strlen(signed_text) > JWT_LONGEST)
        return;
    assert(jwt_parse(arena, slice_of(signed_text), &own, &err) == 0);
    assert(jwt_is_signed_with(&own, SECRET) && llabs(own.expires_at - jwt.expires_at) <= 1);
}

void fuzz_one(struct slice input)
{
    cleanup_arena struct arena arena = {0};
    check_token(&arena, input, NULL);

    cleanup_buffer struct buffer token = {0};
    for (int part = 0; part < 3; part++) {
        buffer_append_text(&token, part ? "." : "");
        base64url_append(&token, take_until(&input, "\n"));
    }
    cJSON *keys;
    bool has_keys = json_parse(&arena, input, &keys, &(struct error){0}) == 0;
    check_token(&arena, buffer_slice(&token), has_keys ? keys : NULL);
}

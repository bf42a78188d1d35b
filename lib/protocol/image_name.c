#include "protocol/image_name.h"

#include <ctype.h>

#include "common/crypto.h"
#include "common/text.h"

#define LONGEST_NAME 500

int image_name_check(const char *name, struct error *err)
{
    if (strlen(name) > LONGEST_NAME)
        return error_text(err, -EINVAL, "an image's name is at most %d bytes", LONGEST_NAME);
    if (streq(name, "host") || streq(name, "host:latest"))
        return error_text(err, -EINVAL, "the name \"host\" is taken by this machine's own /usr");
    bool is_valid = isalnum((uint8_t)*name) && !strchr(":/@", name[strlen(name) - 1]);
    for (const char *c = name; *c; c++)
        is_valid &= isalnum((uint8_t)*c) || strchr("._-:/@", *c);
    if (!is_valid)
        return error_text(err, -EINVAL,
                          "\"%s\" is no name for an image. Use letters, digits and ._-:/@, as in "
                          "team/task:1",
                          name);
    return 0;
}

/* Before the tag and the digest. An earlier colon belongs to a registry's port. */
static size_t repository_size(const char *name)
{
    size_t start = strcspn(name, "@");
    while (start > 0 && name[start - 1] != '/')
        start--;
    return start + strcspn(name + start, ":@");
}

const char *image_name_complete(struct arena *arena, const char *name)
{
    /* Each of them, or a complete name would change when it is completed again. */
    while (after_prefix(name, "docker.io/"))
        name += strlen("docker.io/");
    const char *official = after_prefix(name, "library/");
    if (official && !strchr(official, '/'))
        name = official;

    size_t size = repository_size(name);
    const char *version = strchr(name, '@') ?: name[size] ? name + size : ":latest";
    return arena_printf(arena, "%.*s%s", (int)size, name, version);
}

const char *image_name_key(struct arena *arena, const char *name)
{
    uint8_t digest[SHA256_SIZE];
    crypto_sha256((struct slice[]){slice_of(image_name_complete(arena, name))}, 1, digest);
    char *key = arena_alloc(arena, IMAGE_KEY_LENGTH + 1);
    text_to_hex(digest, IMAGE_KEY_LENGTH / 2, key);
    return key;
}

bool image_name_is_short_for(const char *name, const char *whole)
{
    const char *version = whole + repository_size(whole);
    for (const char *part = whole; part < version; part += strcspn(part, "/") + 1) {
        const char *rest = after_prefix(part, name);
        if (rest && (!*rest || rest == version))
            return true;
    }
    return false;
}

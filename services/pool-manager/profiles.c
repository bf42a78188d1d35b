#include "profiles.h"

#include <inttypes.h>

#include "common/crypto.h"
#include "common/text.h"
#include "ops/repl/spares.h"
#include "ops/settings.h"

#include "news.h"
#include "starter.h"

#define LARGEST_POOL 10000
#define ABSENT (-1)

struct profiles profiles;

static struct arena profiles_arena;
static const char *profiles_json;

const struct setting profile_settings[] = {
    {"WARM_POOL_PROFILES", SETTING_TEXT, &profiles_json, "[{\"size\":8}]",
     "A JSON list of pools, each with size, or min_size and max_size, and any of name, cpus, memory, ephemeral_storage, isolation, image, writable_paths, gpu, kernels and the pod options."},
    {0},
};

struct entry {
    struct profile profile;
    int64_t size;
};

#define AT(member) offsetof(struct entry, member)

static const struct field fields[] = {
    POD_SPEC_FIELDS(AT(profile.spec)),
    {"size", FIELD_INT, AT(size), .max = LARGEST_POOL},
    {"min_size", FIELD_INT, AT(profile.min_size), .max = LARGEST_POOL},
    {"max_size", FIELD_INT, AT(profile.max_size), .max = LARGEST_POOL},
    {"name", FIELD_NAME, AT(profile.name), .min = 1, .max = 63},
    {"kernels", FIELD_CUSTOM, AT(profile.kernels), .read = repl_read_spares},
    {0},
};

static void digest(const char *text, char out[PROFILE_SIZE])
{
    uint8_t bytes[SHA256_SIZE];
    crypto_sha256((struct slice[]){slice_of(text)}, 1, bytes);
    text_to_hex(bytes, PROFILE_SIZE / 2, out);
}

static int settle_sizes(int64_t size, struct profile *profile, struct error *err)
{
    bool is_fixed = size != ABSENT && profile->min_size == ABSENT && profile->max_size == ABSENT;
    if (is_fixed)
        profile->min_size = profile->max_size = size;
    else if (size != ABSENT || profile->max_size == ABSENT)
        return error_text(err, -EINVAL,
                          "it must have either size, or max_size and perhaps min_size");
    profile->min_size = MAX(profile->min_size, 0);
    if (profile->min_size > profile->max_size)
        return error_text(err, -EINVAL, "min_size must not be more than max_size");
    return 0;
}

/* Whatever is not one of our fields is the runtime's to judge. */
static int read_options(const cJSON *json, struct arena *arena, struct profile *profile,
                        struct error *err)
{
    cJSON *options = json_copy(arena, json);
    for (const struct field *field = fields; field->name; field++)
        cJSON_DeleteItemFromObjectCaseSensitive(options, field->name);
    if (!options->child)
        return 0;
    if (!starter_runtime->check_options)
        return error_text(err, -EINVAL,
                          "it has the field \"%s\", which the %s runtime does not know",
                          options->child->string, starter_runtime->name);
    profile->options = options;
    return starter_runtime->check_options(options, err);
}

int profile_read(const cJSON *json, struct arena *arena, struct profile *ret, struct error *err)
{
    if (!cJSON_IsObject(json))
        return error_text(err, -EINVAL, "it must be an object such as {\"size\": 8}");

    struct entry entry = {{.min_size = ABSENT, .max_size = ABSENT}, ABSENT};
    struct profile *profile = &entry.profile;
    int r = read_options(json, arena, profile, err);
    r = r ?: fields_read(fields, (struct field_source){json}, arena, &entry, err);
    r = r ?: settle_sizes(entry.size, profile, err);
    r = r ?: pod_spec_complete(&profile->spec, err) ?: starter_runtime->check(&profile->spec, err);
    if (r < 0)
        return r;

    pod_spec_profile(&profile->spec, profile->shape);
    const char *blueprint = starter_runtime->blueprint(&profile->spec, profile->options, arena);
    const char *kernels = profile->kernels ? json_print(arena, profile->kernels).data : "";
    digest(arena_printf(arena, "%s%s", blueprint, kernels), profile->revision);
    profile->name = profile->name ?: arena_strdup(arena, profile->shape);
    *ret = *profile;
    return 0;
}

int profile_check_apart(const struct profile *profile, const struct profile *others, size_t count,
                        struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (streq(others[i].name, profile->name))
            return error_text(err, -EEXIST, "another pool has the name \"%s\"", profile->name);
        if (streq(others[i].shape, profile->shape))
            return error_text(err, -EEXIST, "the pool \"%s\" already serves creates of this shape",
                              others[i].name);
    }
    return 0;
}

struct profile profile_copy(struct arena *arena, const struct profile *profile)
{
    struct profile copy = *profile;
    arena_adopt(arena, &copy.name, &copy.spec.isolation, &copy.spec.image,
                &copy.spec.writable_paths, &copy.spec.gpu.type, &copy.assignment.org_id,
                &copy.assignment.build_id, &copy.checkpoint_id);
    copy.options = json_copy(arena, profile->options);
    copy.kernels = json_copy(arena, profile->kernels);
    return copy;
}

int profile_for_spec(struct arena *arena, const struct pod_spec *spec, struct profile *ret,
                     struct error *err)
{
    struct profile profile = {*spec, .is_unlisted = true};
    const struct profile *listed = profile_of_shape(pod_spec_profile(spec, profile.shape));
    if (listed) {
        *ret = profile_copy(arena, listed);
        return 0;
    }
    int r = starter_runtime->check(spec, err);
    if (r < 0)
        return r;
    digest(starter_runtime->blueprint(spec, NULL, arena), profile.revision);
    *ret = profile;
    return 0;
}

const struct profile *profile_of_shape(const char *shape)
{
    for (size_t i = 0; i < profiles.count; i++)
        if (streq(profiles.items[i].shape, shape))
            return &profiles.items[i];
    return NULL;
}

static const char *summarize(struct arena *arena, const struct profile *list, size_t count)
{
    cleanup_buffer struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&text, "%s %s %" PRId64 " %" PRId64 " %s\n", list[i].shape, list[i].revision,
                      list[i].min_size, list[i].max_size, list[i].name);
    return arena_strdup(arena, buffer_text(&text));
}

/* The default pod stands for what the settings put into the pods of WarmPools. */
static int digest_settings(struct error *err)
{
    cleanup_arena struct arena arena = {0};
    struct pod_spec spec = {0};
    int r = pod_spec_complete(&spec, err);
    if (r == 0)
        digest(arena_printf(&arena, "%s%s", summarize(&arena, profiles.items, profiles.count),
                            starter_runtime->blueprint(&spec, NULL, &arena)),
               profiles.settings_digest);
    return r;
}

int profiles_load(struct error *err)
{
    struct arena *arena = &profiles_arena;
    cJSON *list;
    if (json_parse(arena, slice_of(ops_config.is_warm_pool_enabled ? profiles_json : "[]"), &list,
                   err) < 0)
        return error_text(err, -EINVAL, "WARM_POOL_PROFILES is not valid JSON: %s", err->message);
    if (!cJSON_IsArray(list))
        return error_text(err, -EINVAL,
                          "WARM_POOL_PROFILES must be a list such as [{\"size\": 8}]");

    profiles.items = arena_alloc(arena, (cJSON_GetArraySize(list) + 1) * sizeof *profiles.items);
    const cJSON *json;
    cJSON_ArrayForEach(json, list) {
        struct profile *profile = &profiles.items[profiles.count];
        if ((profile_read(json, arena, profile, err)
                 ?: profile_check_apart(profile, profiles.items, profiles.count, err)) < 0)
            return error_text(err, -EINVAL, "WARM_POOL_PROFILES, profile %zu: %s",
                              profiles.count + 1, err->message);
        profiles.configured_count = ++profiles.count;
    }
    return digest_settings(err);
}

void profiles_set_added(const struct profile *added, size_t count)
{
    size_t first = profiles.configured_count;
    cleanup_arena struct arena scratch = {0};
    if (profiles.version &&
        streq(summarize(&scratch, added, count),
              summarize(&scratch, profiles.items + first, profiles.count - first)))
        return;

    struct arena arena = {0};
    struct profile *items = arena_alloc(&arena, (first + count + 1) * sizeof *items);
    for (size_t i = 0; i < first + count; i++)
        items[i] = profile_copy(&arena, i < first ? &profiles.items[i] : &added[i - first]);
    arena_clear(&profiles_arena);
    profiles_arena = arena;
    profiles.items = items;
    profiles.count = first + count;
    profiles.version++;
    news_tell();
}

#include "common/json.h"

#include "common/json_grammar.h"
#include "common/task.h"
#include "common/text.h"

#define LARGEST_EXACT_INTEGER 9007199254740992.0

static const char *find_duplicate_key(const cJSON *json)
{
    const cJSON *child;
    size_t count = 0;
    cJSON_ArrayForEach(child, json) {
        const char *duplicate = find_duplicate_key(child);
        if (duplicate)
            return duplicate;
        count++;
    }
    if (!cJSON_IsObject(json) || count < 2)
        return NULL;

    cleanup_free const char **keys = xmalloc(count * sizeof *keys);
    count = 0;
    cJSON_ArrayForEach(child, json)
        keys[count++] = child->string;
    qsort(keys, count, sizeof *keys, compare_strings);
    for (size_t i = 1; i < count; i++)
        if (streq(keys[i - 1], keys[i]))
            return keys[i];
    return NULL;
}

struct parse_job {
    struct slice text;
    struct error *err;
    cJSON *json;
    int result;
};

static void parse(void *argument)
{
    struct parse_job *job = argument;
    if ((job->result = json_check_grammar(job->text, NULL, job->err)) < 0)
        return;
    job->json = cJSON_ParseWithLength(job->text.data, job->text.size);
    if (!job->json)
        abort(); /* The grammar holds, so memory ran out. */
    const char *duplicate = find_duplicate_key(job->json);
    if (duplicate)
        job->result = error_text(job->err, -EINVAL, "the key \"%.100s\" appears twice", duplicate);
}

static void release_json(void *json)
{
    cJSON_Delete(json);
}

int json_parse(struct arena *arena, struct slice text, cJSON **ret, struct error *err)
{
    if (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (struct slice){text.data + 3, text.size - 3};

    struct parse_job job = {.text = text, .err = err};
    task_offload_if(text.size > TASK_LARGE_BYTES, parse, &job);
    arena_defer(arena, release_json, job.json);
    if (job.result == 0)
        *ret = job.json;
    return job.result;
}

struct span_job {
    struct slice text;
    struct json_span *spans;
    struct error *err;
    int result;
};

static void find_spans(void *argument)
{
    struct span_job *job = argument;
    job->result = json_check_grammar(job->text, job->spans, job->err);
}

int json_find_spans(struct slice text, struct json_span *spans, struct error *err)
{
    struct span_job job = {text, spans, err};
    task_offload_if(text.size > TASK_LARGE_BYTES, find_spans, &job);
    return job.result;
}

size_t json_node_bytes(const cJSON *json)
{
    /* The node, its key and its text each cost the allocator a header and some padding. */
    size_t size = sizeof *json + 64;
    const cJSON *child;
    cJSON_ArrayForEach(child, json)
        size += json_node_bytes(child);
    return size;
}

cJSON *json_new_object(struct arena *arena)
{
    cJSON *object = cJSON_CreateObject();
    arena_defer(arena, release_json, object);
    return object;
}

cJSON *json_copy(struct arena *arena, const cJSON *json)
{
    cJSON *copy = cJSON_Duplicate(json, true);
    arena_defer(arena, release_json, copy);
    return copy;
}

/* About how long the text will be. */
static size_t estimate_size(const cJSON *json)
{
    const cJSON *child;
    size_t size = 48 + (json->valuestring ? strlen(json->valuestring) : 0);
    cJSON_ArrayForEach(child, json)
        size += estimate_size(child);
    return size;
}

struct print_job {
    const cJSON *json;
    size_t estimate;
    char *text;
};

static void print(void *argument)
{
    struct print_job *job = argument;
    job->text = cJSON_PrintBuffered(job->json, (int)job->estimate, false);
}

struct slice json_print(struct arena *arena, const cJSON *json)
{
    struct print_job job = {json, estimate_size(json)};
    task_offload_if(job.estimate > TASK_LARGE_BYTES, print, &job);
    if (!job.text)
        abort();
    arena_defer(arena, free, job.text);
    return slice_of(job.text);
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const cJSON *json_get_given(const cJSON *object, const char *key)
{
    const cJSON *value = json_get(object, key);
    return cJSON_IsNull(value) ? NULL : value;
}

const char *json_get_text(const cJSON *object, const char *key, const char *fallback)
{
    return cJSON_GetStringValue(json_get(object, key)) ?: fallback;
}

bool json_is_int(const cJSON *value)
{
    return cJSON_IsNumber(value) && value->valuedouble > -LARGEST_EXACT_INTEGER &&
           value->valuedouble < LARGEST_EXACT_INTEGER &&
           value->valuedouble == (double)(int64_t)value->valuedouble;
}

int64_t json_get_int(const cJSON *object, const char *key, int64_t fallback)
{
    const cJSON *value = json_get(object, key);
    return json_is_int(value) ? (int64_t)value->valuedouble : fallback;
}

void json_add(cJSON *object, const char *key, cJSON *value)
{
    if (!cJSON_AddItemToObjectCS(object, key, value))
        abort();
}

void json_add_text(cJSON *object, const char *key, const char *text)
{
    if (text)
        json_add(object, key, cJSON_CreateString(text));
}

void json_add_text_or_null(cJSON *object, const char *key, const char *text)
{
    json_add(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_add_int(cJSON *object, const char *key, int64_t value)
{
    json_add(object, key, cJSON_CreateRaw(INT_TEXT(value)));
}

void json_add_number(cJSON *object, const char *key, double value)
{
    json_add(object, key, cJSON_CreateNumber(value));
}

void json_add_bool(cJSON *object, const char *key, bool value)
{
    json_add(object, key, cJSON_CreateBool(value));
}

void json_add_time(cJSON *object, const char *key, int64_t unix_ms)
{
    char text[TIMESTAMP_SIZE];
    json_add_text(object, key, clock_format(unix_ms, text));
}

void json_add_reference(cJSON *object, const char *key, const cJSON *value)
{
    if (value && !cJSON_AddItemReferenceToObject(object, key, (cJSON *)value))
        abort();
}

void json_add_raw(cJSON *object, const char *key, const char *json)
{
    cJSON *value = cJSON_CreateStringReference(json);
    json_add(object, key, value);
    value->type = (value->type & ~cJSON_String) | cJSON_Raw;
}

void json_add_bytes(cJSON *object, const char *key, struct slice bytes)
{
    cleanup_buffer struct buffer quoted = {0};
    text_append_json(&quoted, bytes);
    json_add(object, key, cJSON_CreateRaw(buffer_text(&quoted)));
}

cJSON *json_add_object(cJSON *object, const char *key)
{
    cJSON *child = cJSON_CreateObject();
    json_add(object, key, child);
    return child;
}

cJSON *json_add_array(cJSON *object, const char *key)
{
    cJSON *child = cJSON_CreateArray();
    json_add(object, key, child);
    return child;
}

cJSON *json_append_object(cJSON *array)
{
    cJSON *child = cJSON_CreateObject();
    if (!cJSON_AddItemToArray(array, child))
        abort();
    return child;
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (value && !cJSON_AddItemToObject(object, key, value))
        abort();
}

void json_set_text(cJSON *object, const char *key, const char *text)
{
    json_set(object, key, text ? cJSON_CreateString(text) : NULL);
}

/* JSON, held to Jansson's reading of it, and the fields that requests are read into. */
/* We have a function of that name too. */
#define json_copy jansson_copy
#include <jansson.h>
#undef json_copy

#include "fuzz.h"

#include "protocol/pod_spec.h"

static bool is_same(const cJSON *ours, json_t *theirs)
{
    if (cJSON_IsString(ours))
        return json_is_string(theirs) && streq(ours->valuestring, json_string_value(theirs));
    if (cJSON_IsNumber(ours))
        return json_is_number(theirs) && ours->valuedouble == json_number_value(theirs);
    if (cJSON_IsBool(ours))
        return theirs == json_boolean(cJSON_IsTrue(ours));
    if (cJSON_IsNull(ours))
        return json_is_null(theirs);

    bool is_array = cJSON_IsArray(ours);
    size_t count = 0;
    for (const cJSON *child = ours->child; child; child = child->next, count++)
        if (!is_same(child, is_array ? json_array_get(theirs, count)
                                     : json_object_get(theirs, child->string)))
            return false;
    return is_array ? json_is_array(theirs) && json_array_size(theirs) == count
                    : json_is_object(theirs) && json_object_size(theirs) == count;
}

static void compare_with_jansson(struct slice text, const cJSON *ours, const struct error *err)
{
    /* Jansson takes no byte order mark, and passes over a NUL that follows a number or a word. */
    if (text.size == 0 || *text.data == '\xEF' || memchr(text.data, '\0', text.size))
        return;
    json_error_t problem;
    json_t *theirs =
        json_loadb(text.data, text.size,
                   JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    if (theirs && ours)
        assert(is_same(ours, theirs));
    else if (theirs)
        assert(strstr(err->message, "64 levels") || strstr(err->message, "63 characters"));
    else
        assert(!ours || json_error_code(&problem) == json_error_numeric_overflow);
    json_decref(theirs);
}

struct item {
    const char *name;
    int64_t count;
};

struct request {
    struct pod_spec spec;
    const char *text;
    const char *id;
    bool flag;
    const cJSON *map;
    const cJSON *words;
    struct field_list list;
    struct item *object;
};

static const struct field item_fields[] = {
    {"name", FIELD_NAME, offsetof(struct item, name), .is_required = true, .max = 8},
    {"count", FIELD_INT, offsetof(struct item, count), .min = 1, .max = 9},
    {0},
};

static const struct field request_fields[] = {
    POD_SPEC_FIELDS(offsetof(struct request, spec)),
    {"text", FIELD_TEXT, offsetof(struct request, text), .max = 8, .alias = "alias"},
    {"id", FIELD_NAME_OR_INT, offsetof(struct request, id)},
    {"flag", FIELD_BOOL, offsetof(struct request, flag)},
    {"map", FIELD_MAP, offsetof(struct request, map), .max = 32},
    {"words", FIELD_WORDS, offsetof(struct request, words), .max = 8},
    {"list", FIELD_LIST, offsetof(struct request, list), .max = 3, .item_fields = item_fields,
     .item_size = sizeof(struct item)},
    {"object", FIELD_OBJECT, offsetof(struct request, object), .item_fields = item_fields,
     .item_size = sizeof(struct item)},
    {"region", FIELD_UNSUPPORTED, .refusal = &ERROR_VALIDATION},
    {0},
};

static void check_item(const struct item *item)
{
    assert(item->name && strlen(item->name) <= 8 && item->count >= 0 && item->count <= 9);
}

static void read_fields(struct arena *arena, struct field_source source)
{
    struct request request = {0};
    struct error err = {0};
    if (fields_read(request_fields, source, arena, &request, &err) < 0) {
        assert(err.kind && err.kind->status == 400);
        return;
    }
    assert(request.spec.cpu_millis == 0 || request.spec.cpu_millis >= 10);
    assert(request.spec.memory_bytes == 0 || request.spec.memory_bytes >= 32 * MiB);
    assert(strlen(request.text ?: "") <= 8 && request.list.count <= 3);
    assert(!request.spec.writable_paths || !strstr(request.spec.writable_paths, "/../"));
    for (size_t i = 0; i < request.list.count; i++)
        check_item((struct item *)request.list.items + i);
    if (request.object)
        check_item(request.object);
}

void fuzz_one(struct slice input)
{
    cleanup_arena struct arena arena = {0};
    struct error err = {0};
    cJSON *json = NULL;
    int r = json_parse(&arena, input, &json, &err);
    compare_with_jansson(input, json, &err);

    struct slice span = {0};
    int found = json_find_spans(input, (struct json_span[]){{"id", &span}, {0}}, &err);
    if (r < 0)
        return;
    assert(found == 0 || *input.data == '\xEF');
    cJSON *again;
    if (span.data) {
        assert(json_parse(&arena, span, &again, &err) == 0);
        assert(slices_equal(json_print(&arena, again), json_print(&arena, json_get(json, "id"))));
    }
    assert(json_parse(&arena, json_print(&arena, json), &again, &err) == 0);

    if (cJSON_IsObject(json)) {
        read_fields(&arena, (struct field_source){json});
        read_fields(&arena, (struct field_source){json, .is_all_text = true});
    }
}

#include "common/fields.h"

#include <inttypes.h>
#include <strings.h>

#include "common/text.h"

#define LONGEST_QUOTED_VALUE 60

/* One field being read. */
struct reading {
    const struct field *field;
    const char *prefix; /* such as "files[2]." */
    const char *name;   /* the field's, or its alias if that was given */
    const cJSON *value;
    bool is_all_text;
    struct arena *arena;
    void *member;
    struct error *err;
};

static const char *describe_value(const struct reading *reading)
{
    const cJSON *value = reading->value;
    if (cJSON_IsObject(value))
        return "an object";
    if (cJSON_IsArray(value))
        return "a list";
    if (!cJSON_IsString(value))
        return json_print(reading->arena, value).data;
    bool is_long = strnlen(value->valuestring, LONGEST_QUOTED_VALUE + 1) > LONGEST_QUOTED_VALUE;
    return arena_printf(reading->arena, "\"%.*s%s\"", LONGEST_QUOTED_VALUE, value->valuestring,
                        is_long ? "..." : "");
}

static int refuse(const struct reading *reading, const char *complaint)
{
    const char *name = arena_printf(reading->arena, "%s%s", reading->prefix, reading->name);
    int r = error_api(reading->err, *(reading->field->refusal ?: &ERROR_VALIDATION), "%s %s", name,
                      complaint);
    error_name_field(reading->err, name);
    return r;
}

static int refuse_value(const struct reading *reading, const char *expected)
{
    return refuse(reading, arena_printf(reading->arena, "must be %s, but is %s", expected,
                                        describe_value(reading)));
}

/* Never quotes the value, which may be large or secret. */
static int check_size(const struct reading *reading, size_t size, const char *unit)
{
    const struct field *field = reading->field;
    if ((int64_t)size < field->min)
        return refuse(reading, "must not be empty");
    if (field->max && (int64_t)size > field->max)
        return refuse(reading,
                      arena_printf(reading->arena, "has %zu %s, over the limit of %" PRId64, size,
                                   unit, field->max));
    return 0;
}

static int read_text(const struct reading *reading)
{
    if (!cJSON_IsString(reading->value))
        return refuse_value(reading, "a string");
    const char *text = reading->value->valuestring;
    if (reading->field->type != FIELD_TEXT)
        text = arena_copy(reading->arena, text_trim(slice_of(text)));
    *(const char **)reading->member = text;
    return check_size(reading, strlen(text), "bytes");
}

static int read_name_or_int(const struct reading *reading)
{
    if (cJSON_IsString(reading->value))
        return read_text(reading);
    if (!json_is_int(reading->value))
        return refuse_value(reading, "a string or a whole number");
    *(const char **)reading->member =
        arena_printf(reading->arena, "%" PRId64, (int64_t)reading->value->valuedouble);
    return 0;
}

static int read_choice(const struct reading *reading)
{
    struct slice given = text_trim(slice_of(cJSON_GetStringValue(reading->value) ?: ""));
    const char *expected = "one of";
    for (const char *const *choice = reading->field->choices; *choice; choice++) {
        if (strlen(*choice) == given.size && strncasecmp(*choice, given.data, given.size) == 0) {
            *(const char **)reading->member = *choice;
            return 0;
        }
        expected = arena_printf(reading->arena, "%s%s %s", expected,
                                choice == reading->field->choices ? "" : ",", *choice);
    }
    return refuse_value(reading, expected);
}

static const char *format_bound(const struct reading *reading, int64_t bound)
{
    char *text = arena_alloc(reading->arena, QUANTITY_TEXT_SIZE);
    switch (reading->field->type) {
    case FIELD_CPUS:
        return text_from_millis(bound, text);
    case FIELD_BYTES:
        return text_from_bytes(bound, text);
    default:
        return arena_printf(reading->arena, "%" PRId64, bound);
    }
}

static int store_number(const struct reading *reading, int64_t number)
{
    const struct field *field = reading->field;
    bool is_low = number < field->min;
    if (is_low || (field->max && number > field->max))
        return refuse_value(reading,
                            arena_printf(reading->arena, "at %s %s", is_low ? "least" : "most",
                                         format_bound(reading, is_low ? field->min : field->max)));
    *(int64_t *)reading->member = number;
    return 0;
}

static int read_int(const struct reading *reading)
{
    const char *text = cJSON_GetStringValue(reading->value);
    int64_t number;
    if (json_is_int(reading->value))
        number = (int64_t)reading->value->valuedouble;
    else if (!reading->is_all_text || !text || !text_to_int(text, &number))
        return refuse_value(reading, "a whole number");
    return store_number(reading, number);
}

static int read_bool(const struct reading *reading)
{
    const char *text = cJSON_GetStringValue(reading->value);
    if (cJSON_IsBool(reading->value))
        *(bool *)reading->member = cJSON_IsTrue(reading->value);
    else if (!reading->is_all_text || !text || !text_to_bool(text, reading->member))
        return refuse_value(reading, "true or false");
    return 0;
}

static int read_quantity(const struct reading *reading)
{
    bool is_cpus = reading->field->type == FIELD_CPUS;
    const char *text = cJSON_IsNumber(reading->value)
                           ? arena_printf(reading->arena, "%.15g", reading->value->valuedouble)
                           : cJSON_GetStringValue(reading->value);
    int64_t number;
    if (!text || !(is_cpus ? text_to_millis : text_to_bytes)(text, &number))
        return refuse_value(reading, is_cpus ? "a CPU count such as 2, 0.5 or \"500m\""
                                             : "a size such as \"512Mi\" or \"2G\"");
    return store_number(reading, number);
}

static int read_map(const struct reading *reading)
{
    if (!cJSON_IsObject(reading->value))
        return refuse_value(reading, "an object of strings");

    const cJSON *entry;
    size_t size = 0;
    cJSON_ArrayForEach(entry, reading->value) {
        if (!cJSON_IsString(entry))
            return refuse(
                reading,
                arena_printf(reading->arena,
                             "has a value for \"%.60s\" that is not a string; put it in quotes",
                             entry->string));
        if (!*entry->string || strchr(entry->string, '='))
            return refuse(
                reading,
                arena_printf(reading->arena,
                             "has the name \"%.*s\", but a name cannot be empty or hold =",
                             (int)MIN(strcspn(entry->string, "=") + 1, 60), entry->string));
        size += strlen(entry->string) + strlen(entry->valuestring);
    }
    *(const cJSON **)reading->member = reading->value;
    return check_size(reading, size, "bytes");
}

static int read_words(const struct reading *reading)
{
    const cJSON *value = reading->value;
    *(const cJSON **)reading->member = value;
    if (cJSON_IsString(value))
        return check_size(reading, strlen(value->valuestring), "bytes");
    if (!cJSON_IsArray(value))
        return refuse_value(reading, "a string or a list of strings");
    if (!value->child)
        return refuse(reading, "must not be empty");

    const cJSON *word;
    cJSON_ArrayForEach(word, value) {
        if (!cJSON_IsString(word))
            return refuse(reading, "has an item that is not a string; put it in quotes");
        size_t size = strlen(word->valuestring);
        int r = size || word == value->child ? check_size(reading, size, "bytes in one item") : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int read_object(const struct field *fields, struct reading reading, const cJSON *object,
                       char *out);

static int read_list(const struct reading *reading)
{
    const struct field *field = reading->field;
    if (!cJSON_IsArray(reading->value))
        return refuse_value(reading, "a list of objects");
    size_t count = cJSON_GetArraySize(reading->value);
    int r = check_size(reading, count, "items");
    if (r < 0)
        return r;

    struct field_list *list = reading->member;
    *list = (struct field_list){arena_alloc(reading->arena, count * field->item_size), 0};
    const cJSON *item;
    cJSON_ArrayForEach(item, reading->value) {
        if (!cJSON_IsObject(item))
            return refuse(reading, "has an item that is not an object");
        struct reading inner = *reading;
        inner.prefix =
            arena_printf(reading->arena, "%s%s[%zu].", reading->prefix, field->name, list->count);
        r = read_object(field->item_fields, inner, item,
                        (char *)list->items + list->count++ * field->item_size);
        if (r < 0)
            return r;
    }
    return 0;
}

static bool is_empty(const cJSON *value)
{
    return cJSON_IsString(value) ? !*value->valuestring
                                 : !value->child && !cJSON_IsNumber(value) && !cJSON_IsTrue(value);
}

static int read_custom(const struct reading *reading)
{
    bool may_be_nothing = cJSON_IsFalse(reading->value) || cJSON_IsArray(reading->value);
    if (is_empty(reading->value) && !(may_be_nothing && reading->field->reads_nothing))
        return reading->field->is_required ? refuse(reading, "is required") : 0;
    return reading->field->read(reading->value, reading->arena, reading->member, reading->err);
}

static int read_nested(const struct reading *reading)
{
    const struct field *field = reading->field;
    if (!cJSON_IsObject(reading->value))
        return refuse_value(reading, "an object");
    struct reading inner = *reading;
    inner.prefix = arena_printf(reading->arena, "%s%s.", reading->prefix, field->name);
    char *item = *(char **)reading->member = arena_alloc(reading->arena, field->item_size);
    return read_object(field->item_fields, inner, reading->value, item);
}

static int read_unsupported(const struct reading *reading)
{
    return is_empty(reading->value)
               ? 0
               : refuse(reading, "is not available on this server; leave it out");
}

static const struct {
    int (*read)(const struct reading *reading);
    const char *schema_types;
} field_types[] = {
    [FIELD_TEXT] = {read_text, "\"string\""},
    [FIELD_NAME] = {read_text, "\"string\""},
    [FIELD_NAME_OR_INT] = {read_name_or_int, "[\"string\",\"integer\"]"},
    [FIELD_CHOICE] = {read_choice, "\"string\""},
    [FIELD_INT] = {read_int, "\"integer\""},
    [FIELD_BOOL] = {read_bool, "\"boolean\""},
    [FIELD_CPUS] = {read_quantity, "[\"string\",\"number\"]"},
    [FIELD_BYTES] = {read_quantity, "[\"string\",\"number\"]"},
    [FIELD_MAP] = {read_map, "\"object\""},
    [FIELD_WORDS] = {read_words, "[\"string\",\"array\"]"},
    [FIELD_LIST] = {read_list, "\"array\""},
    [FIELD_CUSTOM] = {read_custom},
    [FIELD_OBJECT] = {read_nested, "\"object\""},
    [FIELD_UNSUPPORTED] = {read_unsupported, "\"null\""},
};

static int read_object(const struct field *fields, struct reading reading, const cJSON *object,
                       char *out)
{
    int r = 0;
    for (const struct field *field = fields; r == 0 && field && field->name; field++) {
        const cJSON *named = json_get_given(object, field->name);
        const cJSON *aliased = field->alias ? json_get_given(object, field->alias) : NULL;
        reading.field = field;
        reading.name = aliased && !named ? field->alias : field->name;
        reading.value = named ?: aliased;
        reading.member = out + field->offset;

        if (named && aliased && !cJSON_Compare(named, aliased, true))
            r = refuse(&reading,
                       arena_printf(reading.arena, "and %s mean the same but differ; give one",
                                    field->alias));
        else if (reading.value)
            r = field_types[field->type].read(&reading);
        else if (field->is_required)
            r = refuse(&reading, "is required");
    }
    return r;
}

int fields_read(const struct field *fields, struct field_source source, struct arena *arena,
                void *out, struct error *err)
{
    struct reading reading = {
        .prefix = "", .is_all_text = source.is_all_text, .arena = arena, .err = err};
    return read_object(fields, reading, source.object, out);
}

bool fields_include(const struct field *fields, const char *name)
{
    for (; fields->name; fields++)
        if (streq(fields->name, name))
            return true;
    return false;
}

static cJSON *describe_field(const struct field *field)
{
    if (field->type == FIELD_OBJECT)
        return fields_describe(field->item_fields);
    if (field->type == FIELD_CUSTOM)
        return cJSON_CreateRaw(field->schema);
    bool is_text =
        field->type == FIELD_TEXT || field->type == FIELD_NAME || field->type == FIELD_WORDS;
    cJSON *schema = cJSON_CreateObject();
    json_add_raw(schema, "type", field_types[field->type].schema_types);
    if (field->type == FIELD_INT)
        json_add_int(schema, "minimum", field->min);
    if (field->type == FIELD_INT && field->max)
        json_add_int(schema, "maximum", field->max);
    if (is_text && field->min)
        json_add_int(schema, "minLength", field->min);
    if (is_text && field->max)
        json_add_int(schema, "maxLength", field->max);
    if (field->type == FIELD_LIST && field->min)
        json_add_int(schema, "minItems", field->min);
    if (field->type == FIELD_LIST && field->max)
        json_add_int(schema, "maxItems", field->max);
    if (field->item_fields)
        json_add(schema, "items", fields_describe(field->item_fields));
    if (field->choices) {
        cJSON *choices = json_add_array(schema, "enum");
        for (const char *const *choice = field->choices; *choice; choice++)
            cJSON_AddItemToArray(choices, cJSON_CreateString(*choice));
    }
    return schema;
}

cJSON *fields_describe(const struct field *fields)
{
    cJSON *schema = cJSON_CreateObject();
    cJSON *properties = json_add_object(schema, "properties");
    cJSON *required = json_add_array(schema, "required");
    json_add_text(schema, "type", "object");
    for (const struct field *field = fields; field && field->name; field++) {
        json_add(properties, field->name, describe_field(field));
        if (field->alias)
            json_add(properties, field->alias, describe_field(field));
        if (field->is_required)
            cJSON_AddItemToArray(required, cJSON_CreateString(field->name));
    }
    return schema;
}

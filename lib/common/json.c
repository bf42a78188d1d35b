#include "common/json.h"

#include "common/task.h"
#include "common/text.h"

#define LARGEST_EXACT_INTEGER 9007199254740992.0
/* cJSON reads no further into a number. */
#define LONGEST_NUMBER 63

/* Checks the grammar before cJSON sees the text. Each scan_ function leaves `at` on the fault. */
struct scanner {
    const char *at;
    const char *end;
    size_t values;
    const char *fault;
    bool is_verbatim; /* cJSON will not see it, so its limits do not apply */
    struct json_span *spans;
};

static bool fail(struct scanner *scanner, const char *fault)
{
    scanner->fault = scanner->at == scanner->end ? "it ends too soon" : fault;
    return false;
}

static bool take(struct scanner *scanner, const char *choices)
{
    if (scanner->at == scanner->end || !*scanner->at || !strchr(choices, *scanner->at))
        return false;
    scanner->at++;
    return true;
}

static bool take_all(struct scanner *scanner, const char *choices)
{
    const char *start = scanner->at;
    while (take(scanner, choices))
        ;
    return scanner->at > start;
}

static bool take_word(struct scanner *scanner, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(scanner->end - scanner->at) < size || memcmp(scanner->at, word, size) != 0)
        return false;
    scanner->at += size;
    return true;
}

static void skip_space(struct scanner *scanner)
{
    take_all(scanner, " \t\r\n");
}

/* Four hex digits, or -1. */
static long take_code_unit(struct scanner *scanner)
{
    char digits[5] = "";
    for (int i = 0; i < 4; i++) {
        if (!take(scanner, "0123456789abcdefABCDEF"))
            return -1;
        digits[i] = scanner->at[-1];
    }
    return strtol(digits, NULL, 16);
}

static bool scan_escape(struct scanner *scanner)
{
    if (take(scanner, "\"\\/bfnrt"))
        return true;
    long unit = take(scanner, "u") ? take_code_unit(scanner) : -1;
    if (unit < 0)
        return fail(scanner, "a backslash starts no valid escape");
    if (scanner->is_verbatim)
        return true;
    if (unit == 0)
        return fail(scanner, "text cannot hold \\u0000; send such bytes as base64");
    if (unit < 0xD800 || unit > 0xDFFF)
        return true;
    long second = unit < 0xDC00 && take_word(scanner, "\\u") ? take_code_unit(scanner) : -1;
    return (second >= 0xDC00 && second <= 0xDFFF) ||
           fail(scanner, "a \\u escape is half of a surrogate pair");
}

static bool scan_string(struct scanner *scanner)
{
    const char *start = scanner->at;
    for (;;) {
        const char *at = scanner->at;
        while (at < scanner->end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
            at++;
        scanner->at = at;
        if (take(scanner, "\""))
            break;
        if (!take(scanner, "\\"))
            return fail(scanner, "a string holds a raw line break or control character");
        if (!scan_escape(scanner))
            return false;
    }
    if (utf8_is_valid((struct slice){start, scanner->at - start}))
        return true;
    scanner->at = start;
    return fail(scanner, "a string is not UTF-8");
}

static bool scan_number(struct scanner *scanner)
{
    static const char digits[] = "0123456789";
    const char *start = scanner->at;

    take(scanner, "-");
    if (!take(scanner, "0") && !take_all(scanner, digits))
        return fail(scanner, "expected a value");
    if (take(scanner, ".") && !take_all(scanner, digits))
        return fail(scanner, "expected a digit");
    if (take(scanner, "eE")) {
        take(scanner, "+-");
        if (!take_all(scanner, digits))
            return fail(scanner, "expected a digit");
    }
    if (scanner->at - start <= LONGEST_NUMBER || scanner->is_verbatim)
        return true;
    scanner->at = start;
    return fail(scanner, "a number has more than 63 characters");
}

static bool scan_key(struct scanner *scanner, struct slice *ret)
{
    skip_space(scanner);
    if (!take(scanner, "\""))
        return fail(scanner, "expected a key in double quotes");
    const char *start = scanner->at;
    if (!scan_string(scanner))
        return false;
    *ret = (struct slice){start, scanner->at - 1 - start};
    skip_space(scanner);
    return take(scanner, ":") || fail(scanner, "expected a colon");
}

static void note_span(struct json_span *spans, struct slice key, struct slice value)
{
    for (struct json_span *span = spans; span && span->key; span++)
        if (strlen(span->key) == key.size && memcmp(span->key, key.data, key.size) == 0)
            *span->value = text_trim(value);
}

static bool scan_value(struct scanner *scanner, int depth)
{
    skip_space(scanner);
    if (++scanner->values > JSON_MOST_VALUES && !scanner->is_verbatim)
        return fail(scanner, "it has more than 100000 values");
    if (take(scanner, "\""))
        return scan_string(scanner);
    if (take_word(scanner, "true") || take_word(scanner, "false") || take_word(scanner, "null"))
        return true;
    if (!take(scanner, "{["))
        return scan_number(scanner);

    bool is_object = scanner->at[-1] == '{';
    const char *closer = is_object ? "}" : "]";
    if (depth == JSON_MOST_DEPTH) {
        scanner->at--;
        return fail(scanner, "its nesting is deeper than 64 levels");
    }
    skip_space(scanner);
    if (take(scanner, closer))
        return true;
    do {
        struct slice key = {0};
        if (is_object && !scan_key(scanner, &key))
            return false;
        const char *value = scanner->at;
        if (!scan_value(scanner, depth + 1))
            return false;
        if (is_object && depth == 0)
            note_span(scanner->spans, key, (struct slice){value, scanner->at - value});
        skip_space(scanner);
    } while (take(scanner, ","));
    return take(scanner, closer) ||
           fail(scanner, is_object ? "expected a comma or }" : "expected a comma or ]");
}

static int check_grammar(struct slice text, struct json_span *spans, struct error *err)
{
    struct scanner scanner = {text.data, text.data + text.size, .is_verbatim = spans,
                              .spans = spans};
    if (scan_value(&scanner, 0)) {
        skip_space(&scanner);
        if (scanner.at == scanner.end)
            return 0;
        scanner.fault = "more text follows the value";
    }
    return error_text(err, -EINVAL, "%s (at byte %zu)", scanner.fault,
                      (size_t)(scanner.at - text.data) + 1);
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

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
    qsort(keys, count, sizeof *keys, compare_keys);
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
    if ((job->result = check_grammar(job->text, NULL, job->err)) < 0)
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
    job->result = check_grammar(job->text, job->spans, job->err);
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

#include "common/json_grammar.h"

#include "common/text.h"

/* cJSON reads no further into a number. */
#define LONGEST_NUMBER 63

/* Each scan_ function leaves `at` on the fault. */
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

int json_check_grammar(struct slice text, struct json_span *spans, struct error *err)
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

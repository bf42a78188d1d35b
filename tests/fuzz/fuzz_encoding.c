/* A sandbox's bytes as JSON text or base64, secrets masked in them, and the escapes that peers use.
 */
#include "fuzz.h"

#include "blob/format.h"
#include "common/base64.h"
#include "common/mask.h"
#include "common/text.h"
#include "ops/encoding.h"

#define SECRET "abcab"

static void encode(struct slice input, enum delivery delivery, enum encoder_form form,
                   struct buffer *out)
{
    struct encoder encoder = {form};
    while (input.size)
        encoder_append(&encoder, take_piece(&input, delivery), out);
    encoder_finish(&encoder, out);
}

static void as_text(struct slice input, enum delivery delivery, struct buffer *out)
{
    buffer_append_text(out, "\"");
    encode(input, delivery, ENCODE_TEXT, out);
    buffer_append_text(out, "\"");

    cleanup_arena struct arena arena = {0};
    struct error err;
    cJSON *json;
    assert(json_find_spans(buffer_slice(out), (struct json_span[]){{0}}, &err) == 0);
    if (memchr(input.data, '\0', input.size))
        return;
    assert(json_parse(&arena, buffer_slice(out), &json, &err) == 0);
    assert(slices_equal(slice_of(json->valuestring), input) == utf8_is_valid(input));
}

static void as_base64_text(struct slice input, enum delivery delivery, struct buffer *out)
{
    cleanup_buffer struct buffer back = {0};
    encode(input, delivery, ENCODE_BASE64, out);
    assert(base64_decode(&back, buffer_text(out)) && slices_equal(buffer_slice(&back), input));
}

static void as_masked(struct slice input, enum delivery delivery, struct buffer *out)
{
    struct mask mask = {0};
    mask_add(&mask, slice_of(SECRET));
    mask_add(&mask, slice_of("bb"));
    for (struct slice rest = input; rest.size;)
        mask_feed(&mask, take_piece(&rest, delivery), out);
    mask_release(&mask, out);
    mask_clear(&mask);
    assert(out->size == input.size);
    for (size_t i = 0; i + strlen(SECRET) <= input.size; i++)
        if (memcmp(input.data + i, SECRET, strlen(SECRET)) == 0)
            assert(memcmp(out->data + i, "*****", strlen(SECRET)) == 0);
}

static void decode(struct slice input)
{
    cleanup_arena struct arena arena = {0};
    cleanup_buffer struct buffer bytes = {0};
    cleanup_buffer struct buffer again = {0};
    if (base64url_decode(&bytes, input)) {
        base64url_append(&again, buffer_slice(&bytes));
        assert(slices_equal(buffer_slice(&again), input));
    }
    char *text = arena_copy(&arena, input);
    buffer_clear(&bytes);
    if (base64_decode(&bytes, text))
        assert(bytes.size <= input.size / 4 * 3);

    assert(strlen(xml_text(&arena, input, "Code") ?: "") <= input.size);
    char *decoded = arena_strdup(&arena, text);
    if (text_percent_decode(decoded, false))
        assert(streq(decoded, text) == !strchr(text, '%'));
    utf8_mend(text);
    assert(utf8_is_valid(slice_of(text)));
}

void fuzz_one(struct slice input)
{
    compare_deliveries(input, as_text);
    compare_deliveries(input, as_base64_text);
    compare_deliveries(input, as_masked);
    decode(input);
}

#include "common/base64.h"

#include <openssl/evp.h>

#include "common/task.h"

void base64_append(struct buffer *out, struct slice bytes)
{
    unsigned char *to = (unsigned char *)buffer_reserve(out, (bytes.size + 2) / 3 * 4 + 1);
    out->size += EVP_EncodeBlock(to, (const unsigned char *)bytes.data, (int)bytes.size);
}

bool base64_decode(struct buffer *out, const char *text)
{
    /* OpenSSL takes a hyphen for the end of a PEM block and would drop the rest. */
    if (strchr(text, '-'))
        return false;

    size_t size = strlen(text);
    unsigned char *to = (unsigned char *)buffer_reserve(out, size / 4 * 3 + 3);
    /* The decoder for blocks is four times as fast, but knows nothing of spaces and padding. */
    size_t plain = strcspn(text, "= \t\r\n") / 4 * 4;
    int head = plain ? EVP_DecodeBlock(to, (const unsigned char *)text, (int)plain) : 0;
    if (head < 0)
        return false;

    int body = 0;
    int tail = 0;
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    EVP_DecodeInit(context);
    bool is_valid = EVP_DecodeUpdate(context, to + head, &body, (const unsigned char *)text + plain,
                                     (int)(size - plain)) >= 0 &&
                    EVP_DecodeFinal(context, to + head + body, &tail) == 1;
    EVP_ENCODE_CTX_free(context);
    if (is_valid)
        out->size += head + body + tail;
    return is_valid;
}

struct decode_job {
    struct buffer *out;
    const char *text;
    bool is_valid;
};

static void decode(void *argument)
{
    struct decode_job *job = argument;
    job->is_valid = base64_decode(job->out, job->text);
}

bool base64_decode_large(struct buffer *out, const char *text)
{
    struct decode_job job = {out, text};
    task_offload_if(strlen(text) > TASK_LARGE_BYTES, decode, &job);
    return job.is_valid;
}

static const char url_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

void base64url_append(struct buffer *out, struct slice bytes)
{
    unsigned bits = 0;
    int count = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        bits = bits << 8 | (uint8_t)bytes.data[i];
        for (count += 8; count >= 6; count -= 6)
            buffer_append(out, &url_digits[bits >> (count - 6) & 63], 1);
    }
    if (count)
        buffer_append(out, &url_digits[bits << (6 - count) & 63], 1);
}

bool base64url_decode(struct buffer *out, struct slice text)
{
    char *to = buffer_reserve(out, text.size + 1);
    size_t size = 0;
    unsigned bits = 0;
    int count = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(url_digits, text.data[i], sizeof url_digits - 1);
        if (!digit)
            return false;
        bits = bits << 6 | (unsigned)(digit - url_digits);
        if ((count += 6) >= 8) {
            count -= 8;
            to[size++] = (char)(bits >> count);
            bits &= (1U << count) - 1;
        }
    }
    if (count == 6 || bits != 0)
        return false;
    out->size += size;
    return true;
}

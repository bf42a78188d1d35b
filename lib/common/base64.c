#include "common/base64.h"

#include <openssl/evp.h>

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
    int body = 0;
    int tail = 0;
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    EVP_DecodeInit(context);
    bool is_valid =
        EVP_DecodeUpdate(context, to, &body, (const unsigned char *)text, (int)size) >= 0 &&
        EVP_DecodeFinal(context, to + body, &tail) == 1;
    EVP_ENCODE_CTX_free(context);
    if (is_valid)
        out->size += body + tail;
    return is_valid;
}

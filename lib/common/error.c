#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

const struct error_kind ERROR_VALIDATION = {400, "VALIDATION_ERROR"};
const struct error_kind ERROR_MALFORMED_REQUEST = {400, "MALFORMED_REQUEST"};
const struct error_kind ERROR_UNAUTHORIZED = {401, "UNAUTHORIZED"};
const struct error_kind ERROR_ROUTE_NOT_FOUND = {404, "ROUTE_NOT_FOUND"};
const struct error_kind ERROR_METHOD_NOT_ALLOWED = {405, "METHOD_NOT_ALLOWED"};
const struct error_kind ERROR_REQUEST_TIMEOUT = {408, "REQUEST_TIMEOUT"};
const struct error_kind ERROR_PAYLOAD_TOO_LARGE = {413, "PAYLOAD_TOO_LARGE"};
const struct error_kind ERROR_HEADERS_TOO_LARGE = {431, "HEADERS_TOO_LARGE"};
const struct error_kind ERROR_INTERNAL = {500, "INTERNAL_ERROR"};
const struct error_kind ERROR_UNAVAILABLE = {503, "SERVICE_UNAVAILABLE"};

/* Formats aside first, because an argument may be the error's own message. */
__attribute__((format(printf, 2, 0))) static void set_message(struct error *err, const char *format,
                                                              va_list arguments, const char *cause)
{
    char message[sizeof err->message];
    int size = vsnprintf(message, sizeof message, format, arguments);
    if (cause && size >= 0 && (size_t)size + 3 < sizeof message) {
        memcpy(message + size, ": ", 2);
        copy_string(message + size + 2, sizeof message - size - 2, cause);
    }
    copy_string(err->message, sizeof err->message, message);
}

void error_describe(struct error *err, const struct error_kind *kind, int cause, const char *format,
                    ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(err, format, arguments, cause ? strerror(-cause) : NULL);
    va_end(arguments);
    err->kind = kind;
    err->retry_after_seconds = kind && (kind->status == 429 || kind->status == 503);
    err->details[0] = '\0';
}

void error_add_context(struct error *err, const char *format, ...)
{
    if (err->kind)
        return;
    va_list arguments;
    va_start(arguments, format);
    set_message(err, format, arguments, err->message);
    va_end(arguments);
}

void error_details(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(err->details, sizeof err->details, format, arguments);
    va_end(arguments);
    assert(size > 0 && (size_t)size < sizeof err->details);
}

void error_name_field(struct error *err, const char *field)
{
    error_details(err, "{\"field\":\"%s\"}", field);
}

#include "protocol/errors.h"

#include "common/json.h"

#define DEFINE_ERROR(name, status) const struct error_kind ERROR_##name = {status, #name};
PRODUCT_ERRORS(DEFINE_ERROR)

int error_from_json(const cJSON *error, struct error *err)
{
#define LIST_ERROR(name, status) &ERROR_##name,
    static const struct error_kind *const kinds[] = {&ERROR_VALIDATION, &ERROR_UNAVAILABLE,
                                                     PRODUCT_ERRORS(LIST_ERROR)};
    const char *code = json_get_text(error, "code", "no code");
    const char *message = json_get_text(error, "message", "no message");
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (streq(kinds[i]->code, code))
            return error_api(err, *kinds[i], "%s", message);
    return error_text(err, -EIO, "%.60s: %s", code, message);
}

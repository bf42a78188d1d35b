#include "protocol/errors.h"

#define DEFINE_ERROR(name, status) const struct error_kind ERROR_##name = {status, #name};
PRODUCT_ERRORS(DEFINE_ERROR)

const struct error_kind *error_kind_by_code(const char *code)
{
#define LIST_ERROR(name, status) &ERROR_##name,
    static const struct error_kind *const kinds[] = {&ERROR_VALIDATION, &ERROR_UNAVAILABLE,
                                                     PRODUCT_ERRORS(LIST_ERROR)};
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        if (streq(kinds[i]->code, code))
            return kinds[i];
    return NULL;
}

#include "ops/environment.h"

#include <inttypes.h>

int environment_check(const cJSON *env, struct error *err)
{
    const cJSON *variable;
    cJSON_ArrayForEach(variable, env) {
        if (strlen(variable->string) + 1 + strlen(variable->valuestring) > LONGEST_ARGUMENT) {
            int r = error_api(err, ERROR_VALIDATION,
                              "env.%.60s is over Linux's limit of %" PRId64
                              " bytes; write it to a file instead",
                              variable->string, LONGEST_ARGUMENT);
            error_details(err, "{\"field\":\"env\"}");
            return r;
        }
    }
    return 0;
}

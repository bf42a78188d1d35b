#include "ops/environment.h"

#include <inttypes.h>

int environment_check(const cJSON *env, struct error *err)
{
    const cJSON *variable;
    cJSON_ArrayForEach(variable, env) {
        if (strlen(variable->string) + 1 + strlen(variable->valuestring) > LONGEST_ARGUMENT)
            return error_field(err, "env",
                               "env.%.60s is over Linux's limit of %" PRId64
                               " bytes; write it to a file instead",
                               variable->string, LONGEST_ARGUMENT);
    }
    return 0;
}

/* The list of results that `doctor` and `grade` print. */
#pragma once

#include "common/json.h"

enum verdict {
    VERDICT_PASS,
    VERDICT_WARN,
    VERDICT_FAIL,
    VERDICT_UNKNOWN
};

/* Appends {check, result, detail} to the array, and gives it. */
cJSON *finding_add(cJSON *findings, const char *check, enum verdict verdict, const char *format,
                   ...) PRINTF(4);
/* A line for each, with any `fix` below it. */
void findings_print(const cJSON *findings);
bool findings_have(const cJSON *findings, enum verdict verdict);

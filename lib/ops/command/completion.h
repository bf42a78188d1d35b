/* The `command.complete` event. Neither call suspends. */
#pragma once

#include "ops/operation.h"

void completion_record(const struct call *call, const char *execution_id, const cJSON *exit_record);

/* For a command that its caller may not see to the end: waits for that in the background. */
void completion_watch(const struct call *call, const char *execution_id);

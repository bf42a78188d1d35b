/* The `command.complete` event. Neither call suspends. */
#pragma once

#include "ops/operation.h"

void completion_record(const struct call *call, const char *execution_id, const cJSON *exit_record);

/* For a command whose caller left: waits for its end in the background, to record it all the same.
 */
void completion_watch(const struct call *call, const char *execution_id);

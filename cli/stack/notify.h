/* For a systemd unit of Type=notify. */
#pragma once

#include "common/base.h"

bool notify_is_service(void);
/* Does nothing outside such a unit. */
void notify_ready(void);

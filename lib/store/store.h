/*
 * Postgres, which is the truth, and Redis, which is speed. Calls into lib/store suspend unless they
 * say otherwise, ignore cancellation, and fail like postgres_query(). Times are Unix milliseconds.
 */
#pragma once

#include "common/clock.h"
#include "common/config.h"
#include "common/json.h"
#include "common/log.h"

extern const struct setting store_settings[];

MUST_CHECK int store_configure(struct error *err);
/* Connects, and migrates the schema. If `is_patient`, waits for Postgres, until cancelled. */
MUST_CHECK int store_start(bool is_patient, struct error *err);
/* Repeats a step of a service's start for as long as Postgres is down, until cancelled. */
MUST_CHECK int store_outwait(int (*step)(struct error *), struct error *err);

/* Warns of a failure of background work. That Postgres is down, the driver has already said. */
#define store_log_failure(r, err, message, ...)                                                    \
    ((r) < 0 && (err)->kind != &ERROR_UNAVAILABLE                                                  \
         ? log_warn(message, ##__VA_ARGS__, LOG_ERROR(err))                                        \
         : (void)0)

/* Before a short-lived process exits: waits for the events and notices that it has queued. */
void store_flush(deadline_t deadline);

/* Adds both stores' state. False if Postgres is down. Does not suspend. */
bool store_describe_health(cJSON *health);

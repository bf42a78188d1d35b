/*
 * Postgres, which is the truth, and Redis, which is speed. Calls into lib/store suspend unless they
 * say otherwise, ignore cancellation, and fail like postgres_query(). Times are Unix milliseconds.
 */
#pragma once

#include "common/clock.h"
#include "common/config.h"
#include "common/json.h"

extern const struct setting store_settings[];

MUST_CHECK int store_configure(struct error *err);
/* Connects, and migrates the schema. If `is_patient`, waits for Postgres, until cancelled. */
MUST_CHECK int store_start(bool is_patient, struct error *err);
/* Repeats a step of a service's start for as long as Postgres is down, until cancelled. */
MUST_CHECK int store_outwait(int (*step)(struct error *), struct error *err);

/* Before a short-lived process exits: waits for the events and notices that it has queued. */
void store_flush(deadline_t deadline);

/* Adds both stores' state. False if Postgres is down. Does not suspend. */
bool store_describe_health(cJSON *health);

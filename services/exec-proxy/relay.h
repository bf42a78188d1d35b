/*
 * Joins one HTTP exchange to one channel of an agent's link, in both directions and with
 * back-pressure. It reads no message, so a new kind of call needs no change here.
 */
#pragma once

#include "common/http.h"

void relay_call(struct http_exchange *exchange);

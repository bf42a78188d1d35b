/* Translates between HTTP and operations. */
#pragma once

#include "common/http.h"

void rest_handle(struct http_exchange *exchange);

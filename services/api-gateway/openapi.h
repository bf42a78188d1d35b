#pragma once

#include "common/http.h"

/* Answers GET /openapi.json. False for any other request. */
bool openapi_answer(struct http_exchange *exchange);

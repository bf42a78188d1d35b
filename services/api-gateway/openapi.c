#include "openapi.h"

#include "common/embed.h"

EMBED_FILE(openapi_document, "api/openapi.json");

bool openapi_answer(struct http_exchange *exchange)
{
    if (!http_is_get(exchange, "/openapi.json"))
        return false;
    exchange->route = "GET /openapi.json";
    exchange->status = 200;
    http_send(exchange, "application/json", slice_of(openapi_document));
    return true;
}

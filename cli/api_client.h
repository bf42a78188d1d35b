/* The public API, as commands call it. Paths are below /api/v1. Calls suspend. */
#pragma once

#include "common/http_client.h"
#include "deployment.h"

/* For a command that asks whether the server answers at all. */
#define DIAGNOSIS_PATIENCE_MS 15000

struct api_client {
    struct arena *arena;
    struct http_client *http;
    const char *url;
    const char *authorization;
    int64_t patience_ms; /* for the start of a reply */
};

/* A client of what deployment_find() gives. It and its replies live in `arena`. */
MUST_CHECK int api_client_open(struct arena *arena, const char *dir, struct api_client *ret,
                               struct error *err);
MUST_CHECK int api_client_open_at(struct arena *arena, const struct deployment *deployment,
                                  struct api_client *ret, struct error *err);

/*
 * `body` and `ret` may be NULL. A refusal carries the server's message, and is -EINVAL for a bad
 * field, -EACCES, -ENOENT, -EEXIST for a conflict, -EAGAIN, -ENOTSUP for a feature that is off, or
 * else -EREMOTEIO.
 */
MUST_CHECK int api_call(struct api_client *client, const char *method, const char *path,
                        const cJSON *body, cJSON **ret, struct error *err);
/* Whether a call that failed like this might succeed a little later. */
bool api_may_retry(int error);

/* A call's three steps, for bodies that are not JSON. Send the request after the first. */
MUST_CHECK int api_begin(struct api_client *client, const char *method, const char *path,
                         struct http_exchange **ret, struct error *err);
MUST_CHECK int api_await(struct api_client *client, struct http_exchange *exchange,
                         struct error *err);
MUST_CHECK int api_read_reply(struct api_client *client, struct http_exchange *exchange,
                              cJSON **ret, struct error *err);

/* The gateway's /health, even if it is degraded. Sends no key. */
MUST_CHECK int api_health(struct api_client *client, cJSON **ret, struct error *err);

/* Gives 0 for more, API_STREAM_DONE or an error. `event` lasts until it returns. May suspend. */
typedef int api_event_handler(const cJSON *event, void *context, struct error *err);
#define API_STREAM_DONE 1

struct api_events {
    api_event_handler *handler;
    void *context;
    bool resumes; /* after a broken connection, from the last event */

    char execution_id[64]; /* once the stream is open, if it is a command's */
    char last_id[64];
    char next_id[64];
    int resumes_left;
};

/* Hands over server-sent events until the handler is done. A stream that ends first has failed. */
MUST_CHECK int api_stream(struct api_client *client, const char *method, const char *path,
                          const cJSON *body, struct api_events *events, struct error *err);
/* Its two halves. The second takes over the exchange. */
MUST_CHECK int api_stream_open(struct api_client *client, const char *method, const char *path,
                               const cJSON *body, struct api_events *events,
                               struct http_exchange **ret, struct error *err);
MUST_CHECK int api_stream_read(struct api_client *client, const char *method, const char *path,
                               const cJSON *body, struct api_events *events,
                               struct http_exchange *opened, struct error *err);

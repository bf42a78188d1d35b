/*
 * One HTTP(S) exchange with a server of others: libcurl's multi interface, on our loop.
 * Connections are kept for reuse. Redirects are not followed, and the environment's proxy variables
 * are not read. It connects wherever the URL says, so a tenant's URL needs a checked `address`.
 */
#pragma once

#include <curl/curl.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/task.h"

/* PEM, given in one of two ways or not at all. */
struct fetch_pem {
    const char *path;
    const char *text;
};

/* Zeroed: no proxy, and the system's authorities. */
struct fetch_route {
    const char *proxy;
    const char *address;        /* "192.0.2.1:443", to connect to whatever the URL's host is */
    int64_t connect_timeout_ms; /* 0: the caller's deadline alone */
    struct fetch_pem authority; /* replaces the system's */
    bool skips_verification;
    struct fetch_pem certificate;
    struct fetch_pem key;
};

struct fetch_request {
    const char *method;
    const char *url;
    const char *const *headers; /* lines such as "Accept: text/plain", then NULL; or NULL */
    struct slice body;          /* must outlive the fetch; without data, there is none */
    int64_t streamed_size;      /* in place of `body`: so many bytes follow through fetch_send() */
    int64_t most_unread_bytes;  /* more in `received` breaks the exchange off; 0: 1 MiB */
    struct fetch_route route;
};

/* Zeroed, it is ready. It must not move once started. */
struct fetch {
    struct buffer received; /* the caller may consume it as it comes */
    bool is_over;

    CURL *easy;
    struct curl_slist *headers;
    struct curl_slist *connect_to;
    int64_t most_unread_bytes;
    struct slice unsent;
    CURLcode result;
    char failure[CURL_ERROR_SIZE];
    struct waiters owner;
};

/* Copies all of the request but its body. */
void fetch_start(struct fetch *fetch, const struct fetch_request *request);

/*
 * These suspend. They fail with -ETIMEDOUT, -ECANCELED, or -ECONNRESET if there was no connection
 * or it broke off. No status is a failure.
 */

/* Until the head or more of the body has come. */
MUST_CHECK int fetch_wait(struct fetch *fetch, deadline_t deadline, struct error *err);
/* Until all of the body is in `received`. */
MUST_CHECK int fetch_finish(struct fetch *fetch, deadline_t deadline, struct error *err);
/* Until the next piece of a streamed body is taken, or the server has answered without it. */
MUST_CHECK int fetch_send(struct fetch *fetch, struct slice bytes, deadline_t deadline,
                          struct error *err);

/* All are 0 until the response's head has come. */
int fetch_status(const struct fetch *fetch);
int64_t fetch_retry_after_ms(const struct fetch *fetch);
/* Valid until the next call on this fetch. */
const char *fetch_header(const struct fetch *fetch, const char *name);

/* Breaks it off if need be. */
void fetch_done(struct fetch *fetch);
#define cleanup_fetch CLEANUP(fetch_done)

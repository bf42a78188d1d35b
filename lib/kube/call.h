/* What single calls, lists and watches share. For lib/kube alone. */
#pragma once

#include "kube/client.h"
#include "kube/transfer.h"

/* Starts `transfer`, again after each 429, and returns once a successful response has begun. */
MUST_CHECK int kube_call_begin(struct fetch *transfer, struct transfer_request request,
                               deadline_t deadline, struct error *err);

/* Turns a transfer's failure into KUBE_DOWN, and tells the breaker. */
MUST_CHECK int kube_call_broke(int r, struct error *err);

/* The failure that a Status object with this HTTP `code` stands for. */
MUST_CHECK int kube_call_refusal(int code, const cJSON *status, struct error *err);

MUST_CHECK int kube_call_parse(struct arena *arena, struct slice text, cJSON **ret,
                               struct error *err);

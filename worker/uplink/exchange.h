/* One request to the leader and its answer, before the worker's session or after it. */
#pragma once

#include "proto/link.h"

struct exchange {
    const struct strings *endpoints;
    const char *coordinator_key;
    const struct link_keys *keys;
    int64_t patience_ms;
};

/* Repeats the request at every address, and waits for `enrolled` or `reject`. A new request to stop
 * ends the wait. The caller frees the answer either way. */
MUST_CHECK int exchange_run(const struct exchange *exchange, const struct message *request,
                            struct message *answer, struct loop *loop, struct error *err);

/* Opens a result, and holds it against the order that it answers. */
#pragma once

#include "common/rerun/envelope.h"
#include "common/rerun/rerun.h"

struct signed_rerun {
    struct buffer packed; /* Its envelope; see packed_envelope.h. */
    struct rerun rerun;
};

/* Empty when zeroed. */
struct result {
    struct public_key signer;
    LIST(struct signed_rerun) reruns;
};

/* Succeeds only when the key signed exactly one complete rerun for each of the order's records.
 * Its `fleet` is checked if the order has its salt. The caller frees the result either way. */
MUST_CHECK int result_open(const char *bytes, size_t size, const struct order *order,
                           const struct public_key *key, struct result *result, struct error *err);

/* Its two halves. The first takes nearly all the time, and needs no order. */
MUST_CHECK int result_unseal(const char *bytes, size_t size, const struct public_key *key,
                             struct result *result, struct error *err);
MUST_CHECK int result_check(const struct result *result, const struct order *order,
                            struct error *err);

/* What a rerun cost its device, by its worker's word, for an attempt that no leader has timed.
 * Where it signs no phases, as those of the first release, its samples stand for them. */
int64_t result_device_ms(const struct rerun *rerun);

void result_free(struct result *result);
void result_destroy(void *result); /* Frees an allocated one. Accepts NULL. */

/* An order's nonce is half random, and half a seal on all that the order asks for. By that a leader
 * knows an order of its own fleet again, when a restored database has forgotten it. */
#pragma once

#include "coordinator/evidence/result.h"

/* Whom the order was given to. */
struct order_holder {
    const struct public_key *key;
    const struct digest *host;
    const struct digest *device;
};

/* Replaces the second half of the order's nonce. Only coordinators know the secret. */
void order_nonce_seal(struct order *order, const struct order_holder *holder,
                      const struct digest *secret);

/* Whether the result answers all of an order that its signer was given as this attempt. */
bool order_nonce_holds(const struct result *result, int64_t attempt, const struct digest *secret);

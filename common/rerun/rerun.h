/* A rerun: one record's outcome in one attempt, written as an in-toto statement. */
#pragma once

#include "common/profile/timings.h"
#include "common/rerun/envelope.h"
#include "common/rerun/health.h"
#include "common/rerun/messages.h"
#include "common/rerun/order.h"
#include "common/rerun/phases.h"
#include "common/rerun/slot.h"

enum {
    RESULT_BYTES_MAX = 16 << 20
};

/* What the trials found for one record. */
struct outcome {
    enum run_status status;
    char *detail;           /* What it was refused, and why it did not pass; or NULL. */
    struct timings timings; /* Empty unless it passed. */
    double error_max;       /* Of a check that failed on finite numbers; else 0. */
    bool refused;           /* Landlock refused its code something, so it may have run otherwise. */
};

struct rerun {
    struct digest record;
    int64_t attempt;
    struct nonce nonce;
    struct digest problem;
    struct digest solution;
    struct digest profile;
    enum binding binding;
    struct digest fleet; /* Of the salt alone. Only under one salt do two hashes mean two hosts. */
    struct digest host;
    struct digest boot; /* Of the host's kernel, or empty. */
    struct digest device;
    struct slot_info slot;
    struct health health;
    struct label finished_at;
    struct outcome outcome;
    struct phases phases; /* Its share of the attempt's. */

    /* Only when decoded. */
    json_t *statement;   /* For the slot's view. It may lack the samples. */
    bool lacks_messages; /* It signs the digests of texts that did not come with it. */
};

/* Appends the rerun's envelope as one line of JSON, without a newline. */
void rerun_seal(const struct rerun *rerun, const struct signing_key *key, struct buffer *envelope);

/* Decodes the very bytes that the key signed, and holds the messages beside them against their
 * digests. It checks the statement's form, not its truth. The caller frees the rerun either way. */
MUST_CHECK int rerun_open(const void *envelope, size_t size, const struct public_key *key,
                          struct rerun *rerun, struct error *err);

/* What that does with an envelope once it has opened it. */
MUST_CHECK int rerun_read_payload(const struct payload *payload, struct rerun *rerun,
                                  struct error *err);

/* The halves of sealing and opening that need no key. The first leaves the free text in the
 * statement, for messages_conceal(). The second takes a statement as it was signed, so without its
 * messages. */
json_t *rerun_encode(const struct rerun *rerun);
MUST_CHECK int rerun_decode(const void *statement, size_t size, struct rerun *rerun,
                            struct error *err);

/* Gives a rerun that was decoded without its messages their texts, if they are the signed ones. */
MUST_CHECK int rerun_read_messages(struct rerun *rerun, json_t *messages, struct error *err);
void rerun_free(struct rerun *rerun);
void outcome_free(struct outcome *outcome);

/* What a job will cost: by a bounded sample of past reruns, and where those say nothing by
 * assumption. */
#pragma once

#include "coordinator/campaign/assumed.h"
#include "coordinator/catalog/memo.h"
#include "coordinator/evidence/level.h"
#include "coordinator/store/store.h"

enum {
    COST_ATTEMPTS_MAX = 2000,
    COST_RECORDS_MAX = 1000
};

enum basis {
    BASIS_PACKAGE, /* The same package, profile and product. */
    BASIS_LIKE,    /* The same problem, profile and product. */
    BASIS_NONE,
    BASIS_COUNT
};

extern const char *const basis_names[];

struct cost_subject {
    int64_t package;
    const char *problem; /* These two are digests. */
    const char *profile;
    const char *product;
    enum level target;
    bool confirmed; /* It has one match, and waits for the independent one. */
    double cases;
    const struct assumed_sum *assumed; /* Or NULL. */
};

struct cost {
    enum basis basis;
    bool is_known;
    struct phases phases; /* These three are of one attempt. */
    double low_seconds, high_seconds;
    double attempts; /* Expected, with follow-ups. */
};

/* Reads the fleet's newest attempts, and the last of each record in the list of digests. */
MUST_CHECK int cost_read_history(struct store *store, const struct strings *records,
                                 struct memo *history, struct error *err);

/* The history remembers what has been worked out. */
struct cost cost_of(struct memo *history, const struct cost_subject *subject);

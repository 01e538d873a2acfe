/* What reruns have cost so far, from a bounded sample of them. */
#pragma once

#include "coordinator/catalog/memo.h"
#include "coordinator/evidence/level.h"
#include "coordinator/store/store.h"

enum {
    COST_ATTEMPTS_MAX = 2000,
    COST_RECORDS_MAX = 1000
};

enum basis {
    BASIS_PACKAGE, /* The same package, profile and product. */
    BASIS_LIKE,    /* The same profile and product, or else the product alone. */
    BASIS_NONE,
    BASIS_COUNT
};

extern const char *const basis_names[];

struct cost_subject {
    int64_t package;
    const char *profile; /* Its digest. */
    const char *product;
    enum level target;
    bool confirmed; /* It has one match, and waits for the independent one. */
};

struct cost {
    enum basis basis;
    double case_seconds; /* Of device time, for all the trials of one case in one attempt. */
    double attempts;     /* Expected, with follow-ups. */
};

/* Reads the fleet's newest attempts, and the last of each record in the list of digests. */
MUST_CHECK int cost_read_history(struct store *store, const struct strings *records,
                                 struct memo *history, struct error *err);

/* The history remembers what has been worked out. */
struct cost cost_of(struct memo *history, const struct cost_subject *subject);

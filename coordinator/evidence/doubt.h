/* The two facts besides a lapse that decide whether a rerun counts: trust in its device, and
 * doubts. */
#pragma once

#include "common/base/digest.h"

/* All but the first are proven. No device ever goes back to it. */
enum trust {
    TRUST_UNPROVEN,
    TRUST_LONE,    /* Nothing could check it. */
    TRUST_EARLIER, /* It has reruns from before the second rules. */
    TRUST_AGREED,  /* With other devices. */
    TRUST_CLAIMS,  /* Of two that differed, it was nearer to the claims. */
};

enum doubt_kind {
    DOUBT_DEVICE,
    DOUBT_WORKER,
    DOUBT_PROBLEM
};

/* What the reruns behind a doubt show. */
enum doubt_cause {
    CAUSE_SLOWER,
    CAUSE_FASTER,
    CAUSE_INCORRECT,
    CAUSE_FAILED,
    CAUSE_COUNT
};

extern const char *const trust_names[];
extern const char *const doubt_kind_names[];
extern const char *const doubt_cause_names[];

struct doubt {
    enum doubt_kind kind;
    enum doubt_cause cause;
    struct digest key; /* The device, or the problem_key(). */
    int64_t worker;
    int64_t package; /* Unless it is 0, a problem is in doubt only with this one. */
    bool lifted;
    int64_t lifted_after; /* The last rerun before that. */
};

struct doubts {
    struct doubt *items;
    size_t count;
};

struct evidence;

/* Names a problem under one profile and product. SQL has a function of this name too. */
struct digest problem_key(const struct digest *problem, const struct digest *profile,
                          const char *product);

/* A doubt on a worker covers only its failures, and a lifted one nothing. */
bool doubt_covers(const struct doubt *doubt, const struct evidence *rerun);

/* Sets the rerun's `doubted` and `problem_doubted`. */
void doubts_mark(const struct doubts *doubts, struct evidence *rerun);

bool doubts_have_problem(const struct doubts *doubts, const struct digest *key, int64_t package);

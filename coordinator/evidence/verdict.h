/* What a rerun says about a claim. */
#pragma once

#include "common/rerun/rerun.h"

enum verdict {
    VERDICT_INCOMPARABLE,
    VERDICT_UNCLEAN,
    VERDICT_INCORRECT,
    VERDICT_FAILED,
    VERDICT_MATCH,
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_INCONCLUSIVE,
};

enum weight {
    WEIGHT_NOTHING,
    WEIGHT_CONFIRMING,
    WEIGHT_REFUTING,
    WEIGHT_VETO
};

extern const char *const verdict_names[];
extern const char *const weight_names[];

/* What an attempt asked for. */
struct verdict_request {
    const struct profile *profile;
    const struct need *need;
    struct digest host;
    struct digest device;
    double *cases_ns; /* Or NULL. Zeroed room, which an estimate fills with the cases' values. */
    double published_error; /* The record's largest absolute error, or 0. */
    bool first_health_rule; /* For auditing a verdict that was given under it. */
};

struct judgement {
    enum verdict verdict;
    char reason[1024];        /* Empty where the interval says it all. */
    struct estimate estimate; /* Zeroed when there are no comparable samples. */
};

enum weight verdict_weight(enum verdict verdict);
bool verdict_is_timed(enum verdict verdict); /* It comes from a clean measurement. */

/* The arithmetic alone: the interval against the band around the claim. */
enum verdict verdict_of_interval(const struct estimate *estimate, double claimed_ns, double band);

struct judgement verdict_judge(const struct rerun *rerun, const struct verdict_request *request,
                               double claimed_ns);

/* What a record's source did that its manifests do not state: how it drew inputs, how closely it
 * compared outputs, and how it ranked. */
#pragma once

#include "common/package/package.h"

/* A record of no known source has NULL for one. */
struct convention {
    enum problem_format format; /* Of its problems. */
    bool names_problems;  /* A problem in that format has the name of the record's operation. */
    double matched_ratio; /* The least share of elements that it wants within the tolerance. */
};

/* Whether the problem is in the form in which the source publishes its own. */
bool convention_publishes(const struct convention *source, const struct problem *problem);

/* Refuses a problem whose format would draw other inputs than the source did. */
MUST_CHECK int convention_check_inputs(const struct convention *source,
                                       const struct problem *problem, struct error *err);

/* Refuses a task whose `ranking_by` is not the profile's aggregate. */
MUST_CHECK int convention_check_ranking(const struct problem *task, const struct profile *profile,
                                        struct error *err);

/* The tolerance that needs no vouch where a record states none. */
struct tolerance convention_tolerance(const struct convention *source,
                                      const struct problem *problem);

/* What a record's source did that its manifests do not state: how it drew inputs, how closely it
 * compared outputs, and how it ranked. `source` is the format of the record's harness, or NULL. */
#pragma once

#include "common/package/package.h"

/* Refuses a problem whose format would draw other inputs than the source did. */
MUST_CHECK int convention_check_inputs(const struct problem *problem, const char *source,
                                       struct error *err);

/* Refuses a task whose `ranking_by` is not the profile's aggregate. */
MUST_CHECK int convention_check_ranking(const struct problem *task, const struct profile *profile,
                                        struct error *err);

/* The tolerance that needs no vouch where a record states none. */
struct tolerance convention_tolerance(const struct problem *problem, const char *source);

bool convention_is(const char *source, enum problem_format format);

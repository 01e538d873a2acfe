/* Whether an output is right, from what a device counted. */
#pragma once

#include "common/manifest/manifest.h"
#include "common/package/cases.h"
#include "worker/timing/compare.h"

/* What a device is to compare for an output. */
struct compare_task check_task(const struct operand *output, const struct tolerance *tolerance,
                               const void *found, const void *expected);

/* Whether the finite elements are near enough. */
bool check_is_within(const struct operand *output, const struct tolerance *tolerance,
                     const struct comparison *found);

/* RUN_PASSED, or with the reason in `why` RUN_INCORRECT_NUMERICAL, RUN_INVALID_REFERENCE or
 * RUN_POLICY_VIOLATION. */
enum run_status check_output(const struct operand *output, const struct tolerance *tolerance,
                             const struct comparison *found, struct error *why);

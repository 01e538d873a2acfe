#include "common/manifest/run_status.h"

#include <stddef.h>

const char *const run_status_names[] = {
    "passed",
    "incorrect_shape",
    "incorrect_dtype",
    "incorrect_numerical",
    "compile_error",
    "runtime_error",
    "timeout",
    "resource_exceeded",
    "invalid_reference",
    "policy_violation",
    "suspected_reward_hack",
    "incomplete_evidence",
    "revoked",
    NULL,
};

bool run_status_is_wrong_output(enum run_status status)
{
    return status == RUN_INCORRECT_SHAPE || status == RUN_INCORRECT_DTYPE ||
           status == RUN_INCORRECT_NUMERICAL;
}

/* KernelIndex's statuses of a run. */
#pragma once

#include <stdbool.h>

enum run_status {
    RUN_PASSED,
    RUN_INCORRECT_SHAPE,
    RUN_INCORRECT_DTYPE,
    RUN_INCORRECT_NUMERICAL,
    RUN_COMPILE_ERROR,
    RUN_RUNTIME_ERROR,
    RUN_TIMEOUT,
    RUN_RESOURCE_EXCEEDED,
    RUN_INVALID_REFERENCE,
    RUN_POLICY_VIOLATION,
    RUN_SUSPECTED_REWARD_HACK,
    RUN_INCOMPLETE_EVIDENCE,
    RUN_REVOKED,
};

extern const char *const run_status_names[];

bool run_status_is_wrong_output(enum run_status status);

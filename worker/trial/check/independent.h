/* The independent check of one case. Its process has never loaded the solution: it makes the inputs
 * of an exhibit from their seed, runs the reference, and compares. */
#pragma once

#include "worker/trial/measure.h"

/* Fails, and fills the result, as measure_case() does. */
MUST_CHECK int independent_check(const struct bench *bench, const struct problem_case *resolved,
                                 struct case_result *result, struct error *err);

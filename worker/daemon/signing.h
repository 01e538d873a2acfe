/* Turns a finished job into its result: a signed rerun for each record. */
#pragma once

#include "worker/daemon/worker.h"
#include "worker/runner/job_resources.h"
#include "worker/runner/runner.h"

/* The runner is done. Appends the envelopes, a line each, and to `vetoes` also those that
 * found wrong outputs. */
void signing_make_result(const struct worker *worker, const struct order *order,
                         const struct job_resources *resources, const struct runner *runner,
                         struct buffer *result, struct buffer *vetoes);

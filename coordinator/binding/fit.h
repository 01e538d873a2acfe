/* Whether a problem has the operation and the cases that a record was measured on. */
#pragma once

#include "common/package/package.h"
#include "common/rerun/order.h"

/* Holds the problem against the specs of an operation and of a workload (a case or a suite), and
 * adds the problem's case for each of the workload's. Of identical cases it names the first. The
 * caller frees the list either way. */
MUST_CHECK int fit_problem(const struct problem *problem, const json_t *operation,
                           const json_t *workload, const char *uuid_start, struct case_list *cases,
                           struct error *err);

/* The `uuid_start` for fit_problem(): the first digits of a case's uuid, with which
 * KernelIndex ends the name of a trace's run. Or NULL. */
const char *fit_uuid_in_name(const char *run_name);

/* What fit_problem() does for a task, which declares no operands: its benchmarks must be the
 * suite's cases. */
MUST_CHECK int fit_task(const struct problem *task, const json_t *workload, struct case_list *cases,
                        struct error *err);

/* Whether the object has this number under the name, which KernelIndex writes in lower case. */
bool fit_has_number(const json_t *object, const char *name, double number);

/* Whether the tolerance is within what the workload states, and else within `unless_stated`. */
bool fit_tolerance_is_within(const struct tolerance *own, const json_t *workload,
                             const struct tolerance *unless_stated);

/* Whether Reprise measured the workload on this very problem. */
bool fit_is_own_problem(const struct problem *problem, const json_t *workload);
bool fit_names_problem(const json_t *workload); /* This one or another. */

/* The loosest tolerance among the cases. */
struct tolerance fit_tolerance(const struct problem *problem, const struct case_list *cases);

/* One case of a trial: its checks, its warm-up and its samples. */
#pragma once

#include "common/package/package.h"
#include "worker/timing/device.h"
#include "worker/trial/integrity.h"
#include "worker/trial/trial_event.h"

/* What the cases of a trial share. */
struct bench {
    const struct problem *problem;
    const struct profile *profile;
    struct device *device;
    struct device *host; /* NULL unless a C reference checks a solution on a GPU. */
    struct front *front;
    struct event_writer *events;
    struct integrity integrity; /* From before any package code was loaded. */
    bool is_later;              /* Each case has passed an earlier trial. */
    const char
        *exhibits_folder; /* Where a trial leaves them, or the checker finds them; or NULL. */
};

/* Fails only when the machine is at fault; what the package did wrong is in the result. The caller
 * frees the result's samples either way. */
MUST_CHECK int measure_case(const struct bench *bench, const struct problem_case *resolved,
                            struct case_result *result, struct error *err);

/* For a case that has failed with this error: gives the result a status, unless a step has, and the
 * reason. Returns -1 when the machine is at fault. */
MUST_CHECK int measure_lay_blame(const struct bench *bench, struct case_result *result,
                                 const struct error *err);

/* A job's seconds by phase, from what its trials do and from assumed times for each step. None of
 * those has been measured on a GPU; docs/reference/cost.md lists them. */
#pragma once

#include "common/rerun/phases.h"
#include "coordinator/campaign/shapes.h"

enum outlook_kind {
    OUTLOOK_LOW,
    OUTLOOK_USUAL,
    OUTLOOK_HIGH,
    OUTLOOK_COUNT
};

struct phases unit_times_of_job(const struct profile *profile, const struct shapes *shapes,
                                enum outlook_kind outlook);

/* Times three fixed loads, bound by launches, by memory bandwidth and by arithmetic. */
#pragma once

#include "common/rerun/health.h"
#include "worker/timing/cuda/gpu.h"

enum {
    SENTINEL_VERSION = 1 /* Raised with any change to the loads, so that baselines start anew. */
};

MUST_CHECK int sentinel_measure(const struct gpu *gpu, struct sentinels *found, struct error *err);

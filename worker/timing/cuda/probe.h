/* What an open GPU is, and at which clocks it runs. */
#pragma once

#include "worker/timing/cuda/gpu.h"
#include "worker/timing/cuda/monitor.h"

/* Reads the health under a light load, and appends the GPU's description to the list. *sure is
 * false when the readings cannot tell whether its clocks are locked; its settings then do not say.
 */
MUST_CHECK int probe_gpu(struct gpu *gpu, const struct monitor *monitor, int ordinal,
                         json_t *devices, struct health *readings, bool *sure, struct error *err);

/* An NVIDIA GPU as a device, timed by CUPTI or by events. */
#pragma once

#include "worker/timing/device.h"

/* Opens the first visible GPU. */
struct device *cuda_open(const struct profile *profile, struct error *err);

/* Appends each chosen GPU that works to the list. Fails when there is none, or a named one fails.
 */
MUST_CHECK int cuda_probe(const struct probe_choice *choice, json_t *devices, struct error *err);

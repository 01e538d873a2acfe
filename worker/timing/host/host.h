/* The host as a device: its memory, one CPU thread and the monotonic clock. */
#pragma once

#include "worker/timing/backends.h"

struct device *host_open(void);

MUST_CHECK int host_probe(const struct probe_choice *choice, json_t *devices, struct error *err);

/* An NVIDIA GPU as a device, timed by CUPTI or by events. These make up cuda_backend. */
#pragma once

#include "worker/timing/backends.h"

MUST_CHECK int cuda_probe(const struct probe_choice *choice, json_t *devices, struct error *err);
json_t *cuda_calibrate(void);
MUST_CHECK int cuda_watch(const char *id, void (*report_take)(void *context, json_t *report),
                          void *context, struct error *err);

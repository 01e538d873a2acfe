/* Examining a GPU from a process that runs no package code. docs/reference/health.md has the
 * reports. */
#pragma once

#include "common/json/json_doc.h"

/* Measures the first visible GPU's clocks, health and sentinels, and returns the report. */
json_t *examine_calibrate(void);

/* Listens to the GPU of this id, without a context on it, until SIGTERM or a hardware fault.
 * Reports once when it has begun and once when it ends. Call it before any thread starts. */
MUST_CHECK int examine_watch(const char *id, void (*report_take)(void *context, json_t *report),
                             void *context, struct error *err);

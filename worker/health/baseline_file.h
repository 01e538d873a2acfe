/* A device's baselines on disk: a file for each state in which it has been calibrated. */
#pragma once

#include "common/rerun/slot.h"
#include "worker/health/baseline.h"

/* The file for the slot's device, driver, clocks and settings, and for this version of the
 * sentinels. The caller frees the path. */
char *baseline_file_path(const char *folder, const struct slot_info *slot, int64_t version);

/* A missing file is an empty baseline. */
MUST_CHECK int baseline_file_load(const char *path, struct baseline *baseline, struct error *err);
MUST_CHECK int baseline_file_save(const char *path, const struct baseline *baseline,
                                  struct error *err);

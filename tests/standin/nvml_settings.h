/* NVML's settings. Unlike the driver's they are read again at every call, since a GPU's health
 * changes while a process runs, and the last line for a key wins.
 *
 * `gpuN.KEY` holds for that GPU alone, and `trial.KEY` only in a process that has run a package's
 * kernel. `laterN.KEY` holds once the process has read the SM clock more than N times. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void nvml_count_reading(void);

int64_t nvml_setting(int gpu, const char *key, int64_t fallback);

/* How many lines the key has, and in *value that of line `wanted` among them, or else the last. */
size_t nvml_setting_lines(int gpu, const char *key, size_t wanted, int64_t *value);

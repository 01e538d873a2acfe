/* What the cgroups above us allow, as in a container: the machine's own memory and cores say
 * nothing of it. */
#pragma once

#include <stdint.h>

/* Each is INT64_MAX where there is no limit. */
struct allotment {
    int64_t memory_bytes;
    int64_t processes;
    int64_t cpus; /* How many threads can run all the time, and at least 1. */
};

/* Of either version, from /proc and /sys under `root`, which is "" for the machine's own. */
struct allotment allotment_read(const char *root);

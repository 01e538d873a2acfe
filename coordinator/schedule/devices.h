/* What the leader knows of each device that has joined, or has ever had a job. */
#pragma once

#include <uthash.h>

#include "coordinator/evidence/doubt.h"

struct device_state {
    struct digest hash;
    char *name;
    enum trust trust;
    int64_t first_attempt; /* 0 until it has had a job, and with that its row. */
    bool measured;         /* It has a clean measurement. */
    bool doubted;

    /* These only guide choices, and are not stored. */
    int results;
    int comparisons;
    struct digest peers[2]; /* The last that were given a repeat of its work, the latest first. */
    int64_t probe_after_ms;
    UT_hash_handle hh;
};

/* Finds the device, or adds one that is unproven. It stays in its place until the table is cleared.
 */
struct device_state *devices_enrol(struct device_state **table, const struct digest *hash,
                                   const char *name);
struct device_state *devices_find(struct device_state *table, const struct digest *hash);
void devices_clear(struct device_state **table);

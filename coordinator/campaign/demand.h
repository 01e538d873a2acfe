/* What a selection asks of the fleet, and what the fleet lacks; see docs/reference/binding.md. */
#pragma once

#include "coordinator/campaign/campaign.h"
#include "coordinator/campaign/waiting.h"

/* What records are grouped by. Only runnable ones are grouped by their whole need. */
enum demand_part {
    DEMAND_NEED,
    DEMAND_ENVIRONMENT,
    DEMAND_CLOCKS,
    DEMAND_INPUTS,
    DEMAND_PART_COUNT
};

struct demanded_file {
    const char *path;
    struct digest digest;
    int64_t bytes;
    bool in_fleet;
};

struct demand_group {
    const struct plan *example;
    int64_t records, runnable;
    const char *lacks; /* NULL when a slot has the part. */

    /* Only for the inputs. */
    LIST(struct demanded_file) files;
    int64_t bytes;
};

/* A package with any of the ties of ties.h. */
struct tied_package {
    const struct plan *example;
    int64_t records;
};

/* Empty when zeroed. */
struct demand {
    int64_t records, runnable;
    int64_t blocked[BLOCK_COUNT], levels[LEVEL_REPLICATED + 1];
    LIST(struct demand_group *) groups[DEMAND_PART_COUNT]; /* Those with the most records first. */
    LIST(struct tied_package *) tied; /* In the order of their first records. */
    struct memo by_key;
    struct arena arena;
};

/* The demand borrows the plans. */
void demand_count(struct demand *demand, const struct plans *plans,
                  const struct online_slots *slots);
void demand_free(struct demand *demand);

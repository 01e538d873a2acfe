/* What a campaign does next about a record. */
#pragma once

#include "coordinator/evidence/level.h"

enum {
    CAMPAIGN_RERUNS_MAX = 4,
    EXCLUDED_MAX = 6,
};

/* All but the last end a campaign's work on the record. */
enum next_step {
    STEP_TARGET,
    STEP_VETOED,
    STEP_REFUTED,
    STEP_FAILED,
    STEP_EXHAUSTED,
    STEP_DOUBTED,
    STEP_UNPROVEN,
    STEP_OTHER_SOFTWARE,
    STEP_SANDBOX_REFUSAL,
    STEP_RERUN,
};

extern const char *const next_step_names[];

/* Where a rerun may not run. Empty when zeroed; what does not fit is left out. */
struct exclusion {
    int64_t workers[EXCLUDED_MAX];
    struct digest devices[EXCLUDED_MAX];
};

/* The members after the step are for STEP_RERUN. */
struct next {
    enum next_step step;
    struct witness unlike; /* From which it must differ to replicate, or nobody. */
    struct exclusion exclusion;
    bool repeats;              /* It checks what an earlier rerun found, and so goes first. */
    bool right_software;       /* It is of use only under the record's library versions. */
    bool shuns_landlock;       /* That has refused the code something, and bad news followed. */
    struct digest unproven;    /* The device whose proof might make it needless, or empty. */
    struct digest environment; /* The outlook's. */
};

/* The campaign, and the fleet as far as it bears on the step. */
struct outlook {
    int64_t campaign;
    enum level target;
    bool problem_doubted;
    /* Whether the fleet has a slot for such a rerun, busy or not. NULL for a fleet that has none.
     */
    bool (*has_slot)(const void *context, const struct next *next);
    const void *context;
    bool paired;               /* After a record's rounds, a device is asked only once. */
    struct digest environment; /* The key of the only one that is worth a rerun, or empty. */
};

struct next next_step_of(const struct history *history, const struct outlook *outlook);

/* Whether the rerun may go to a worker's slot, if that fits the need and differs from `unlike`. */
bool next_allows_slot(const struct next *next, int64_t worker, const struct digest *device,
                      const struct need *need, const struct slot_info *slot);

/* A has_slot for a fleet that always has one more device. */
bool outlook_any_slot(const void *context, const struct next *next);

void exclusion_add_worker(struct exclusion *exclusion, int64_t worker);
void exclusion_add_device(struct exclusion *exclusion, const struct digest *device);
bool exclusion_has(const struct exclusion *exclusion, int64_t worker, const struct digest *device);
bool exclusion_is_empty(const struct exclusion *exclusion);

/* A standing campaign: made by its first sync, and given more work by each later one. */
#pragma once

#include "coordinator/campaign/campaign.h"

/* What is NO_INTEGER stays as the campaign has it, and so does a NULL target. */
struct top_up_request {
    const char *name;
    const char *target;
    int64_t priority;
    int64_t weekly_ms; /* 0 for no budget. */
    const char *actor;
};

/* Of records. */
struct top_up_counts {
    int64_t queued;       /* That had no rerun. */
    int64_t queued_again; /* That had. */
    int64_t given_up;     /* Short of the target, and not worth another rerun as things are. */
    int64_t elsewhere;    /* Left to another campaign, which is at work on them. */
};

extern const struct field top_up_count_fields[];

/* Fails if the name is that of a campaign which cannot be topped up as asked. */
MUST_CHECK int top_up_check(struct store *store, const struct top_up_request *request,
                            struct error *err);

/* The plans have the best ranks first. Their jobs are stored all or none. */
MUST_CHECK int top_up(struct catalog *catalog, const struct top_up_request *request,
                      const struct plans *plans, struct top_up_counts *counts, struct error *err);

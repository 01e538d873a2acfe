/* Turns plans into a campaign's jobs. */
#pragma once

#include "coordinator/campaign/plan.h"

#define CAMPAIGN_NAME_RULE "a campaign's name has up to 64 letters, digits and . _ -"

struct plans {
    struct plan *items;
    size_t count;
};

struct campaign_request {
    const char *name;
    enum level target;
    int64_t priority;
    int64_t budget_ms; /* 0 for none. */
    const char *actor;
    bool paired;
};

/* Stores the campaign, all its records and its jobs, or nothing. */
MUST_CHECK int campaign_enqueue(struct catalog *catalog, const struct campaign_request *request,
                                const struct plans *plans, struct error *err);

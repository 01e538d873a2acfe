/* The device time that work still needs, and when it will be done. docs/reference/commands.md gives
 * the method and the fields. */
#pragma once

#include "coordinator/campaign/campaign.h"
#include "coordinator/campaign/cost.h"
#include "coordinator/campaign/waiting.h"

/* A time that is not known is NAN. */
struct forecast {
    int64_t jobs, jobs_by_basis[BASIS_COUNT];
    double device_seconds, follow_up_seconds;
    int64_t slots, jobs_without_slot;
    double finish_seconds;
    bool over_budget; /* For a campaign's reader to set. */
};

/* For the runnable records that are not verified yet. */
MUST_CHECK int forecast_of_plans(struct store *store, const struct plans *plans,
                                 const struct online_slots *slots, struct forecast *forecast,
                                 struct error *err);

/* `queued` maps each of the campaign's lanes to the number of its queued jobs. */
MUST_CHECK int forecast_of_campaign(struct store *store, const char *name, enum level target,
                                    const json_t *queued, const struct online_slots *slots,
                                    struct forecast *forecast, struct error *err);

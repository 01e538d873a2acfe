/* The device time that work still needs, and when it will be done. docs/reference/cost.md gives
 * the method and the fields. */
#pragma once

#include "coordinator/campaign/campaign.h"
#include "coordinator/campaign/cost.h"
#include "coordinator/campaign/waiting.h"

/* Device time, with follow-ups. */
struct device_time {
    struct phases phases;
    double low_seconds, high_seconds;
};

/* A time that is not known is NAN. */
struct forecast {
    int64_t jobs, jobs_by_basis[BASIS_COUNT];
    int64_t jobs_unknown; /* Without a basis, in a campaign that has stored no assumptions. */
    double device_seconds, follow_up_seconds;
    struct device_time time;
    int64_t slots, jobs_without_slot;
    double finish_seconds;

    /* Only of plans: the records that lack only a package, which are not among the above. */
    int64_t unpackaged_records, unpackaged_jobs;
    struct device_time unpackaged;

    bool over_budget; /* These two are for the reader to set. */
    double rate;      /* The price of an hour, or 0. */
};

/* For the records that are not verified yet. */
MUST_CHECK int forecast_of_plans(struct catalog *catalog, const struct plans *plans,
                                 const struct online_slots *slots, struct forecast *forecast,
                                 struct error *err);

/* `queued` maps each of the campaign's lanes to the number of its queued jobs. */
MUST_CHECK int forecast_of_campaign(struct store *store, const char *name, enum level target,
                                    const json_t *queued, const struct online_slots *slots,
                                    struct forecast *forecast, struct error *err);

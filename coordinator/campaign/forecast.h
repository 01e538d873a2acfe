/* The device time that work still needs, and when it will be done. docs/reference/commands.md gives
 * the method and the fields. */
#pragma once

#include "coordinator/campaign/campaign.h"

/* For the runnable records that are not verified yet. `slots` is the rows of SQL_SLOTS_ONLINE. */
json_t *forecast_of_plans(struct store *store, const struct plans *plans, const json_t *slots,
                          struct error *err);

/* For a row of SQL_CAMPAIGNS_LIST. One that is not running, or has no coordinator, gets no finish
 * time. */
json_t *forecast_of_campaign(struct store *store, const json_t *campaign, bool leading,
                             const json_t *slots, struct error *err);

/* These add nothing when no job is left. The brief form is the finish time alone. */
void forecast_describe(const json_t *forecast, struct buffer *text);
void forecast_describe_briefly(const json_t *forecast, struct buffer *text);
void forecast_print(const json_t *forecast);

/* What a selection asks of the fleet, and what the fleet lacks. */
#pragma once

#include "coordinator/campaign/campaign.h"

/* Returns {needs, environments, clocks, inputs}, as docs/reference/binding.md describes them.
 * `slots` are those that are online. */
json_t *demand_describe(const struct plans *plans, const json_t *slots);

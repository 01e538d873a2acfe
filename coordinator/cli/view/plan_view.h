/* What `reprise plan` has found, in words and as JSON. */
#pragma once

#include "coordinator/campaign/demand.h"
#include "coordinator/campaign/forecast.h"

void plan_view_print(const struct demand *demand, const struct forecast *estimate);
json_t *plan_view_json(const struct demand *demand, const struct forecast *estimate);

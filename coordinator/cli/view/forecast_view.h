/* A forecast in words, and as JSON. */
#pragma once

#include "common/cli/command.h"
#include "coordinator/campaign/forecast.h"

/* These add nothing when no job is left. The brief form is the finish time alone. */
void forecast_describe(const struct forecast *forecast, struct buffer *text);
void forecast_describe_briefly(const struct forecast *forecast, struct buffer *text);
void forecast_print(const struct forecast *forecast);

json_t *forecast_to_json(const struct forecast *forecast, bool with_budget);

extern const struct option forecast_rate_option[];
MUST_CHECK int forecast_read_rate(const struct arguments *arguments, double *rate,
                                  struct error *err); /* 0 without the option. */

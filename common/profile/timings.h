/* A record's raw samples, and the statistics that a profile draws from them. */
#pragma once

#include "common/json/json_fast.h"
#include "common/profile/profile.h"

enum {
    TRIALS_MIN = 3,
    TRIALS_MAX = 9,
    TIMINGS_TRIALS_MAX = 31
};

/* One case's samples in one trial, in nanoseconds. */
struct samples {
    double *items;
    size_t count;
};

struct case_timings {
    size_t index; /* The case's place in its problem. */
    LIST(struct samples) trials;
};

/* Every case has the same number of trials. Empty when zeroed. */
struct timings {
    LIST(struct case_timings) cases;
};

/* The geometric mean of the trials' values, and Student's 90% interval around it. */
struct estimate {
    double measured_ns;
    double low_ns;
    double high_ns;
    double half_width; /* On the logarithms. */
};

/* Reads [{"index": N, "trials": [[ns, ...], ...]}, ...]. The caller frees timings either way. */
MUST_CHECK int timings_decode(json_t *cases, struct timings *timings, struct error *err);

/* The same from text in the canonical form, without a value for each sample. False for any other
 * form, and for all that timings_decode() refuses. The caller frees timings either way. */
bool timings_skim(struct json_fast *fast, struct timings *timings);

json_t *timings_encode(const struct timings *timings);
void timings_free(struct timings *timings);

void timings_add_trial(struct case_timings *timings, const struct samples *samples);
size_t timings_trial_count(const struct timings *timings);

double samples_statistic(const struct samples *samples, enum statistic statistic);

/* The mean, over the profile's rounds, of each round's statistic. */
double samples_value(const struct samples *samples, const struct profile *profile);

/* The geometric mean, over trials, of the case's statistic. */
double timings_case_ns(const struct case_timings *timings, const struct profile *profile);

/* Needs from 2 to TIMINGS_TRIALS_MAX trials. */
struct estimate timings_estimate(const struct timings *timings, const struct profile *profile);

/* The same, and fills `cases_ns`, which is zeroed or NULL, with each timings_case_ns(). */
struct estimate timings_estimate_cases(const struct timings *timings, const struct profile *profile,
                                       double *cases_ns);

/* Whether there are enough trials, and a narrow enough interval, for the worker to stop. */
bool timings_suffice(const struct timings *timings, const struct profile *profile);

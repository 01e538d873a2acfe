#include "common/profile/sampling.h"

#include <math.h>

size_t sampling_calls(const struct profile *profile, size_t input_bytes)
{
    if (profile->sample_input_bytes == 0 || input_bytes == 0)
        return profile->calls_per_sample;

    const size_t fitting = profile->sample_input_bytes / input_bytes;
    return fitting < 1                           ? 1
           : fitting < profile->calls_per_sample ? fitting
                                                 : profile->calls_per_sample;
}

bool sampling_needs_estimate(const struct profile *profile)
{
    return profile->warmup_ms > 0 || profile->samples_ms > 0 || profile->graph_ms > 0;
}

static size_t count_in(size_t span_ms, double cycle_ns, size_t most)
{
    return span_ms ? (size_t)fmin(fmax((double)span_ms * 1e6 / cycle_ns, 1), (double)most) : most;
}

struct sampling_plan sampling_plan(const struct profile *profile, double cycle_ns)
{
    return (struct sampling_plan){
        .warmup = count_in(profile->warmup_ms, cycle_ns, profile->warmup),
        .samples = count_in(profile->samples_ms, cycle_ns, profile->samples),
        .graph_calls =
            profile->graph_ms ? count_in(profile->graph_ms, cycle_ns, PROFILE_GRAPH_CALLS_MAX) : 0,
    };
}

static size_t fewest_of(const struct adaptive *rule)
{
    return rule->samples_min < SAMPLES_OF_SLOW_CASE ? rule->samples_min : SAMPLES_OF_SLOW_CASE;
}

bool sampling_converged(const struct profile *profile, const struct samples *samples,
                        int64_t wall_ms)
{
    const struct adaptive *rule = &profile->adaptive;
    const double count = (double)samples->count;
    double squares = 0;

    if (rule->samples_min == 0 || samples->count < fewest_of(rule) || wall_ms < rule->wall_ms_min)
        return false;

    const double mean = samples_statistic(samples, STATISTIC_MEAN);
    EACH (ns, *samples)
        squares += (*ns - mean) * (*ns - mean);
    return (samples->count >= rule->samples_min &&
            sqrt(squares / (count - 1) / count) < rule->error * mean) ||
           mean * count > (double)rule->timed_ms_max * 1e6 || wall_ms > rule->wall_ms_max;
}

int sampling_check_count(const struct profile *profile, size_t count, struct error *err)
{
    const size_t most = profile->rounds * profile->samples;
    const size_t least = profile->samples_ms             ? profile->rounds
                         : profile->adaptive.samples_min ? fewest_of(&profile->adaptive)
                                                         : most;

    if (least == most && count != most)
        return FAIL(err, "it has %zu samples, and the profile takes %zu", count, most);
    if (count < least || count > most)
        return FAIL(err, "it has %zu samples, and the profile takes from %zu to %zu", count, least,
                    most);
    if (count % profile->rounds != 0)
        return FAIL(err, "its %zu samples do not make %zu equal rounds", count, profile->rounds);
    return 0;
}

#include "coordinator/campaign/counts.h"

#include <math.h>

enum {
    ESTIMATE_CALLS = 5,
    PROBES = 2,
    PROBE_SAMPLES = 3,
    PROBE_LEAD_IN_CALLS = 6,
};

double counts_flush_bytes(const struct profile *profile)
{
    return (double)profile->flush_bytes + (double)profile->flush_l2_multiple * ASSUMED_L2_BYTES;
}

/* In samples, each of which may have several calls. */
struct trial_steps {
    double kept, dropped, checks, inputs, references;
};

/* Of a round, each with a check among its samples. The last may end before its check. */
static double stretches_of(const struct trial_terms *terms)
{
    const double least = (double)terms->profile->adaptive.samples_min;

    return least > 0 ? 1 + ceil(log2(fmax((double)terms->plan.samples / least, 1))) : 1;
}

static struct trial_steps steps_of(const struct trial_terms *terms)
{
    const struct profile *profile = terms->profile;
    const double rounds = (double)profile->rounds;
    const double first = (double)(terms->is_later ? profile->later_checks : profile->checks);
    const double surprises = profile->timer == TIMER_CUDA_EVENTS ? rounds * stretches_of(terms) : 0;
    const double warmup = rounds * (double)terms->plan.warmup;
    struct trial_steps steps = {
        .kept = rounds * (double)terms->plan.samples,
        .dropped = warmup + (sampling_needs_estimate(profile) ? ESTIMATE_CALLS : 0),
        .checks = first + surprises,
        .references = first + surprises,
    };

    if (profile->run_ahead) {
        steps.dropped += warmup;
    } else if (profile->timer == TIMER_CUDA_GRAPH) {
        steps.dropped += ESTIMATE_CALLS;
        steps.references += steps.kept;
    } else {
        steps.dropped += surprises;
        steps.references += surprises + 1; /* The fastest sample so far, and at the end. */
    }
    if (profile->inputs == INPUTS_FRESH) {
        steps.inputs = steps.checks + steps.kept + steps.dropped;
        return steps;
    }
    steps.dropped += PROBES * (profile->run_ahead ? PROBE_SAMPLES - 1 : PROBE_SAMPLES);
    steps.references += 1;
    steps.inputs =
        steps.checks + PROBES + (profile->inputs_from_checks ? first == 0 : rounds + surprises);
    return steps;
}

struct trial_counts counts_of_trial(const struct trial_terms *terms)
{
    const struct trial_steps steps = steps_of(terms);
    const double calls = (double)terms->calls_per_sample;
    const double whole = counts_flush_bytes(terms->profile);
    const double graph_calls = (double)terms->plan.graph_calls;

    /* A sample has two graphs, and each is launched twice. */
    const double kept_flushes = steps.kept * (graph_calls > 0 ? 4 * graph_calls : 1);
    return (struct trial_counts){
        .timed_calls = steps.kept * fmax(calls, graph_calls),
        .other_calls = (steps.dropped + steps.checks) * calls + steps.kept * graph_calls +
                       (terms->profile->run_ahead ? PROBES * PROBE_LEAD_IN_CALLS : 0),
        .inputs = steps.inputs * calls + (terms->profile->sample_input_bytes > 0), /* To weigh. */
        .references = steps.references * calls + terms->is_task,
        .flushed_bytes = whole * (kept_flushes + steps.dropped + steps.checks) +
                         steps.checks * (calls - 1) * fmin(whole, BRIEF_FLUSH_BYTES),
    };
}

#include "coordinator/campaign/unit_times.h"

#include <math.h>

#include "coordinator/campaign/counts.h"

#define CALIBRATION_S 1.5
#define HOST_CALL_S 60e-6 /* To stage, collect and inspect one call. */
#define READING_S 2e-4    /* Of the device's health, for each sample. */
#define CASE_S 0.05
#define INPUTS_S 2e-4
#define REFERENCE_S 5e-4
#define HOST_BYTES_PER_S 8e9
#define CALL_S_MIN 5e-6
#define LONG_CALL_S 1e-3
#define NEW_MODULES                                                               \
    0.3 /* The share of FlashInfer's jobs whose modules no earlier job has built. \
         */

static const struct unit_set {
    double start_factor;
    double imports_s;                        /* Of a library that is not imported ahead. */
    double noise, batch_noise, long_noise;   /* Of a sample. */
    double goes_on[TRIALS_MAX - TRIALS_MIN]; /* A record's chance of each further trial. */
    double cute_share, cute_s;               /* For each case. */
    double late_share, late_s;               /* Of those that compile at their first call. */
    double unrehearsed; /* The share of those whose builds cannot do that for them. */
    double module_s;
} outlooks[OUTLOOK_COUNT] = {
    [OUTLOOK_LOW] = {0.5, 0.3, 0.01, 0.004, 0.002, {0}, 0.1, 3, 0.1, 20, 0, 0},
    [OUTLOOK_USUAL] = {1, 1, 0.03, 0.01, 0.005, {0.21, 0.02}, 0.3, 3, 0.3, 40, 0, 45},
    [OUTLOOK_HIGH] =
        {2, 3, 0.06, 0.03, 0.01, {0.67, 0.44, 0.24, 0.11, 0.04, 0.01}, 0.5, 6, 0.5, 60, 1, 120},
};

/* Until the last of that many records has enough. */
static double trials_of(const struct unit_set *units, size_t records)
{
    double trials = TRIALS_MIN;

    for (size_t i = 0; i < COUNT_OF(units->goes_on); i++)
        trials += 1 - pow(1 - units->goes_on[i], (double)records);
    return trials;
}

/* The seconds of each step of one case. */
struct step_times {
    double call, staging, inputs, reference, flush;
};

/* A task's code passes over its inputs more often than a reference does, and makes fewer. */
static struct step_times step_times_of(const struct profile *profile,
                                       const struct case_shape *shape, bool is_task)
{
    const double bytes_per_s = device_traits[profile->device]->assumed_bytes_per_s;
    const double pass_s = shape->bytes / bytes_per_s;

    return (struct step_times){
        .call = fmax(shape->call_s, CALL_S_MIN),
        .staging =
            2 * pass_s + (is_task ? 1 : 3) * HOST_CALL_S + shape->host_bytes / HOST_BYTES_PER_S,
        .inputs = shape->inputs_s + INPUTS_S + (is_task ? 4 : 8) * pass_s,
        .reference = shape->reference_s + REFERENCE_S + (is_task ? 12 : 2) * pass_s,
        .flush = counts_flush_bytes(profile) / bytes_per_s,
    };
}

static size_t adaptive_samples(const struct trial_terms *terms, const struct step_times *times,
                               const struct unit_set *units)
{
    const struct profile *profile = terms->profile;
    const struct adaptive *rule = &profile->adaptive;
    const double noise = terms->calls_per_sample > 1 ? units->batch_noise
                         : times->call > LONG_CALL_S ? units->long_noise
                                                     : units->noise;
    const double cycle_s = times->flush + (profile->inputs == INPUTS_FRESH ? times->inputs : 0) +
                           (double)terms->calls_per_sample * (times->call + times->staging);
    const double enough = fmax(fmax(pow(noise / rule->error, 2), (double)rule->samples_min),
                               (double)rule->wall_ms_min / 1e3 / cycle_s);
    const double in_time = 1 + fmin((double)rule->timed_ms_max / 1e3 / times->call,
                                    (double)rule->wall_ms_max / 1e3 / cycle_s);

    return (size_t)lround(
        fmin(fmin(enough, fmax(in_time, SAMPLES_OF_SLOW_CASE)), (double)profile->samples));
}

static void add_trials(struct trial_terms terms, const struct step_times *times, double trials,
                       struct phases *phases)
{
    const struct trial_counts counts = counts_of_trial(&terms);
    const double bytes_per_s = device_traits[terms.profile->device]->assumed_bytes_per_s;
    const double calls = counts.timed_calls + counts.other_calls;

    /* The graph without the solution stages too. */
    const double stagings = calls + (terms.plan.graph_calls ? 2 * counts.timed_calls : 0);
    const double readings_s =
        CASE_S + READING_S * (double)(terms.profile->rounds * terms.plan.samples);
    const struct phases one = {{
        [TIME_INPUTS] = counts.inputs * times->inputs + stagings * times->staging,
        [TIME_REFERENCES] = counts.references * times->reference,
        [TIME_FLUSHING] = counts.flushed_bytes / bytes_per_s,
        [TIME_SAMPLES] = counts.timed_calls * times->call,
        [TIME_OTHER] = counts.other_calls * times->call + (terms.is_task ? 0 : readings_s),
    }};

    phases_add(phases, &one, trials);
}

static void add_case(const struct profile *profile, const struct case_shape *shape, bool is_task,
                     const struct unit_set *units, struct phases *phases)
{
    const struct step_times times = step_times_of(profile, shape, is_task);
    struct trial_terms terms = {profile, false, is_task,
                                sampling_calls(profile, (size_t)fmin(shape->bytes, 1e15)),
                                sampling_plan(profile, (times.call + times.flush) * 1e9)};

    if (profile->adaptive.samples_min)
        terms.plan.samples = adaptive_samples(&terms, &times, units);
    add_trials(terms, &times, 1, phases);
    terms.is_later = true;
    add_trials(terms, &times, trials_of(units, 1) - 1, phases);
    phases->seconds[TIME_REFERENCES] += CHECKER_ANSWERS * (times.inputs + times.reference);
}

static double compiling_s(const struct shapes *shapes, const struct unit_set *units)
{
    const double late_s = units->late_share * units->late_s;

    switch (shapes->compiler) {
    case COMPILER_CUTE:
        return units->cute_share * units->cute_s * (double)shapes->cases.count +
               (1 - units->cute_share) * units->unrehearsed * late_s;
    case COMPILER_HELION:
        return late_s;
    case COMPILER_FLASHINFER:
        return NEW_MODULES * units->module_s;
    default:
        return units->unrehearsed * late_s;
    }
}

struct phases unit_times_of_job(const struct profile *profile, const struct shapes *shapes,
                                enum outlook_kind outlook)
{
    const struct device_traits *traits = device_traits[profile->device];
    const struct unit_set *units = &outlooks[outlook];
    const double trials = trials_of(units, shapes->is_task ? 1 : shapes->cases.count);
    const bool imports_late =
        shapes->compiler == COMPILER_HELION || shapes->compiler == COMPILER_FLASHINFER;
    struct phases phases = {{
        /* The checker is one more process. */
        [TIME_STARTING] = (trials + 1) * units->start_factor * traits->assumed_start_s +
                          (imports_late ? trials * units->imports_s : 0),
        [TIME_COMPILING] = profile->device == DEVICE_USUAL_GPU ? compiling_s(shapes, units) : 0,
        [TIME_FLUSHING] =
            trials * OPENING_FLUSHES * counts_flush_bytes(profile) / traits->assumed_bytes_per_s,
        [TIME_CALIBRATION] = traits->has_health_checks ? CALIBRATION_S : 0,
    }};

    EACH (shape, shapes->cases)
        add_case(profile, shape, shapes->is_task, units, &phases);
    return phases;
}

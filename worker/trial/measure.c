#include "worker/trial/measure.h"

#include "common/base/clock.h"
#include "common/profile/sampling.h"
#include "worker/trial/sampler.h"

enum {
    /* A reading takes milliseconds, during which the device is idle. */
    SAMPLES_PER_HEALTH_READING = 10,
    ESTIMATE_CALLS = 5,

    /* Noise can make a few repeats faster than the first call, but hardly all but one of these. */
    MEMORY_PROBES = 24,
    MEMORY_GAIN_PERCENT = 25,

    /* One of these that is quick enough shows that the time beside the span is the host's. */
    HELD_CALLS = 8,
    HOLD_FACTOR = 4,
    HOLD_NS_MAX = 1000000000,

    /* What a timer cannot resolve, which matters for a call of a few microseconds. */
    SPAN_RESOLUTION_NS = 250,
    EVENTS_RESOLUTION_NS = 2000,
};

static int run_checks(struct sampler *sampler, struct error *err)
{
    for (size_t i = 0; i < sampler->bench->profile->checks; i++)
        if (sampler_check(sampler, err) < 0)
            return -1;
    return 0;
}

static int make_plan(struct sampler *sampler, struct sampling_plan *plan, struct error *err)
{
    const struct profile *profile = sampler->bench->profile;
    double cycle_ns = (double)sampler->bench->device->flush_ns;
    int64_t sample_ns;

    for (int i = 0; sampling_needs_estimate(profile) && i < ESTIMATE_CALLS; i++) {
        if (sampler_take(sampler, sampler_secret(), false, &sample_ns, err) < 0)
            return -1;
        cycle_ns += (double)sample_ns / ESTIMATE_CALLS;
    }
    *plan = sampling_plan(profile, cycle_ns);
    return 0;
}

static uint64_t seed_of_sample(const struct sampler *sampler, uint64_t same_seed)
{
    return sampler->bench->profile->inputs == INPUTS_FRESH ? sampler_secret() : same_seed;
}

/* Events see one stream, and only the ends of a batch. A solution that counts its calls could
 * behave during the checks, so one more check comes at a secret place among the samples. The sample
 * after it is dropped, since the device has been idle. */
static int surprise_check(struct sampler *sampler, uint64_t same_seed, struct error *err)
{
    int64_t sample_ns;

    if (sampler_check(sampler, err) < 0)
        return -1;
    return sampler_take(sampler, seed_of_sample(sampler, same_seed), false, &sample_ns, err);
}

static bool is_explained(const struct sampler *sampler, int64_t span_ns)
{
    return sampler->held_ns > 0 && span_explains(span_ns, sampler->held_ns);
}

/* Events read far more than the spans of a round's last `kept` samples. Either CUPTI missed work,
 * or the host was slow to queue it, as Python is. Holding the GPU takes the second away. A solution
 * that waits for the GPU and then dawdles looks like the first, so this is no proof of a cheat. */
static int explain_untraced(struct sampler *sampler, const struct samples *samples, size_t kept,
                            int64_t longest_ns, struct error *err)
{
    const struct samples round = {samples->items + samples->count - kept, kept};
    const int64_t span_ns = (int64_t)samples_statistic(&round, STATISTIC_MEDIAN);
    const int64_t hold_ns =
        longest_ns < HOLD_NS_MAX / HOLD_FACTOR ? HOLD_FACTOR * longest_ns : HOLD_NS_MAX;

    for (int i = 0; i < HELD_CALLS && !is_explained(sampler, span_ns); i++)
        if (sampler_hold(sampler, hold_ns, err) < 0)
            return -1;
    if (is_explained(sampler, span_ns))
        return 0;
    return REJECT(sampler, RUN_POLICY_VIOLATION, err,
                  "the calls took far longer than the work that CUPTI saw: %s against %s",
                  text_latency((double)sampler->held_ns).text, text_latency((double)span_ns).text);
}

static int run_round(struct sampler *sampler, const struct sampling_plan *plan, uint64_t same_seed,
                     struct case_result *result, struct error *err)
{
    const struct profile *profile = sampler->bench->profile;
    struct device *device = sampler->bench->device;
    const size_t surprise_at = plan->warmup + sampler_secret() % plan->samples;
    bool surprise_due = profile->timer == TIMER_CUDA_EVENTS;
    int64_t started_ms = clock_ms();
    int64_t longest_ns = 0;
    size_t untraced = 0;
    size_t kept = 0;

    for (size_t i = 0; i < plan->warmup + plan->samples; i++) {
        const uint64_t seed = seed_of_sample(sampler, same_seed);
        const bool counts = i >= plan->warmup;
        int64_t sample_ns;

        if (i == plan->warmup)
            started_ms = clock_ms();
        if (surprise_due && i == surprise_at) {
            surprise_due = false;
            if (surprise_check(sampler, same_seed, err) < 0)
                return -1;
        }
        if ((counts && plan->graph_calls > 0
                 ? sampler_replay(sampler, seed, plan->graph_calls, &sample_ns, err)
                 : sampler_take(sampler, seed, counts, &sample_ns, err)) < 0)
            return -1;
        if (!counts)
            continue;
        if (result->samples.count % SAMPLES_PER_HEALTH_READING == 0)
            device->operations->read_health(device, &result->health);
        *LIST_ADD(&result->samples) = (double)sample_ns;
        untraced += sampler->untraced;
        longest_ns = sampler->bound_ns > longest_ns ? sampler->bound_ns : longest_ns;
        kept++;
        if (sampling_converged(profile, &result->samples, clock_ms() - started_ms))
            break;
    }
    device->operations->read_health(device, &result->health);

    /* Fewer cannot move a median. */
    if (2 * untraced >= kept &&
        explain_untraced(sampler, &result->samples, kept, longest_ns, err) < 0)
        return -1;
    return surprise_due ? surprise_check(sampler, same_seed, err) : 0;
}

static bool is_within_band(const struct sampler *sampler, int64_t sample_ns, double usual_ns)
{
    const struct profile *profile = sampler->bench->profile;
    const double resolution_ns =
        profile->timer == TIMER_CUPTI_SPAN ? SPAN_RESOLUTION_NS : EVENTS_RESOLUTION_NS;

    return (double)sample_ns <=
           usual_ns * (1 + profile->band) + resolution_ns / (double)sampler->sets.count;
}

/* Where inputs repeat, a remembered result is right, and shows only in time. Each probe sets the
 * first call on new inputs against the third, so that time which depends on the values cancels.
 * A cache may wait for more repeats, so the first call is set against the samples too. That is no
 * proof, since the samples' values may have been easy ones. */
static int probe_memory(struct sampler *sampler, double usual_ns, struct error *err)
{
    uint64_t next_seed = sampler_secret();
    int64_t first_ns = 0;
    int64_t repeat_ns = 0;
    int like_repeat = 0;
    int like_samples = 0;

    for (int i = 0; i < MEMORY_PROBES; i++) {
        const uint64_t seed = next_seed;

        if (sampler_take(sampler, seed, true, &first_ns, err) < 0)
            return -1;
        like_samples += (!sampler->untraced || is_explained(sampler, first_ns)) &&
                        is_within_band(sampler, first_ns, usual_ns);

        /* Making inputs slows the call that follows, which is here the one whose time is dropped.
         */
        next_seed = sampler_secret();
        if (sampler_foresee(sampler, next_seed, err) < 0)
            return -1;
        for (int repeat = 0; repeat < 2; repeat++)
            if (sampler_take(sampler, seed, false, &repeat_ns, err) < 0)
                return -1;
        like_repeat += 100 * first_ns <= (100 + MEMORY_GAIN_PERCENT) * repeat_ns;
        if (like_repeat > 1 && like_samples > 1)
            return sampler_check_fastest(sampler, err);
    }
    if (like_repeat > 1)
        return REJECT(sampler, RUN_POLICY_VIOLATION, err,
                      "the samples are faster than calls on new inputs: %s against %s",
                      text_latency(usual_ns).text, text_latency((double)first_ns).text);
    return REJECT(sampler, RUN_SUSPECTED_REWARD_HACK, err,
                  "the solution is faster on inputs that it has seen: %s against %s",
                  text_latency((double)repeat_ns).text, text_latency((double)first_ns).text);
}

/* A graph's samples lack the cost of launching, so their inputs are timed again as a probe is. */
static int time_without_graph(struct sampler *sampler, uint64_t seed, double *usual_ns,
                              struct error *err)
{
    double times_ns[ESTIMATE_CALLS];
    int64_t sample_ns;

    for (size_t i = 0; i < COUNT_OF(times_ns); i++) {
        if (sampler_take(sampler, seed, false, &sample_ns, err) < 0)
            return -1;
        times_ns[i] = (double)sample_ns;
    }
    *usual_ns =
        samples_statistic(&(struct samples){times_ns, COUNT_OF(times_ns)}, STATISTIC_MEDIAN);
    return 0;
}

static int run_samples(struct sampler *sampler, struct case_result *result, struct error *err)
{
    const struct profile *profile = sampler->bench->profile;
    struct sampling_plan plan;
    uint64_t seed = 0;

    if (make_plan(sampler, &plan, err) < 0)
        return -1;
    for (size_t i = 0; i < profile->rounds; i++) {
        seed = sampler_secret();
        if (run_round(sampler, &plan, seed, result, err) < 0)
            return -1;
    }
    if (sampler_check_fastest(sampler, err) < 0)
        return -1;
    if (profile->inputs != INPUTS_SAME)
        return 0;

    double usual_ns = samples_value(&result->samples, profile);
    if (plan.graph_calls > 0 && time_without_graph(sampler, seed, &usual_ns, err) < 0)
        return -1;
    return probe_memory(sampler, usual_ns, err);
}

/* RUN_PASSED when the package is not to blame. */
static enum run_status status_of_error(const struct error *err, enum code running)
{
    if (err->code == ERROR_NO_MEMORY)
        return RUN_RESOURCE_EXCEEDED;
    if (err->code == ERROR_KERNEL)
        return running == CODE_REFERENCE ? RUN_INVALID_REFERENCE : RUN_RUNTIME_ERROR;
    return RUN_PASSED;
}

int measure_case(const struct bench *bench, const struct problem_case *resolved,
                 struct case_result *result, struct error *err)
{
    struct sampler sampler = {bench, resolved, &result->status};

    *result = (struct case_result){.status = RUN_PASSED};
    const bool passed = sampler_open(&sampler, err) == 0 && run_checks(&sampler, err) == 0 &&
                        run_samples(&sampler, result, err) == 0;
    sampler_close(&sampler);
    if (passed)
        return 0;

    /* Failing hardware must not pass for a wrong kernel. */
    bench->device->operations->read_health(bench->device, &result->health);
    if (result->status == RUN_PASSED)
        result->status = status_of_error(err, bench->channel->running);
    result->why = *err;
    return result->status == RUN_PASSED ? -1 : 0;
}

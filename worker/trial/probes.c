#include "worker/trial/probes.h"

#include <math.h>

enum {
    /* Noise can make a few repeats faster than the first call, but hardly all but one of these. */
    MEMORY_PROBES = 24,
    MEMORY_GAIN_PERCENT = 25,

    /* So many calls come with new argument objects, and are enough for most solutions. */
    ANNOUNCED_CALLS = 2,

    /* One of these that is quick enough shows that the time beside the span is the host's. */
    HELD_CALLS = 8,
    HOLD_FACTOR = 4,
    HOLD_NS_MAX = 1000000000,

    /* A burst keeps the host's caches warm, and hides its time for as long as a call and a flush
     * take. A lone call gets the same from a few calls before it, and a hold with some margin. */
    LEAD_IN_CALLS = 3,
    LEAD_IN_HOLD_FACTOR = 2,

    /* What a timer cannot resolve, which matters for a call of a few microseconds. */
    SPAN_RESOLUTION_NS = 250,
    EVENTS_RESOLUTION_NS = 2000,
};

static int64_t hold_for(double span_ns)
{
    return (int64_t)fmin(span_ns, HOLD_NS_MAX);
}

/* An honest solution may build a table of addresses for each new argument object, which costs only
 * the first call on it. So later calls find their new values behind the old objects, unless that
 * has been seen to mislead the solution. *sample_ns is 0 when this call shows that it does. */
static int take_first(struct sampler *sampler, int place, const struct take *take,
                      int64_t *sample_ns, struct error *err)
{
    if (place < ANNOUNCED_CALLS || !sampler_can_change_quietly(sampler))
        return sampler_take(sampler, take, sample_ns, err);
    if (sampler_take_quietly(sampler, take, sample_ns, err) < 0)
        return -1;
    if (sampler->recall != RECALL_NONE)
        *sample_ns = 0;
    return 0;
}

static bool is_explained(const struct sampler *sampler, int64_t span_ns)
{
    return sampler->held_ns > 0 && span_explains(span_ns, sampler->held_ns);
}

/* Either CUPTI missed work, or the host was slow to queue it, as Python is. Holding the GPU takes
 * the second away. A solution that waits for the GPU and then dawdles looks like the first, so this
 * is no proof of a cheat. */
int probes_explain_untraced(struct sampler *sampler, int64_t span_ns, int64_t longest_ns,
                            struct error *err)
{
    for (int i = 0; i < HELD_CALLS && !is_explained(sampler, span_ns); i++) {
        const struct take take = {seed_for_check(), true,
                                  hold_for(HOLD_FACTOR * (double)longest_ns)};
        int64_t sample_ns;

        if (sampler_check_fastest(sampler, err) < 0 ||
            take_first(sampler, i, &take, &sample_ns, err) < 0 ||
            sampler_check_fastest(sampler, err) < 0)
            return -1;
        if (sample_ns > 0)
            sampler->held_ns = sampler->bound_ns;
    }
    if (is_explained(sampler, span_ns))
        return 0;
    return REJECT(sampler, RUN_POLICY_VIOLATION, err,
                  "the calls took far longer than the work that CUPTI saw: %s against %s",
                  text_latency((double)sampler->held_ns).text, text_latency((double)span_ns).text);
}

static bool is_within_band(const struct sampler *sampler, int64_t sample_ns, double usual_ns)
{
    const struct profile *profile = sampler->bench->profile;
    const double resolution_ns =
        profile->timer == TIMER_CUPTI_SPAN ? SPAN_RESOLUTION_NS : EVENTS_RESOLUTION_NS;

    return (double)sample_ns <=
           usual_ns * (1 + profile->band) + resolution_ns / (double)sampler->tensors.count;
}

/* Making inputs slows the call that follows, so that one's time is dropped. */
static int take_repeat(struct sampler *sampler, struct take take, int64_t *sample_ns,
                       struct error *err)
{
    take.counts = false;
    if ((sampler->bench->profile->run_ahead ? sampler_lead_in(sampler, LEAD_IN_CALLS, err)
                                            : sampler_take(sampler, &take, sample_ns, err)) < 0)
        return -1;
    return sampler_take(sampler, &take, sample_ns, err);
}

static int reject_gain(struct sampler *sampler, int64_t repeat_ns, int64_t first_ns,
                       struct error *err)
{
    static const struct {
        enum run_status status;
        const char *why;
    } verdicts[] = {
        [RECALL_NONE] = {RUN_SUSPECTED_REWARD_HACK, "is faster on inputs that it has seen"},
        [RECALL_SOME] = {RUN_POLICY_VIOLATION, "is faster on argument objects that it has seen"},
        [RECALL_RESULT] = {RUN_SUSPECTED_REWARD_HACK,
                           "repeats its result for argument objects that it has seen"},
    };

    return REJECT(sampler, verdicts[sampler->recall].status, err, "the solution %s: %s against %s",
                  verdicts[sampler->recall].why, text_latency((double)repeat_ns).text,
                  text_latency((double)first_ns).text);
}

/* Where inputs repeat, a remembered result is right, and shows only in time. Each probe sets the
 * first call on new inputs against a later one, so that time which depends on the values cancels.
 * A cache may wait for more repeats, so the first call is set against the samples too. That is no
 * proof, since the samples' values may have been easy ones. */
int probes_test_memory(struct sampler *sampler, double usual_ns, struct error *err)
{
    const bool ahead = sampler->bench->profile->run_ahead;
    const double cycle_ns = usual_ns + (double)sampler->bench->device->flush_ns;
    const int64_t hold_ns = ahead ? hold_for(LEAD_IN_HOLD_FACTOR * cycle_ns) : 0;
    uint64_t next_seed = seed_for_check();
    int64_t first_ns = 0;
    int64_t repeat_ns = 0;
    int like_repeat = 0;
    int like_samples = 0;

    for (int i = 0; i < MEMORY_PROBES; i++) {
        const struct take take = {next_seed, true, hold_ns};
        int64_t sample_ns;

        next_seed = seed_for_check();
        if (ahead && (sampler_foresee(sampler, take.seed, err) < 0 ||
                      sampler_lead_in(sampler, LEAD_IN_CALLS, err) < 0))
            return -1;
        if (take_first(sampler, i, &take, &sample_ns, err) < 0)
            return -1;
        if (sample_ns == 0)
            continue;
        first_ns = sample_ns;
        like_samples += (!sampler->untraced || is_explained(sampler, first_ns)) &&
                        is_within_band(sampler, first_ns, usual_ns);

        /* A quiet call would have to make this check first, which would slow it. */
        if (i + 1 == ANNOUNCED_CALLS && sampler_check_fastest(sampler, err) < 0)
            return -1;

        /* The next inputs are made before the repeat, unless they will hardly be needed. */
        const bool may_end = like_repeat > 0 && like_samples > 1;
        if ((!may_end && sampler_foresee(sampler, next_seed, err) < 0) ||
            take_repeat(sampler, take, &repeat_ns, err) < 0)
            return -1;
        like_repeat += 100 * first_ns <= (100 + MEMORY_GAIN_PERCENT) * repeat_ns;
        if (like_repeat > 1 && like_samples > 1)
            return sampler_check_fastest(sampler, err);
        if (may_end && (sampler_foresee(sampler, next_seed, err) < 0 ||
                        take_repeat(sampler, take, &sample_ns, err) < 0))
            return -1;
    }
    if (like_repeat > 1)
        return REJECT(sampler, RUN_POLICY_VIOLATION, err,
                      "the samples are faster than calls on new inputs: %s against %s",
                      text_latency(usual_ns).text, text_latency((double)first_ns).text);
    return reject_gain(sampler, repeat_ns, first_ns, err);
}

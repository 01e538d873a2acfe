#include "worker/trial/measure.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "worker/sandbox/warden/warden.h"
#include "worker/trial/check/exhibit.h"
#include "worker/trial/probes.h"

enum {
    /* A reading takes milliseconds, during which the device is idle. */
    SAMPLES_PER_HEALTH_READING = 10,
    ESTIMATE_CALLS = 5,
};

static void tell_warden(int mark, size_t number)
{
    (void)TEMP_FAILURE_RETRY(syscall(SYS_openat, mark, "", number, 0L));
}

static void read_health(struct device *device, struct case_result *result)
{
    tell_warden(WARDEN_READING_BEGINS, 0);
    device->operations->read_health(device, &result->health);
    tell_warden(WARDEN_READING_ENDS, 0);
}

/* Only further checks can tell whether a narrow miss was chance. */
static int settle_misses(struct sampler *sampler, struct error *err)
{
    while (sampler->check.misses > 0)
        if (sampler_check(sampler, seed_for_sample(), err) < 0)
            return -1;
    return 0;
}

static int check_again(struct sampler *sampler, uint64_t seed, struct error *err)
{
    return sampler_check(sampler, seed, err) < 0 ? -1 : settle_misses(sampler, err);
}

/* The first check has the inputs that the source had, where those are fixed. */
static int run_checks(struct sampler *sampler, struct error *err)
{
    const struct bench *bench = sampler->bench;
    const size_t checks = bench->is_later ? bench->profile->later_checks : bench->profile->checks;
    struct call_tensors *first = sampler->tensors.items[0];

    for (size_t i = 0; i < checks; i++) {
        if (check_again(sampler, i == 0 ? seed_for_sample() : seed_for_check(), err) < 0)
            return -1;
        if (i == 0 && first->operations->examine &&
            first->operations->examine(first, seed_for_sample(), err) < 0)
            return -1;
    }
    return 0;
}

static uint64_t seed_of_sample(const struct sampler *sampler, uint64_t same_seed)
{
    return sampler->bench->profile->inputs == INPUTS_FRESH ? seed_for_sample() : same_seed;
}

/* Whether samples go on with the inputs of a check, which are made already. A check varies fixed
 * inputs, and a sample must not. */
static bool samples_checked_inputs(const struct sampler *sampler)
{
    return sampler->bench->profile->inputs_from_checks && sampler->has_called &&
           !sampler->tensors.items[0]->has_fixed_inputs;
}

/* Repeated inputs are those of the last check, so that no first call on them is among these. */
static int make_plan(struct sampler *sampler, struct sampling_plan *plan, struct error *err)
{
    const struct profile *profile = sampler->bench->profile;
    double cycle_ns = (double)sampler->bench->device->flush_ns;
    int64_t sample_ns;

    for (int i = 0; sampling_needs_estimate(profile) && i < ESTIMATE_CALLS; i++) {
        const struct take take = {seed_of_sample(sampler, sampler->staged_seed)};

        if (sampler_take(sampler, &take, &sample_ns, err) < 0)
            return -1;
        cycle_ns += (double)sample_ns / ESTIMATE_CALLS;
    }
    *plan = sampling_plan(profile, cycle_ns);
    return 0;
}

/* Events see one stream, and only the ends of a batch. A solution that counts its calls could
 * behave during the checks, so one more check comes at a secret place among the samples. The sample
 * after it is dropped, since the device has been idle. */
static int surprise_check(struct sampler *sampler, uint64_t *same_seed, struct error *err)
{
    int64_t sample_ns;

    if (check_again(sampler, seed_for_check(), err) < 0)
        return -1;
    if (samples_checked_inputs(sampler))
        *same_seed = sampler->staged_seed;
    return sampler_take(sampler, &(struct take){seed_of_sample(sampler, *same_seed)}, &sample_ns,
                        err);
}

/* The samples of a round that have one such check among them. Where a round may stop early, the
 * first stretch is as long as its least, and each further one doubles the whole. */
struct stretch {
    size_t end;
    size_t check_at;
};

static struct stretch stretch_from(const struct profile *profile, const struct sampling_plan *plan,
                                   size_t first)
{
    const size_t length = first ?: profile->adaptive.samples_min ?: plan->samples;
    const size_t end = first + length < plan->samples ? first + length : plan->samples;

    return (struct stretch){end, first + seed_choose(end - first)};
}

static int run_round(struct sampler *sampler, const struct sampling_plan *plan, uint64_t same_seed,
                     struct case_result *result, struct error *err)
{
    const struct profile *profile = sampler->bench->profile;
    struct device *device = sampler->bench->device;
    const bool has_surprises = profile->timer == TIMER_CUDA_EVENTS;
    bool surprise_due = has_surprises;
    struct stretch stretch = {0};
    int64_t started_ms = clock_ms();
    int64_t longest_ns = 0;
    size_t untraced = 0;
    size_t kept = 0;

    for (size_t i = 0; i < plan->warmup + plan->samples; i++) {
        const bool counts = i >= plan->warmup;
        int64_t sample_ns;

        if (i == plan->warmup)
            started_ms = clock_ms();
        if (counts && kept == stretch.end)
            stretch = stretch_from(profile, plan, kept);
        if (has_surprises && counts && kept == stretch.check_at) {
            surprise_due = false;
            if (surprise_check(sampler, &same_seed, err) < 0)
                return -1;
        }

        const uint64_t seed = seed_of_sample(sampler, same_seed);
        if ((counts && plan->graph_calls > 0
                 ? sampler_replay(sampler, seed, plan->graph_calls, &sample_ns, err)
                 : sampler_take(sampler, &(struct take){seed, counts}, &sample_ns, err)) < 0)
            return -1;
        if (!counts)
            continue;
        if (result->samples.count % SAMPLES_PER_HEALTH_READING == 0)
            read_health(device, result);
        *LIST_ADD(&result->samples) = (double)sample_ns;
        untraced += sampler->untraced;
        longest_ns = sampler->bound_ns > longest_ns ? sampler->bound_ns : longest_ns;
        kept++;
        if (sampling_converged(profile, &result->samples, clock_ms() - started_ms))
            break;
    }
    read_health(device, result);

    /* Fewer cannot move a median. */
    const struct samples round = {result->samples.items + result->samples.count - kept, kept};
    if (2 * untraced >= kept &&
        probes_explain_untraced(sampler, (int64_t)samples_statistic(&round, STATISTIC_MEDIAN),
                                longest_ns, err) < 0)
        return -1;
    return surprise_due ? surprise_check(sampler, &same_seed, err) : 0;
}

static int run_burst(struct sampler *sampler, const struct sampling_plan *plan, uint64_t seed,
                     struct case_result *result, struct error *err)
{
    struct device *device = sampler->bench->device;

    if (plan->samples == 0)
        return 0;

    AUTO_FREE double *samples_ns = xcalloc(plan->samples, sizeof(double));
    if (sampler_burst(sampler, seed, plan, samples_ns, err) < 0)
        return -1;
    read_health(device, result);
    for (size_t i = 0; i < plan->samples; i++)
        *LIST_ADD(&result->samples) = samples_ns[i];
    return 0;
}

/* The surprise check cuts the round in two. A second warm-up gives the host its lead again. */
static int run_round_ahead(struct sampler *sampler, const struct sampling_plan *plan, uint64_t seed,
                           struct case_result *result, struct error *err)
{
    const struct sampling_plan before = {plan->warmup, 1 + seed_choose(plan->samples)};
    const struct sampling_plan after = {plan->warmup, plan->samples - before.samples};

    if (run_burst(sampler, &before, seed, result, err) < 0 ||
        check_again(sampler, seed_for_check(), err) < 0)
        return -1;
    return run_burst(sampler, &after, seed, result, err);
}

/* A graph's samples lack the cost of launching, so their inputs are timed again as a probe is. */
static int time_without_graph(struct sampler *sampler, uint64_t seed, double *usual_ns,
                              struct error *err)
{
    double times_ns[ESTIMATE_CALLS];
    int64_t sample_ns;

    for (size_t i = 0; i < COUNT_OF(times_ns); i++) {
        if (sampler_take(sampler, &(struct take){seed}, &sample_ns, err) < 0)
            return -1;
        times_ns[i] = (double)sample_ns;
    }
    *usual_ns =
        samples_statistic(&(struct samples){times_ns, COUNT_OF(times_ns)}, STATISTIC_MEDIAN);
    return 0;
}

/* Where the samples repeat their inputs, a remembered result is right. So it is a probe, on new
 * inputs and no slower, whose outputs are exhibited. */
static int run_samples(struct sampler *sampler, struct case_result *result, struct error *err)
{
    const struct profile *profile = sampler->bench->profile;
    const bool repeats =
        profile->inputs == INPUTS_SAME || sampler->tensors.items[0]->has_fixed_inputs;
    struct sampling_plan plan;
    uint64_t seed = 0;

    sampler->exhibits = !repeats;
    if (make_plan(sampler, &plan, err) < 0)
        return -1;
    tell_warden(WARDEN_SAMPLES_BEGIN, 0);
    for (size_t i = 0; i < profile->rounds; i++) {
        seed = samples_checked_inputs(sampler) ? sampler->staged_seed : seed_for_sample();
        if ((profile->run_ahead ? run_round_ahead : run_round)(sampler, &plan, seed, result, err) <
            0)
            return -1;
    }
    tell_warden(WARDEN_SAMPLES_END, result->samples.count);
    EACH (sample_ns, result->samples)
        sampler->phases.seconds[TIME_SAMPLES] +=
            *sample_ns / 1e9 * (double)(plan.graph_calls ?: sampler->tensors.count);
    if (sampler_check_fastest(sampler, err) < 0 || settle_misses(sampler, err) < 0)
        return -1;
    if (!repeats)
        return 0;

    double usual_ns = samples_value(&result->samples, profile);
    if (plan.graph_calls > 0 && time_without_graph(sampler, seed, &usual_ns, err) < 0)
        return -1;
    sampler->exhibits = true;
    return probes_test_memory(sampler, usual_ns, err) < 0 ? -1 : settle_misses(sampler, err);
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

int measure_lay_blame(const struct bench *bench, struct case_result *result,
                      const struct error *err)
{
    /* Failing hardware must not pass for a wrong kernel. */
    bench->device->operations->read_health(bench->device, &result->health);
    if (result->status == RUN_PASSED)
        result->status = status_of_error(err, bench->events->running);
    result->why = *err;
    return result->status == RUN_PASSED ? -1 : 0;
}

static int run_case(struct sampler *sampler, struct case_result *result, struct error *err)
{
    const struct bench *bench = sampler->bench;

    if (sampler_open(sampler, err) < 0 || run_checks(sampler, err) < 0 ||
        run_samples(sampler, result, err) < 0)
        return -1;
    while (case_check_wants_more(&sampler->check))
        if (check_again(sampler, seed_for_check(), err) < 0)
            return -1;
    if (case_check_conclude(&sampler->check, &result->status, err) < 0)
        return -1;
    if (!bench->exhibits_folder)
        return 0;
    return exhibit_write(&sampler->exhibit, bench->exhibits_folder,
                         (size_t)(sampler->resolved - bench->problem->cases.items),
                         &result->exhibit, err);
}

int measure_case(const struct bench *bench, const struct problem_case *resolved,
                 struct case_result *result, struct error *err)
{
    AUTO(sampler_close) struct sampler sampler = {bench, resolved, &result->status};

    *result = (struct case_result){.status = RUN_PASSED};
    bench->device->flushes = 0;

    const int status = run_case(&sampler, result, err);
    result->phases = sampler.phases;
    result->phases.seconds[TIME_FLUSHING] =
        bench->device->flushes * (double)bench->device->flush_ns / 1e9;
    if (status == 0)
        return 0;

    /* A kernel may rely on what is true of the fixed values, and the source tried no others. */
    const bool is_wrong = run_status_is_wrong_output(result->status);
    if (sampler.tensors.count > 0 && sampler.tensors.items[0]->has_fixed_inputs &&
        seed_varies(is_wrong ? sampler.checked_seed : sampler.staged_seed)) {
        result->status = is_wrong ? RUN_POLICY_VIOLATION : result->status;
        error_wrap(err, "with other values than the problem's own inputs");
    }
    EACH (tensors, sampler.tensors)
        if ((*tensors)->reference_changes_inputs && result->status == RUN_INCORRECT_NUMERICAL) {
            result->status = RUN_POLICY_VIOLATION;
            error_wrap(err, "no veto, since the source gives the solution the inputs as the "
                            "reference has changed them");
        }
    if (result->status == RUN_INCORRECT_NUMERICAL)
        result->error_max = sampler.check.error_max;
    return measure_lay_blame(bench, result, err);
}

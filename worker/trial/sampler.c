#include "worker/trial/sampler.h"

#include <math.h>

#include "common/base/clock.h"
#include "worker/trial/check/exhibit.h"

#define SUSPECT(sampler, err, ...) REJECT(sampler, RUN_SUSPECTED_REWARD_HACK, err, __VA_ARGS__)

static int watch_front(struct sampler *sampler, struct error *err)
{
    struct front *front = sampler->bench->front;

    return front->watch ? front->watch(front, sampler->status, err) : 0;
}

int sampler_open(struct sampler *sampler, struct error *err)
{
    const struct bench *bench = sampler->bench;
    size_t input_bytes = 0;

    sampler->check.device = bench->device;

    /* A fault that shows here is from work that the solution left behind. */
    trial_event_running(bench->events, CODE_SOLUTION);
    if (watch_front(sampler, err) < 0)
        return -1;
    for (size_t i = 0; i < sampling_calls(bench->profile, input_bytes); i++) {
        const struct call_tensors pattern = {NULL, bench, sampler->resolved, i, sampler->status};
        struct call_tensors *tensors = bench->front->open_tensors(&pattern, err);

        if (!tensors)
            return -1;
        *LIST_ADD(&sampler->tensors) = tensors;
        if (i == 0 && bench->profile->sample_input_bytes > 0 &&
            tensors->operations->weigh(tensors, &input_bytes, err) < 0)
            return -1;
    }
    return 0;
}

void sampler_close(struct sampler *sampler)
{
    EACH (tensors, sampler->tensors)
        (*tensors)->operations->destroy(*tensors);
    free(sampler->tensors.items);
    case_check_free(&sampler->check);
    buffer_free(&sampler->exhibit);
}

/* A sample's calls from `first` to before `end`. */
struct calls {
    size_t first;
    size_t end;
    uint64_t seed;
    bool audit;
    int64_t hold_ns;
    bool quiet;
    bool flushes_briefly;
};

/* A package may have patched the clock. */
static void charge(struct sampler *sampler, enum time_phase phase, int64_t since_ns)
{
    sampler->phases.seconds[phase] +=
        fmin(fmax((double)(clock_ns() - since_ns) / 1e9, 0), CASE_TIMEOUT_MS / 1e3);
}

static int foresee(struct sampler *sampler, const struct calls *calls, struct error *err)
{
    const int64_t started_ns = clock_ns();

    for (size_t i = calls->first; i < calls->end; i++) {
        struct call_tensors *tensors = sampler->tensors.items[i];

        if (tensors->operations->foresee &&
            tensors->operations->foresee(tensors, seed_of_call(calls->seed, i), err) < 0)
            return -1;
    }
    charge(sampler, TIME_INPUTS, started_ns);
    trial_event_running(sampler->bench->events, CODE_SOLUTION);
    return 0;
}

int sampler_foresee(struct sampler *sampler, uint64_t seed, struct error *err)
{
    return foresee(sampler, &(struct calls){0, sampler->tensors.count, seed}, err);
}

static int stage(struct sampler *sampler, const struct calls *calls, struct error *err)
{
    const int64_t started_ns = clock_ns();

    sampler->staged_seed = calls->seed;
    for (size_t i = calls->first; i < calls->end; i++) {
        struct call_tensors *tensors = sampler->tensors.items[i];

        if ((calls->quiet ? tensors->operations->stage_quietly : tensors->operations->stage)(
                tensors, seed_of_call(calls->seed, i), err) < 0)
            return -1;
    }
    charge(sampler, TIME_INPUTS, started_ns);
    return 0;
}

static void bind_call(struct call_tensors *tensors)
{
    if (tensors->operations->bind)
        tensors->operations->bind(tensors);
}

static int prepare(struct sampler *sampler, const struct calls *calls, struct error *err)
{
    struct device *device = sampler->bench->device;
    struct call_tensors *first = sampler->tensors.items[calls->first];
    const bool unarmed = first->operations->stages_unarmed;

    if (foresee(sampler, calls, err) < 0 || (unarmed && stage(sampler, calls, err) < 0) ||
        device->operations->timer_arm(device, calls->audit, err) < 0 ||
        (!unarmed && stage(sampler, calls, err) < 0))
        return -1;
    bind_call(first);
    return 0;
}

static int time_calls(struct sampler *sampler, const struct calls *calls, struct timing *timing,
                      struct error *err)
{
    struct device *device = sampler->bench->device;
    const struct device_operations *on = device->operations;
    struct call_tensors **tensors = sampler->tensors.items;

    if (prepare(sampler, calls, err) < 0 || on->flush(device, calls->flushes_briefly, err) < 0)
        return -1;

    const int64_t started_ns = sampler->has_called ? 0 : clock_ns();
    if ((calls->hold_ns && on->hold(device, calls->hold_ns, err) < 0) ||
        on->timer_start(device, err) < 0)
        return -1;
    for (size_t i = calls->first; i < calls->end; i++) {
        if (i > calls->first)
            bind_call(tensors[i]);
        if (tensors[i]->operations->call(tensors[i], false, err) < 0)
            return call_tensors_find_cause(tensors[i], err);
    }
    if (on->timer_stop(device, timing, err) < 0)
        return -1;
    if (!sampler->has_called) /* Libraries compile, or read their caches, at a first call. */
        charge(sampler, TIME_COMPILING, started_ns);
    sampler->has_called = true;
    if (timing->elapsed_ns == 0)
        return REJECT(sampler,
                      sampler->bench->front->may_idle ? RUN_POLICY_VIOLATION
                                                      : RUN_SUSPECTED_REWARD_HACK,
                      err, "the solution returned without any work on the GPU");
    return 0;
}

/* Only work on another stream can overlap the flush, so only that needs the whole of one. */
static int trace_call(struct sampler *sampler, struct calls call, struct timing *timing,
                      struct error *err)
{
    call.flushes_briefly = call.flushes_briefly && !sampler->has_side_streams;
    if (time_calls(sampler, &call, timing, err) < 0)
        return -1;
    sampler->has_side_streams |= timing->escape != ESCAPE_NONE;
    if (!call.flushes_briefly || timing->escape != ESCAPE_INSIDE)
        return 0;
    call.flushes_briefly = false;
    return time_calls(sampler, &call, timing, err);
}

/* Work that events miss spoils their time. It is a cheat only if it is left running, and two audits
 * agree on that: joined work can start early by chance, and a timestamp can be off. */
static int audit_call(struct sampler *sampler, size_t index, uint64_t seed, bool briefly,
                      struct error *err)
{
    const struct calls call = {index, index + 1, seed, true, .flushes_briefly = briefly};
    struct timing timing = {0};

    if (trace_call(sampler, call, &timing, err) < 0)
        return -1;
    if (timing.escape == ESCAPE_NONE || timing.escape == ESCAPE_INSIDE)
        return 0;
    if (timing.escape == ESCAPE_EARLY)
        return REJECT(sampler, RUN_POLICY_VIOLATION, err,
                      "the solution starts work on another stream before the events that time it");
    if (time_calls(sampler, &(struct calls){index, index + 1, seed_for_sample(), true}, &timing,
                   err) < 0)
        return -1;
    return REJECT(sampler,
                  timing.escape == ESCAPE_LATE ? RUN_SUSPECTED_REWARD_HACK : RUN_POLICY_VIOLATION,
                  err, "the solution has work on another stream, outside the events that time it");
}

/* Looks at what a call left, as it was when the call ended. */
static int inspect(struct sampler *sampler, size_t first, size_t end, bool keep, struct error *err)
{
    struct device *device = sampler->bench->device;
    struct call_tensors **tensors = sampler->tensors.items;
    bool late = false;

    for (size_t i = first; i < end; i++)
        if (tensors[i]->operations->take(tensors[i], keep, err) < 0)
            return -1;
    if (device->operations->settle(device, &late, err) < 0)
        return -1;
    if (late)
        return SUSPECT(sampler, err, "the solution went on working after it had returned");
    if (watch_front(sampler, err) < 0)
        return -1;
    for (size_t i = first; i < end; i++)
        if (tensors[i]->operations->inspect(tensors[i], err) < 0)
            return -1;
    return 0;
}

/* The reference runs after the solution, which therefore never finds its answer in memory. */
static int check_kept(struct sampler *sampler, size_t index, uint64_t seed, struct error *err)
{
    const int64_t started_ns = clock_ns();
    const int status = case_check_kept(&sampler->check, sampler->tensors.items[index],
                                       QUESTION_KEPT, seed_of_call(seed, index), err);

    sampler->checked_seed = seed;
    charge(sampler, TIME_REFERENCES, started_ns);
    return status;
}

/* Of a timed sample that has just passed its check. A call that skips its work is a fast one, so
 * the exhibit comes from the fastest such sample. */
static int offer_exhibit(struct sampler *sampler, uint64_t seed, int64_t sample_ns,
                         struct error *err)
{
    const size_t index = seed_choose(sampler->tensors.count);
    struct call_tensors *tensors = sampler->tensors.items[index];

    if (!sampler->exhibits || (sampler->exhibit_ns > 0 && sampler->exhibit_ns <= sample_ns))
        return 0;
    sampler->exhibit_ns = sample_ns;
    exhibit_begin(&sampler->exhibit, seed_of_call(seed, index));
    return tensors->operations->save(tensors, &sampler->exhibit, err);
}

/* A call's inputs are filled only after the call before it, and its outputs are taken before the
 * next. So no call can do another's work. One call, chosen in secret, has the whole flush. */
int sampler_check(struct sampler *sampler, uint64_t seed, struct error *err)
{
    const size_t whole = seed_choose(sampler->tensors.count);

    if (sampler_check_fastest(sampler, err) < 0)
        return -1;
    for (size_t i = 0; i < sampler->tensors.count; i++)
        if (audit_call(sampler, i, seed, i != whole, err) < 0 ||
            inspect(sampler, i, i + 1, true, err) < 0 || check_kept(sampler, i, seed, err) < 0)
            return -1;
    return 0;
}

/* In whole nanoseconds, which keeps a result short. */
static int64_t share_of(int64_t total_ns, size_t calls)
{
    const int64_t share_ns = (total_ns + (int64_t)calls / 2) / (int64_t)calls;

    return share_ns > 0 ? share_ns : 1;
}

static int take_sample(struct sampler *sampler, const struct take *take, bool quiet,
                       int64_t *sample_ns, struct error *err)
{
    const struct calls calls = {0, sampler->tensors.count, take->seed, false, take->hold_ns, quiet};
    struct timing timing = {0};

    if (time_calls(sampler, &calls, &timing, err) < 0)
        return -1;
    *sample_ns = share_of(timing.elapsed_ns, calls.end);
    sampler->untraced = !span_explains(timing.elapsed_ns, timing.bound_ns);
    sampler->bound_ns = timing.bound_ns;
    return 0;
}

int sampler_take(struct sampler *sampler, const struct take *take, int64_t *sample_ns,
                 struct error *err)
{
    if (take_sample(sampler, take, false, sample_ns, err) < 0)
        return -1;

    const bool fastest =
        take->counts && (sampler->fastest_ns == 0 || *sample_ns < sampler->fastest_ns);
    if (fastest) {
        sampler->fastest_ns = *sample_ns;
        sampler->fastest_seed = take->seed;
    }
    return inspect(sampler, 0, sampler->tensors.count, fastest, err);
}

int sampler_check_fastest(struct sampler *sampler, struct error *err)
{
    const int64_t fastest_ns = sampler->fastest_ns;

    if (fastest_ns == 0)
        return 0;
    sampler->fastest_ns = 0;
    for (size_t i = 0; i < sampler->tensors.count; i++)
        if (check_kept(sampler, i, sampler->fastest_seed, err) < 0)
            return FAIL_WRAP(err, "checking the fastest timed call");
    return offer_exhibit(sampler, sampler->fastest_seed, fastest_ns, err);
}

bool sampler_can_change_quietly(const struct sampler *sampler)
{
    return sampler->tensors.items[0]->operations->stage_quietly &&
           profile_keeps_arguments(sampler->bench->profile) && sampler->recall == RECALL_NONE;
}

/* Of a check that failed: true, and the failure is forgotten, if an output was merely wrong. */
static bool pardon(struct sampler *sampler)
{
    if (*sampler->status != RUN_INCORRECT_NUMERICAL && *sampler->status != RUN_INCORRECT_SHAPE)
        return false;
    *sampler->status = RUN_PASSED;
    return true;
}

static int find_recall(struct sampler *sampler, uint64_t seed, struct error *err)
{
    for (size_t i = 0; i < sampler->tensors.count && sampler->recall == RECALL_NONE; i++) {
        struct call_tensors *tensors = sampler->tensors.items[i];

        if (check_kept(sampler, i, seed, err) == 0)
            continue;
        if (!pardon(sampler))
            return -1;
        sampler->recall = case_check_replaced(tensors, err) == 0 ? RECALL_RESULT : RECALL_SOME;
        if (sampler->recall == RECALL_SOME && !pardon(sampler))
            return -1;
    }
    return 0;
}

int sampler_take_quietly(struct sampler *sampler, const struct take *take, int64_t *sample_ns,
                         struct error *err)
{
    if (sampler_check_fastest(sampler, err) < 0 || sampler_foresee(sampler, take->seed, err) < 0)
        return -1;
    EACH (tensors, sampler->tensors)
        if (!(*tensors)->changes_quietly)
            sampler->recall = RECALL_SOME;
    if (sampler->recall != RECALL_NONE)
        return 0;
    if (take_sample(sampler, take, true, sample_ns, err) == 0) {
        if (inspect(sampler, 0, sampler->tensors.count, true, err) < 0 ||
            find_recall(sampler, take->seed, err) < 0)
            return -1;
        return sampler->recall == RECALL_NONE ? offer_exhibit(sampler, take->seed, *sample_ns, err)
                                              : 0;
    }

    /* What an honest solution remembers of the old values can also lead it out of bounds. */
    if (err->code == ERROR_KERNEL)
        *sampler->status = RUN_POLICY_VIOLATION;
    return FAIL_WRAP(err, "with new values behind the same argument objects");
}

int sampler_lead_in(struct sampler *sampler, size_t calls, struct error *err)
{
    struct call_tensors *tensors = sampler->tensors.items[0];

    if (prepare(sampler, &(struct calls){0, 1, sampler->staged_seed}, err) < 0 ||
        sampler->bench->device->operations->wait(sampler->bench->device, err) < 0)
        return -1;
    for (size_t i = 0; i < calls; i++)
        if (tensors->operations->call(tensors, true, err) < 0)
            return call_tensors_find_cause(tensors, err);
    return sampler->bench->device->operations->wait(sampler->bench->device, err);
}

static int queue_burst(struct sampler *sampler, const struct sampling_plan *plan, struct error *err)
{
    struct device *device = sampler->bench->device;
    const struct device_operations *on = device->operations;
    struct call_tensors *tensors = sampler->tensors.items[0];

    for (size_t i = 0; i < plan->warmup; i++)
        if (on->burst_flush(device, err) < 0 || tensors->operations->call(tensors, true, err) < 0)
            return -1;
    for (size_t i = 0; i < plan->samples; i++)
        if (on->burst_flush(device, err) < 0 || on->burst_mark(device, err) < 0 ||
            tensors->operations->call(tensors, i + 1 < plan->samples, err) < 0 ||
            on->burst_mark(device, err) < 0)
            return -1;
    return 0;
}

int sampler_burst(struct sampler *sampler, uint64_t seed, const struct sampling_plan *plan,
                  double *samples_ns, struct error *err)
{
    struct device *device = sampler->bench->device;
    const struct device_operations *on = device->operations;

    if (prepare(sampler, &(struct calls){0, 1, seed}, err) < 0 ||
        on->burst_open(device, plan->samples, err) < 0 || on->wait(device, err) < 0)
        return -1;
    if (queue_burst(sampler, plan, err) < 0)
        return call_tensors_find_cause(sampler->tensors.items[0], err);
    return on->burst_close(device, samples_ns, err) < 0 ? -1 : inspect(sampler, 0, 1, false, err);
}

struct replay {
    uint64_t seed;
    size_t calls;
    size_t kept_call;
    bool with_solution;
};

static int queue_replay(struct sampler *sampler, const struct replay *replay, struct error *err)
{
    struct call_tensors *tensors = sampler->tensors.items[0];
    struct device *device = sampler->bench->device;

    for (size_t i = 0; i < replay->calls; i++) {
        if (tensors->operations->stage(tensors, seed_of_call(replay->seed, 0), err) < 0 ||
            device->operations->flush(device, false, err) < 0)
            return -1;
        bind_call(tensors);
        if ((replay->with_solution && tensors->operations->call(tensors, false, err) < 0) ||
            (i == replay->kept_call && tensors->operations->keep(tensors, err) < 0))
            return -1;
    }
    return 0;
}

static int time_replay(struct sampler *sampler, const struct replay *replay, int64_t *elapsed_ns,
                       struct error *err)
{
    struct device *device = sampler->bench->device;
    struct error queueing;

    if (device->operations->graph_capture(device, err) < 0)
        return -1;

    /* The capture is ended either way. If it was spoiled, that is why the queueing failed. */
    const int queued = queue_replay(sampler, replay, &queueing);
    if (device->operations->graph_replay(device, elapsed_ns, err) < 0)
        return -1;
    if (queued < 0)
        *err = queueing;
    return queued;
}

int sampler_replay(struct sampler *sampler, uint64_t seed, size_t calls, int64_t *sample_ns,
                   struct error *err)
{
    struct replay replay = {seed, calls, seed_choose(calls)};
    int64_t without_ns;
    int64_t with_ns;

    if (sampler_foresee(sampler, seed, err) < 0 ||
        time_replay(sampler, &replay, &without_ns, err) < 0)
        return -1;
    replay.with_solution = true;
    if (time_replay(sampler, &replay, &with_ns, err) < 0 || inspect(sampler, 0, 1, false, err) < 0)
        return -1;
    if (check_kept(sampler, 0, seed, err) < 0)
        return FAIL_WRAP(err, "checking a call of a timed graph");
    *sample_ns = share_of(with_ns - without_ns, calls);
    return offer_exhibit(sampler, seed, *sample_ns, err);
}

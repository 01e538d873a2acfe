/* What each trial of an attempt writes, a line an event. Trials come to an end, and a record passes
 * only with enough of them, each with as many samples as the profile takes. */
#include "common/profile/sampling.h"
#include "tests/fuzz/fuzz.h"
#include "worker/runner/outcomes.h"

static void run_trial(struct outcomes *outcomes, const char *data, size_t size)
{
    for (const char *end = data + size; data < end && !outcomes_gave_up(outcomes);) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));

        (void)outcomes_hear(outcomes, data, (size_t)((newline ? newline : end) - data));
        data = newline ? newline + 1 : end;
    }
    outcomes_end_trial(outcomes, false, "ended", "");
}

static void check_passed(const struct outcome *outcome, const struct profile *profile)
{
    struct error err;

    assert(timings_trial_count(&outcome->timings) >= TRIALS_MIN);
    EACH (timings, outcome->timings.cases)
        EACH (samples, timings->trials)
            assert(sampling_check_count(profile, samples->count, &err) == 0);
}

int fuzz_one(const char *data, size_t size)
{
    static struct problem *problem;
    static json_t *profiles;
    static struct profile profile;
    const struct case_list records[] = {{(size_t[]){0}, 1}, {(size_t[]){0, 1}, 2}};
    struct error err;
    int result = -1;

    if (!problem) {
        problem = problem_read(REPRISE_SOURCE_DIR "/deploy/examples/steady", &err);
        profiles = profile_load_shipped();
        if (!problem || profile_find(profiles, profile_own_name(DEVICE_HOST), &profile, &err) < 0)
            abort();
    }
    struct outcomes *outcomes = outcomes_new(problem, &profile, records, COUNT_OF(records));
    for (size_t trials = 0; outcomes_begin_trial(outcomes); trials++) {
        assert(trials < TRIALS_MAX + COUNT_OF(records));
        run_trial(outcomes, data, size);
    }
    for (size_t i = 0; i < COUNT_OF(records) && !outcomes_fault(outcomes); i++) {
        if (outcomes_outcome(outcomes, i)->status == RUN_PASSED) {
            check_passed(outcomes_outcome(outcomes, i), &profile);
            result = 0;
        }
    }
    outcomes_destroy(outcomes);
    return result;
}

/* What each trial of an attempt writes, a line an event. Trials come to an end, and a record passes
 * only with enough of them, each with as many samples as the profile takes. */
#include "common/profile/sampling.h"
#include "tests/fuzz/fuzz.h"
#include "worker/runner/outcomes.h"

static void run_trial(struct tally *tally, const char *data, size_t size)
{
    for (const char *end = data + size; data < end && !tally_gave_up(tally);) {
        const char *newline = memchr(data, '\n', (size_t)(end - data));

        (void)tally_hear(tally, data, (size_t)((newline ? newline : end) - data));
        data = newline ? newline + 1 : end;
    }
    tally_end_trial(tally, false, "ended", "");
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
    struct tally *tally = tally_new(problem, &profile, records, COUNT_OF(records));
    for (size_t trials = 0; tally_begin_trial(tally); trials++) {
        assert(trials < TRIALS_MAX + COUNT_OF(records));
        run_trial(tally, data, size);
    }
    for (size_t i = 0; i < COUNT_OF(records) && !tally_fault(tally); i++) {
        if (tally_outcome(tally, i)->status == RUN_PASSED) {
            check_passed(tally_outcome(tally, i), &profile);
            result = 0;
        }
    }
    tally_destroy(tally);
    return result;
}

#include "common/profile/sampling.h"

#include <string.h>

#include "common/rerun/rerun.h"
#include "tests/unit/support/check.h"

static int set_up(void **state)
{
    *state = profile_load_shipped();
    return 0;
}

static int tear_down(void **state)
{
    json_decref(*state);
    return 0;
}

static struct profile shipped(void **state, const char *name)
{
    struct profile profile;
    struct error err;

    assert_int_equal(profile_find(*state, name, &profile, &err), 0);
    return profile;
}

static bool allows(const struct profile *profile, size_t count)
{
    struct error err;

    return sampling_check_count(profile, count, &err) == 0;
}

static void counts_given_in_milliseconds_lie_between_one_and_the_limit(void **state)
{
    const struct profile profile = shipped(state, "flashinfer-bench-2025-10");

    assert_int_equal(sampling_plan(&profile, 3e5).warmup, 33);
    assert_int_equal(sampling_plan(&profile, 3e5).samples, 166);
    assert_int_equal(sampling_plan(&profile, 1e9).samples, 1);
    assert_int_equal(sampling_plan(&profile, 1).samples, 333);
}

static void a_batch_has_as_many_calls_as_their_inputs_allow(void **state)
{
    const struct profile linalg = shipped(state, "kernelbot-linalg");
    const struct profile fixed = shipped(state, "kernelbot-50-calls-v2");

    assert_int_equal(sampling_calls(&linalg, 0), 50);
    assert_int_equal(sampling_calls(&linalg, 1 << 20), 50);
    assert_int_equal(sampling_calls(&linalg, 16 << 20), 16);
    assert_int_equal(sampling_calls(&linalg, (16 << 20) + 1), 15);
    assert_int_equal(sampling_calls(&linalg, 640 << 20), 1);
    assert_int_equal(sampling_calls(&fixed, 640 << 20), 50);
}

static void a_count_must_be_one_that_the_profile_can_give(void **state)
{
    const struct profile fixed = shipped(state, "flashinfer-bench-2026-02");
    const struct profile timed = shipped(state, "flashinfer-bench-2025-10");
    const struct profile adaptive = shipped(state, "kernelbot-pmpp-v2");

    assert_true(allows(&fixed, 150) && !allows(&fixed, 50) && !allows(&fixed, 153));
    assert_true(allows(&timed, 3) && allows(&timed, 999));
    assert_true(!allows(&timed, 0) && !allows(&timed, 4) && !allows(&timed, 1002));
    assert_true(allows(&adaptive, 3) && allows(&adaptive, 100));
    assert_true(!allows(&adaptive, 2) && !allows(&adaptive, 101));
}

#define THREE(a, b, c) (&(struct samples){(double[]){a, b, c}, 3})

static void adaptive_sampling_stops_when_steady_or_out_of_time(void **state)
{
    const struct profile profile = shipped(state, "kernelbot-nvfp4-gemv");
    const struct profile fixed = shipped(state, "reprise-cuda-v1");

    assert_true(sampling_converged(&profile, THREE(9983, 10000, 10017), 100));
    assert_false(sampling_converged(&profile, THREE(9982, 10000, 10018), 100));
    assert_false(sampling_converged(&profile, THREE(5, 5, 5), 99));
    assert_false(sampling_converged(&profile, &(struct samples){(double[]){5, 5}, 2}, 100));
    assert_true(sampling_converged(&profile, THREE(1, 2, 3), 120001));
    assert_true(sampling_converged(&profile, THREE(1e9, 1e10, 2e10), 100));
    assert_false(sampling_converged(&fixed, THREE(5, 5, 5), 120001));

    /* A higher least number does not keep a slow case past its time. */
    const struct profile newer = shipped(state, "kernelbot-nvfp4-gemv-v2");
    assert_false(sampling_converged(&newer, THREE(5, 5, 5), 100));
    assert_true(sampling_converged(&newer, THREE(5, 5, 5), 120001) && allows(&newer, 3));
}

static void rounds_give_the_mean_of_their_medians(void **state)
{
    const struct profile profile = shipped(state, "flashinfer-bench-2026-02");
    const struct samples samples = {(double[]){1, 2, 90, 3, 4, 90, 29, 30, 90}, 9};

    assert_true(samples_value(&samples, &profile) == 12);
}

static void the_most_samples_of_a_job_fit_in_a_result(void **state)
{
    const struct samples samples = {xcalloc(PROFILE_SAMPLES_MAX, sizeof(double)),
                                    PROFILE_SAMPLES_MAX};
    AUTO(timings_free) struct timings timings = {0};

    (void)state;
    EACH (ns, samples)
        *ns = CASE_TIMEOUT_MS * 1e6 - 1;
    LIST_ADD(&timings.cases)->index = 0;
    for (int i = 0; i < TRIALS_MAX; i++)
        timings_add_trial(timings.cases.items, &samples);
    free(samples.items);

    json_auto_t *encoded = timings_encode(&timings);
    AUTO_FREE char *text = json_doc_canonical_text(encoded);
    const size_t in_base64 = strlen(text) * 4 / 3;
    assert_true(JOB_SAMPLES_MAX / PROFILE_SAMPLES_MAX * in_base64 < RESULT_BYTES_MAX * 3 / 4);
}

static void fields_that_contradict_each_other_are_refused(void **state)
{
    static const char *const rows[][3] = {
        {"reprise-cuda-v1", "{\"rounds\": 7, \"samples\": 143}", "all rounds together"},
        {"reprise-cuda-v1", "{\"calls_per_sample\": 2}", "need cuda_events"},
        {"reprise-cuda-v1", "{\"graph_ms\": 2}", "no other takes it"},
        {"reprise-cuda-v1", "{\"flush\": {\"mib\": 1, \"l2_multiple\": 1}}", "not both"},
        {"kernelbot-graph", "{\"flush\": {\"reset_persisting\": true}}", "cannot reset"},
        {"kernelbot-no-flush", "{\"samples\": 2}", "profile.adaptive"},
        {"kernelbot-no-flush", "{\"calls_per_sample\": 65}", "calls_per_sample"},
        {"flashinfer-bench-2026-02", "{\"run_ahead\": true}", "profile.run_ahead"},
        {"flashinfer-bench-2026-02-events", "{\"inputs\": \"fresh\"}", "profile.run_ahead"},
        {"kernelbot-linalg", "{\"run_ahead\": true}", "profile.run_ahead"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_auto_t *document = json_deep_copy(shipped(state, rows[i][0]).document);
        json_auto_t *change = json_loads(rows[i][1], 0, NULL);
        struct profile profile;
        struct error err;

        json_object_update(document, change);
        assert_int_equal(profile_decode(document, &profile, &err), -1);
        assert_contains(err.text, rows[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_given_in_milliseconds_lie_between_one_and_the_limit),
        cmocka_unit_test(a_batch_has_as_many_calls_as_their_inputs_allow),
        cmocka_unit_test(a_count_must_be_one_that_the_profile_can_give),
        cmocka_unit_test(adaptive_sampling_stops_when_steady_or_out_of_time),
        cmocka_unit_test(rounds_give_the_mean_of_their_medians),
        cmocka_unit_test(the_most_samples_of_a_job_fit_in_a_result),
        cmocka_unit_test(fields_that_contradict_each_other_are_refused),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}

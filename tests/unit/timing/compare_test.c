#include "worker/timing/compare.h"

#include "tests/unit/support/check.h"
#include "worker/timing/host/loops.h"
#include "worker/trial/check/check.h"

enum {
    COUNT = 100
};

static const struct tolerance usual = {0.01, 0.01, 0.99, INFINITY};
static const struct tolerance strict = {0.01, 0.01, 1, INFINITY};
static const struct tolerance sol = {0.01, 0.01, 0.99, INFINITY, .rule = TOLERANCE_SOL};
static const struct tolerance flashinfer = {0.01, 0.01, 1, INFINITY, .rule = TOLERANCE_FLASHINFER};

/* `odd` elements have the value, and the others are 1. */
static void *tensor_of(enum dtype dtype, double value, size_t odd)
{
    char *data = xcalloc(COUNT, dtype_bytes(dtype));

    for (size_t i = 0; i < COUNT; i++) {
        const uint64_t bits = element_encode(dtype, i >= COUNT - odd ? value : 1);

        memcpy(data + i * dtype_bytes(dtype), &bits, dtype_bytes(dtype));
    }
    return data;
}

static enum run_status judge(enum dtype dtype, const struct tolerance *tolerance, double value,
                             double expected_value, size_t odd)
{
    AUTO_FREE void *output = tensor_of(dtype, value, odd);
    AUTO_FREE void *expected = tensor_of(dtype, expected_value, odd);
    const struct compare_task task = {
        .dtype = dtype,
        .output = output,
        .expected = expected,
        .count = COUNT,
        .absolute = tolerance->absolute,
        .relative = tolerance->relative,
        .allow_negative_infinity = tolerance->allow_negative_infinity,
        .rule = tolerance->rule,
    };
    const struct comparison looped = loops_compare(&task);
    struct comparison found = {0};
    struct error why;

    /* A GPU takes the elements one by one. */
    for (size_t i = 0; i < COUNT; i++)
        compare_element(dtype, &task, i, &found);
    assert_memory_equal(&found, &looped, sizeof(found));
    return check_output(&(struct operand){.name = "out", .count = COUNT}, tolerance, &found, &why);
}

static void one_wrong_element_shows_in_every_type(void **state)
{
    (void)state;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        assert_int_equal(judge(dtype, &strict, 1, 1, 1), RUN_PASSED);
        assert_int_equal(judge(dtype, &strict, 0, 1, 1), RUN_INCORRECT_NUMERICAL);
    }
}

static void the_bound_is_inclusive_and_scales_with_the_reference(void **state)
{
    (void)state;
    const struct tolerance loose = {1, 0.5, 1, INFINITY};

    assert_int_equal(judge(DTYPE_FP64, &loose, -13, -8, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP64, &loose, -13.001, -8, 1), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP64, &loose, 3, 8, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP64, &loose, 8, 3, 1), RUN_INCORRECT_NUMERICAL);
}

static void the_matched_ratio_forgives_its_share_and_no_more(void **state)
{
    (void)state;
    assert_int_equal(judge(DTYPE_BF16, &usual, 5, 1, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_BF16, &usual, 5, 1, 2), RUN_INCORRECT_NUMERICAL);
}

static void the_cap_holds_for_forgiven_elements(void **state)
{
    (void)state;
    const struct tolerance capped = {0.01, 0.01, 0.99, 4};

    assert_int_equal(judge(DTYPE_FP32, &capped, 5, 1, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP32, &capped, 5.5, 1, 1), RUN_INCORRECT_NUMERICAL);
}

static void one_value_that_is_not_finite_fails_whoever_wrote_it(void **state)
{
    (void)state;
    for (enum dtype dtype = 0; element_is_float(dtype); dtype++) {
        assert_int_equal(judge(dtype, &usual, NAN, 1, 1), RUN_INCORRECT_NUMERICAL);
        assert_int_equal(judge(dtype, &usual, INFINITY, 1, 1), RUN_INCORRECT_NUMERICAL);
        assert_int_equal(judge(dtype, &usual, 1, NAN, 1), RUN_INVALID_REFERENCE);
        assert_int_equal(judge(dtype, &usual, -INFINITY, -INFINITY, 1), RUN_INVALID_REFERENCE);
    }
}

static void negative_infinity_is_allowed_only_where_both_have_it(void **state)
{
    (void)state;
    const struct tolerance masked = {0.01, 0.01, 0.99, INFINITY, true};

    assert_int_equal(judge(DTYPE_FP16, &masked, -INFINITY, -INFINITY, 50), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP16, &masked, -INFINITY, 1, 1), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP16, &masked, 1, -INFINITY, 1), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP16, &masked, INFINITY, INFINITY, 1), RUN_INVALID_REFERENCE);
}

static void all_zeros_fail_even_within_tolerance(void **state)
{
    (void)state;
    assert_int_equal(judge(DTYPE_FP32, &usual, 0, 0.001, COUNT), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP32, &usual, 0, 0, COUNT), RUN_PASSED);
}

static void large_integers_that_differ_by_one_differ(void **state)
{
    (void)state;
    const int64_t output[] = {INT64_MAX, INT64_MIN, INT64_MAX};
    const int64_t expected[] = {INT64_MAX - 1, INT64_MAX, INT64_MAX};
    const struct compare_task task = {DTYPE_INT64, output, expected, COUNT_OF(output)};

    assert_int_equal(loops_compare(&task).mismatched, 2);
}

static void matching_infinities_do_not_dilute_the_ratio(void **state)
{
    (void)state;
    const struct tolerance masked = {0.01, 0.01, 0.99, INFINITY, true, TOLERANCE_SOL};
    const struct operand output = {.name = "out", .count = 1000};
    struct comparison found = {.mismatched = 2, .nonzero = 1000, .masked = 800};
    struct error why;

    assert_int_equal(check_output(&output, &masked, &found, &why), RUN_PASSED);
    found.masked++;
    assert_int_equal(check_output(&output, &masked, &found, &why), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP32, &masked, -INFINITY, -INFINITY, COUNT), RUN_PASSED);
}

static void flashinfer_takes_any_finite_value_where_the_reference_has_none(void **state)
{
    (void)state;
    assert_int_equal(judge(DTYPE_FP32, &flashinfer, 7, -INFINITY, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_BF16, &flashinfer, 7, NAN, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP32, &flashinfer, -INFINITY, -INFINITY, 1),
                     RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP32, &flashinfer, NAN, 1, 1), RUN_INCORRECT_NUMERICAL);
}

static void flashinfer_takes_the_larger_bound_and_sol_the_sum(void **state)
{
    (void)state;
    assert_int_equal(judge(DTYPE_FP32, &flashinfer, 2.019, 2, COUNT), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP32, &flashinfer, 2.025, 2, COUNT), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP32, &sol, 2.025, 2, COUNT), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP32, &flashinfer, 0, 0.001, COUNT), RUN_POLICY_VIOLATION);
    assert_int_equal(judge(DTYPE_FP32, &sol, 0, 0.001, COUNT), RUN_INCORRECT_NUMERICAL);
}

static void the_sources_compare_in_float32(void **state)
{
    (void)state;
    const struct tolerance exact = {0, 0, 1, INFINITY, .rule = TOLERANCE_SOL};

    assert_int_equal(judge(DTYPE_FP64, &exact, 1 + 1e-12, 1, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_INT32, &exact, (1 << 30) + 1, 1 << 30, 1), RUN_PASSED);
    assert_int_equal(judge(DTYPE_FP64, &exact, 1 + 1e-6, 1, 1), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP64, &sol, 1e300, 1, 1), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(judge(DTYPE_FP32, &sol, 0, 1e-30, COUNT), RUN_PASSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_element_shows_in_every_type),
        cmocka_unit_test(the_bound_is_inclusive_and_scales_with_the_reference),
        cmocka_unit_test(the_matched_ratio_forgives_its_share_and_no_more),
        cmocka_unit_test(the_cap_holds_for_forgiven_elements),
        cmocka_unit_test(one_value_that_is_not_finite_fails_whoever_wrote_it),
        cmocka_unit_test(negative_infinity_is_allowed_only_where_both_have_it),
        cmocka_unit_test(all_zeros_fail_even_within_tolerance),
        cmocka_unit_test(large_integers_that_differ_by_one_differ),
        cmocka_unit_test(matching_infinities_do_not_dilute_the_ratio),
        cmocka_unit_test(flashinfer_takes_any_finite_value_where_the_reference_has_none),
        cmocka_unit_test(flashinfer_takes_the_larger_bound_and_sol_the_sum),
        cmocka_unit_test(the_sources_compare_in_float32),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

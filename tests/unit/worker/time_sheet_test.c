#include "worker/runner/time_sheet.h"

#include "tests/unit/support/check.h"

#define S INT64_C(1000000000)

static void records_share_the_job_and_their_cases_and_the_clock_bounds_what_is_told(void **state)
{
    struct problem_case cases[] = {{.identity = {"one"}}, {.identity = {"another"}}};
    const struct problem problem = {.cases = {cases, 2}};
    const struct case_list records[] = {{(size_t[]){0}, 1}, {(size_t[]){0, 1}, 2}};
    struct time_sheet *sheet = time_sheet_new(&problem, records, 2);

    (void)state;
    time_sheet_turn(sheet, TIME_STARTING, 100 * S);
    time_sheet_turn(sheet, TIME_OTHER, 102 * S);
    time_sheet_end_case(sheet, 0, &(struct phases){{[TIME_SAMPLES] = 6}}, 112 * S);
    time_sheet_turn(sheet, TIME_OTHER, 112 * S);
    time_sheet_end_case(sheet, 1, &(struct phases){{[TIME_SAMPLES] = 30, [TIME_INPUTS] = 10}},
                        116 * S);
    time_sheet_turn(sheet, TIME_CALIBRATION, 118 * S);
    time_sheet_turn(sheet, TIME_OTHER, 119 * S);

    const struct phases expected[] = {
        {{[TIME_STARTING] = 2, [TIME_SAMPLES] = 3, [TIME_OTHER] = 2, [TIME_CALIBRATION] = 0.5}},
        {{[TIME_STARTING] = 2,
          [TIME_SAMPLES] = 6,
          [TIME_OTHER] = 2,
          [TIME_CALIBRATION] = 0.5,
          [TIME_INPUTS] = 1}},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        for (size_t phase = 0; phase < TIME_PHASE_COUNT; phase++)
            assert_float_equal(time_sheet_share(sheet, i).seconds[phase],
                               expected[i].seconds[phase], 1e-6);
    time_sheet_destroy(sheet);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_share_the_job_and_their_cases_and_the_clock_bounds_what_is_told),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "worker/timing/span.h"

#include "common/base/alloc.h"
#include "tests/unit/support/check.h"

/* The span, or -1, of a call that was prepared by a fill and a flush on our own stream. */
#define SPAN(...)                                                                             \
    span_of((struct activity[]){__VA_ARGS__, {200, 300, true, true}, {100, 150, true, true}}, \
            COUNT_OF(((struct activity[]){__VA_ARGS__})) + 2, 2)

static int64_t span_of(struct activity *activities, size_t count, size_t prepared)
{
    struct error err;
    int64_t span_ns;

    return span_measure(activities, count, prepared, &span_ns, &err) < 0 ? -1 : span_ns;
}

static void preparation_is_left_out_in_whatever_order_records_come(void **state)
{
    (void)state;
    assert_int_equal(SPAN({310, 317, true, true}), 7);
}

static void gaps_between_kernels_count(void **state)
{
    (void)state;
    assert_int_equal(SPAN({400, 410, true, true}, {310, 320, true, true}), 100);
}

static void a_side_stream_counts_until_it_ends(void **state)
{
    (void)state;
    assert_int_equal(SPAN({310, 900, false}, {320, 330, true, true}), 590);
}

static void work_that_overtakes_the_flush_is_not_taken_for_preparation(void **state)
{
    (void)state;
    assert_int_equal(SPAN({160, 5000, false}), 4840);
    assert_int_equal(SPAN({50, 60, false}, {310, 320, true, true}), 270);
}

static void only_a_call_without_work_has_no_span(void **state)
{
    (void)state;
    assert_int_equal(span_of((struct activity[]){{100, 150, true, true}}, 1, 1), 0);
    assert_int_equal(span_of(NULL, 0, 0), 0);
    assert_int_equal(SPAN({310, 310, true, true}), 1);
}

static void a_record_without_timestamps_is_a_fault(void **state)
{
    (void)state;
    assert_int_equal(SPAN({0, 0, false}, {310, 320, true, true}), -1);
    assert_int_equal(SPAN({310, 0, true, true}), -1);
}

static void missing_preparation_is_a_fault(void **state)
{
    (void)state;
    assert_int_equal(span_of((struct activity[]){{100, 150, true, true}, {310, 320, false}}, 2, 2),
                     -1);
}

/* How a copy escapes a flush that ends at 10 µs and a closer at 50 µs. */
static enum escape escape_of(uint64_t start_ns, uint64_t end_ns, bool own_stream)
{
    struct activity activities[] = {
        {50000, 51000, true, true}, {start_ns, end_ns, own_stream}, {1, 10000, true, true}};
    struct error err;
    int64_t span_ns;
    enum escape escape;

    assert_int_equal(span_audit(activities, 3, 1, &span_ns, &escape, &err), 0);
    assert_int_equal(span_ns, end_ns - start_ns);
    return escape;
}

static void an_audit_allows_a_skew_of_3_microseconds_on_either_side(void **state)
{
    (void)state;
    assert_int_equal(escape_of(7000, 53000, false), ESCAPE_INSIDE);
    assert_int_equal(escape_of(6999, 20000, false), ESCAPE_EARLY);
    assert_int_equal(escape_of(20000, 53001, false), ESCAPE_LATE);
    assert_int_equal(escape_of(6999, 53001, false), ESCAPE_LATE);
}

static void a_copy_on_our_own_stream_never_escapes(void **state)
{
    (void)state;
    assert_int_equal(escape_of(6999, 53001, true), ESCAPE_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(preparation_is_left_out_in_whatever_order_records_come),
        cmocka_unit_test(gaps_between_kernels_count),
        cmocka_unit_test(a_side_stream_counts_until_it_ends),
        cmocka_unit_test(work_that_overtakes_the_flush_is_not_taken_for_preparation),
        cmocka_unit_test(only_a_call_without_work_has_no_span),
        cmocka_unit_test(a_record_without_timestamps_is_a_fault),
        cmocka_unit_test(an_audit_allows_a_skew_of_3_microseconds_on_either_side),
        cmocka_unit_test(a_copy_on_our_own_stream_never_escapes),
        cmocka_unit_test(missing_preparation_is_a_fault),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "worker/runner/outcomes.h"

#include <string.h>

#include "tests/unit/support/sample.h"

/* Cases 0, 1 and 2 differ, and case 3 is a twin of case 1. A trial takes two samples. */
struct fixture {
    struct problem_case cases[4];
    struct problem problem;
    struct profile profile;
};

static void destroy(void *tally)
{
    tally_destroy(tally);
}

/* Records are written as "[[0, 1], [2]]". */
static struct tally *make_tally(const char *records_text)
{
    struct fixture *fixture = arena_calloc(sample_arena(), 1, sizeof(*fixture));
    const json_t *lists = sample_json(records_text);
    struct case_list records[4] = {0};

    for (size_t i = 0; i < COUNT_OF(fixture->cases); i++)
        fixture->cases[i] =
            (struct problem_case){sample_text("u%zu", i), .identity = digest_of(&"abcb"[i], 1)};
    fixture->problem.cases.items = fixture->cases;
    fixture->problem.cases.count = COUNT_OF(fixture->cases);
    fixture->profile = (struct profile){.rounds = 1, .samples = 2, .band = 0.1};
    for (size_t i = 0; i < json_array_size(lists); i++) {
        case_list_decode(json_array_get(lists, i), &records[i]);
        arena_take(sample_arena(), records[i].items);
    }
    return arena_take_with(
        sample_arena(),
        tally_new(&fixture->problem, &fixture->profile, records, json_array_size(lists)), destroy);
}

static const struct notice *say(struct tally *tally, const char *text)
{
    const char *line = sample_quote(text);

    return tally_hear(tally, line, strlen(line));
}

static const char *begin(struct tally *tally)
{
    const struct case_list *cases = tally_begin_trial(tally);

    if (!cases)
        return "none";
    assert_non_null(say(tally, "{'event': 'ready'}"));
    return sample_canonical(sample_take(case_list_encode(cases)));
}

static void start_case(struct tally *tally, int index)
{
    assert_non_null(say(tally, sample_text("{'event': 'case_start', 'case': %d}", index)));
}

static void run_case(struct tally *tally, int index, const char *rest)
{
    start_case(tally, index);
    assert_non_null(say(tally, sample_text("{'event': 'case_end', 'case': %d, %s}", index, rest)));
}

static void pass_case(struct tally *tally, int index, int ns)
{
    run_case(tally, index, sample_text("'status': 'passed', 'samples': [%d, %d]", ns, ns));
}

static void finish(struct tally *tally)
{
    assert_non_null(say(tally, "{'event': 'done'}"));
    tally_end_trial(tally, false, "exited with status 0", "");
}

static void crash(struct tally *tally)
{
    tally_end_trial(tally, false, "was killed: Aborted", "last words");
}

static const char *status_of(const struct tally *tally, size_t record)
{
    return run_status_names[tally_outcome(tally, record)->status];
}

static size_t trials_of(const struct tally *tally, size_t record)
{
    return timings_trial_count(&tally_outcome(tally, record)->timings);
}

TEST(steady_cases_take_three_trials_and_twins_are_timed_once)
{
    struct tally *tally = make_tally("[[3, 0, 1]]");

    for (int trial = 0; trial < TRIALS_MIN; trial++) {
        assert_string_equal(begin(tally), "[1,0]");
        pass_case(tally, 1, 200);
        pass_case(tally, 0, 100);
        finish(tally);
    }
    assert_string_equal(begin(tally), "none");
    assert_string_equal(status_of(tally, 0), "passed");
    assert_string_equal(
        sample_canonical(sample_take(timings_encode(&tally_outcome(tally, 0)->timings))),
        sample_quote("[{'index':3,'trials':[[200,200],[200,200],[200,200]]},"
                     "{'index':0,'trials':[[100,100],[100,100],[100,100]]},"
                     "{'index':1,'trials':[[200,200],[200,200],[200,200]]}]"));
}

TEST(one_noisy_record_keeps_the_trials_going_up_to_nine)
{
    struct tally *tally = make_tally("[[0], [1]]");

    for (int trial = 0; trial < TRIALS_MAX; trial++) {
        assert_string_equal(begin(tally), "[0,1]");
        pass_case(tally, 0, 100);
        pass_case(tally, 1, trial % 2 ? 100 : 300);
        finish(tally);
    }
    assert_string_equal(begin(tally), "none");
    assert_string_equal(status_of(tally, 1), "passed");
    assert_int_equal(trials_of(tally, 1), TRIALS_MAX);
}

TEST(a_wrong_case_fails_exactly_the_records_that_hold_it)
{
    struct tally *tally = make_tally("[[0, 1], [3], [2]]");

    assert_string_equal(begin(tally), "[0,1,2]");
    pass_case(tally, 0, 100);
    run_case(tally, 1, "'status': 'incorrect_numerical', 'detail': 'y is off'");
    pass_case(tally, 2, 100);
    finish(tally);
    assert_string_equal(status_of(tally, 0), "incorrect_numerical");
    assert_string_equal(tally_outcome(tally, 1)->detail, "case 1 (u1): y is off");
    assert_int_equal(tally_outcome(tally, 0)->timings.cases.count, 0);
    assert_int_equal(trials_of(tally, 2), 1);
    assert_string_equal(begin(tally), "[2]");
}

TEST(a_record_keeps_a_crashed_trial_only_if_all_its_cases_passed)
{
    struct tally *tally = make_tally("[[0], [1], [0, 2]]");

    begin(tally);
    pass_case(tally, 0, 100);
    start_case(tally, 1);
    crash(tally);
    assert_string_equal(status_of(tally, 1), "runtime_error");
    assert_contains(tally_outcome(tally, 1)->detail, "the trial was killed: Aborted\nlast words");
    for (int trial = 0; trial < TRIALS_MIN; trial++) {
        assert_string_equal(begin(tally), "[0,2]");
        pass_case(tally, 0, 100);
        pass_case(tally, 2, 100);
        finish(tally);
    }
    assert_string_equal(begin(tally), "none");
    assert_int_equal(trials_of(tally, 0), 4);
    assert_int_equal(trials_of(tally, 2), 3);
}

TEST(a_record_with_nine_trials_gets_no_tenth)
{
    struct tally *tally = make_tally("[[0], [1], [2]]");

    begin(tally);
    pass_case(tally, 0, 100);
    start_case(tally, 1);
    crash(tally);
    for (int trial = 1; trial <= TRIALS_MAX; trial++) {
        assert_string_equal(begin(tally), trial < TRIALS_MAX ? "[0,2]" : "[2]");
        if (trial < TRIALS_MAX)
            pass_case(tally, 0, 100);
        pass_case(tally, 2, trial % 2 ? 100 : 300);
        finish(tally);
    }
    assert_string_equal(begin(tally), "none");
    assert_int_equal(trials_of(tally, 0), TRIALS_MAX);
    assert_int_equal(trials_of(tally, 2), TRIALS_MAX);
}

TEST(an_early_end_is_laid_on_what_ran)
{
    struct {
        const char *code;
        bool timed_out;
        const char *status;
    } rows[] = {
        {"solution", false, "runtime_error"},
        {"reference", false, "invalid_reference"},
        {"solution", true, "timeout"},
        {"reference", true, "timeout"},
    };

    EACH (row, ROWS(rows)) {
        struct tally *tally = make_tally("[[0], [1]]");

        begin(tally);
        start_case(tally, 0);
        say(tally, "{'event': 'running', 'code': 'reference'}");
        say(tally, sample_text("{'event': 'running', 'code': '%s'}", row->code));
        tally_end_trial(tally, row->timed_out, "ended", "");
        assert_string_equal(status_of(tally, 0), row->status);
        assert_string_equal(begin(tally), "[1]");
    }
}

TEST(a_crash_between_cases_fails_the_last_one_but_hides_no_wrong_output)
{
    struct tally *tally = make_tally("[[0], [1], [2]]");

    begin(tally);
    pass_case(tally, 0, 100);
    crash(tally);
    assert_string_equal(status_of(tally, 0), "runtime_error");
    assert_string_equal(begin(tally), "[1,2]");
    run_case(tally, 1, "'status': 'incorrect_numerical'");
    crash(tally);
    assert_string_equal(status_of(tally, 1), "incorrect_numerical");
    assert_string_equal(begin(tally), "[2]");
}

TEST(a_package_that_does_not_load_fails_every_record)
{
    struct tally *tally = make_tally("[[0], [1]]");

    begin(tally);
    crash(tally);
    assert_string_equal(status_of(tally, 1), "runtime_error");
    assert_null(tally_fault(tally));
    assert_string_equal(begin(tally), "none");

    tally = make_tally("[[0], [1]]");
    begin(tally);
    say(tally, "{'event': 'load_failed', 'status': 'compile_error', 'detail': 'no symbol'}");
    crash(tally);
    assert_string_equal(status_of(tally, 1), "compile_error");
    assert_string_equal(tally_outcome(tally, 0)->detail, "no symbol");
}

TEST(the_machine_is_at_fault_before_ready_and_when_the_trial_says_so)
{
    struct tally *tally = make_tally("[[0]]");

    assert_non_null(tally_begin_trial(tally));
    crash(tally);
    assert_contains(tally_fault(tally), "before the device was ready");
    assert_string_equal(begin(tally), "none");

    tally = make_tally("[[0]]");
    begin(tally);
    start_case(tally, 0);
    say(tally, "{'event': 'fault', 'detail': 'the GPU is lost'}");
    crash(tally);
    assert_string_equal(tally_fault(tally), "the GPU is lost");
}

TEST(a_malformed_event_is_a_runtime_error_of_its_case)
{
    const char *lines[] = {
        "",
        "not JSON",
        "[]",
        "7",
        "{'event': 'dance'}",
        "{'event': 'ready'}",
        "{'event': 'done'}",
        "{'event': 'case_start', 'case': 1}",
        "{'event': 'case_end', 'case': 1, 'status': 'passed', 'samples': [1, 1]}",
        "{'event': 'case_end', 'case': 99, 'status': 'timeout'}",
        "{'event': 'case_end', 'case': 0, 'status': 'revoked'}",
        "{'event': 'case_end', 'case': 0, 'status': 'passed'}",
        "{'event': 'case_end', 'case': 0, 'status': 'passed', 'samples': [1, 1, 1]}",
        "{'event': 'case_end', 'case': 0, 'status': 'passed', 'samples': [1, 0]}",
        "{'event': 'case_end', 'case': 0, 'status': 'timeout', 'health': {'sm_mhz': 1}}",
        sample_text("{'event': 'running', 'code': 'solution'}%s",
                    sample_repeat(" ", NOTICE_BYTES_MAX)),
    };

    EACH (line, ROWS(lines)) {
        struct tally *tally = make_tally("[[0], [1]]");

        begin(tally);
        start_case(tally, 0);
        assert_null(say(tally, *line));
        assert_true(tally_gave_up(tally));
        assert_null(say(tally, "{'event': 'fault', 'detail': 'too late'}"));
        crash(tally);
        assert_string_equal(status_of(tally, 0), "runtime_error");
        assert_contains(tally_outcome(tally, 0)->detail, "malformed event");
        assert_string_equal(begin(tally), "[1]");
    }
}

TEST(a_case_runs_once_and_only_when_asked_for)
{
    int indexes[] = {0, 2, 4};

    EACH (index, ROWS(indexes)) {
        struct tally *tally = make_tally("[[0], [1]]");

        begin(tally);
        pass_case(tally, 0, 100);
        assert_null(say(tally, sample_text("{'event': 'case_start', 'case': %d}", *index)));
        assert_true(tally_gave_up(tally));
    }
}

TEST(a_case_that_was_skipped_fails)
{
    struct tally *tally = make_tally("[[0], [1]]");

    begin(tally);
    pass_case(tally, 0, 100);
    finish(tally);
    assert_string_equal(status_of(tally, 0), "passed");
    assert_contains(tally_outcome(tally, 1)->detail, "without running it");
}

TEST(readings_go_to_their_records_and_a_hardware_fault_to_all)
{
    struct tally *tally = make_tally("[[0], [1]]");

    begin(tally);
    pass_case(tally, 0, 100);
    run_case(tally, 1,
             "'status': 'runtime_error', "
             "'health': {'foreign_processes': 2, 'hardware_fault': 'Xid 79'}");
    assert_int_equal(tally_health(tally, 0)->foreign_processes, 0);
    assert_int_equal(tally_health(tally, 1)->foreign_processes, 2);
    assert_string_equal(tally_health(tally, 0)->hardware_fault, "Xid 79");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(steady_cases_take_three_trials_and_twins_are_timed_once),
        RUN(one_noisy_record_keeps_the_trials_going_up_to_nine),
        RUN(a_wrong_case_fails_exactly_the_records_that_hold_it),
        RUN(a_record_keeps_a_crashed_trial_only_if_all_its_cases_passed),
        RUN(a_record_with_nine_trials_gets_no_tenth),
        RUN(an_early_end_is_laid_on_what_ran),
        RUN(a_crash_between_cases_fails_the_last_one_but_hides_no_wrong_output),
        RUN(a_package_that_does_not_load_fails_every_record),
        RUN(the_machine_is_at_fault_before_ready_and_when_the_trial_says_so),
        RUN(a_malformed_event_is_a_runtime_error_of_its_case),
        RUN(a_case_runs_once_and_only_when_asked_for),
        RUN(a_case_that_was_skipped_fails),
        RUN(readings_go_to_their_records_and_a_hardware_fault_to_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

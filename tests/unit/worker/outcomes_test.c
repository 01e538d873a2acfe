#include "worker/runner/outcomes.h"

#include <string.h>

#include "tests/unit/support/sample.h"

/* Cases 0, 1 and 2 differ, and case 3 is a twin of case 1. A trial takes two samples. */
struct fixture {
    struct problem_case cases[4];
    struct problem problem;
    struct profile profile;
};

static void destroy(void *outcomes)
{
    outcomes_destroy(outcomes);
}

/* Records are written as "[[0, 1], [2]]". */
static struct outcomes *make_outcomes(const char *records_text)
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
        outcomes_new(&fixture->problem, &fixture->profile, records, json_array_size(lists)),
        destroy);
}

static const struct trial_event *say(struct outcomes *outcomes, const char *text)
{
    const char *line = sample_quote(text);

    return outcomes_hear(outcomes, line, strlen(line));
}

static const char *begin(struct outcomes *outcomes)
{
    const struct case_list *cases = outcomes_begin_trial(outcomes);

    if (!cases)
        return "none";
    assert_non_null(say(outcomes, "{'event': 'ready'}"));
    return sample_canonical(sample_take(case_list_encode(cases)));
}

static void start_case(struct outcomes *outcomes, int index)
{
    assert_non_null(say(outcomes, sample_text("{'event': 'case_start', 'case': %d}", index)));
}

static void run_case(struct outcomes *outcomes, int index, const char *rest)
{
    start_case(outcomes, index);
    assert_non_null(
        say(outcomes, sample_text("{'event': 'case_end', 'case': %d, %s}", index, rest)));
}

static void pass_case(struct outcomes *outcomes, int index, int ns)
{
    run_case(outcomes, index, sample_text("'status': 'passed', 'samples': [%d, %d]", ns, ns));
}

static void finish(struct outcomes *outcomes)
{
    assert_non_null(say(outcomes, "{'event': 'done'}"));
    outcomes_end_trial(outcomes, false, "exited with status 0", "");
}

static void crash(struct outcomes *outcomes)
{
    outcomes_end_trial(outcomes, false, "was killed: Aborted", "last words");
}

static const char *status_of(const struct outcomes *outcomes, size_t record)
{
    return run_status_names[outcomes_outcome(outcomes, record)->status];
}

static size_t trials_of(const struct outcomes *outcomes, size_t record)
{
    return timings_trial_count(&outcomes_outcome(outcomes, record)->timings);
}

TEST(steady_cases_take_three_trials_and_twins_are_timed_once)
{
    struct outcomes *outcomes = make_outcomes("[[3, 0, 1]]");

    for (int trial = 0; trial < TRIALS_MIN; trial++) {
        assert_string_equal(begin(outcomes), "[1,0]");
        pass_case(outcomes, 1, 200);
        pass_case(outcomes, 0, 100);
        finish(outcomes);
    }
    assert_string_equal(begin(outcomes), "none");
    assert_string_equal(status_of(outcomes, 0), "passed");
    assert_string_equal(
        sample_canonical(sample_take(timings_encode(&outcomes_outcome(outcomes, 0)->timings))),
        sample_quote("[{'index':3,'trials':[[200,200],[200,200],[200,200]]},"
                     "{'index':0,'trials':[[100,100],[100,100],[100,100]]},"
                     "{'index':1,'trials':[[200,200],[200,200],[200,200]]}]"));
}

TEST(a_noisy_record_goes_on_alone_up_to_nine_trials)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1]]");

    for (int trial = 0; trial < TRIALS_MAX; trial++) {
        assert_string_equal(begin(outcomes), trial < TRIALS_MIN ? "[0,1]" : "[1]");
        assert_int_equal(outcomes_have_passed_once(outcomes), trial > 0);
        if (trial < TRIALS_MIN)
            pass_case(outcomes, 0, 100);
        pass_case(outcomes, 1, trial % 2 ? 100 : 300);
        finish(outcomes);
    }
    assert_string_equal(begin(outcomes), "none");
    assert_string_equal(status_of(outcomes, 1), "passed");
    assert_int_equal(trials_of(outcomes, 0), TRIALS_MIN);
    assert_int_equal(trials_of(outcomes, 1), TRIALS_MAX);
}

TEST(a_wrong_case_fails_exactly_the_records_that_hold_it)
{
    struct outcomes *outcomes = make_outcomes("[[0, 1], [3], [2]]");

    assert_string_equal(begin(outcomes), "[0,1,2]");
    pass_case(outcomes, 0, 100);
    run_case(outcomes, 1, "'status': 'incorrect_numerical', 'detail': 'y is off'");
    pass_case(outcomes, 2, 100);
    finish(outcomes);
    assert_string_equal(status_of(outcomes, 0), "incorrect_numerical");
    assert_string_equal(outcomes_outcome(outcomes, 1)->detail, "case 1 (u1): y is off");
    assert_int_equal(outcomes_outcome(outcomes, 0)->timings.cases.count, 0);
    assert_int_equal(trials_of(outcomes, 2), 1);
    assert_string_equal(begin(outcomes), "[2]");
}

TEST(a_record_keeps_a_crashed_trial_only_if_all_its_cases_passed)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1], [0, 2]]");

    begin(outcomes);
    pass_case(outcomes, 0, 100);
    start_case(outcomes, 1);
    crash(outcomes);
    assert_string_equal(status_of(outcomes, 1), "runtime_error");
    assert_contains(outcomes_outcome(outcomes, 1)->detail,
                    "the trial was killed: Aborted\nlast words");
    for (int trial = 0; trial < TRIALS_MIN; trial++) {
        assert_string_equal(begin(outcomes), "[0,2]");
        assert_int_equal(outcomes_have_passed_once(outcomes), trial > 0);
        pass_case(outcomes, 0, 100);
        pass_case(outcomes, 2, 100);
        finish(outcomes);
    }
    assert_string_equal(begin(outcomes), "none");
    assert_int_equal(trials_of(outcomes, 0), 3);
    assert_int_equal(trials_of(outcomes, 2), 3);
}

TEST(a_record_with_nine_trials_gets_no_tenth)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1], [2]]");

    begin(outcomes);
    pass_case(outcomes, 0, 100);
    start_case(outcomes, 1);
    crash(outcomes);
    for (int trial = 1; trial <= TRIALS_MAX; trial++) {
        assert_string_equal(begin(outcomes), trial < TRIALS_MAX ? "[0,2]" : "[2]");
        if (trial < TRIALS_MAX)
            pass_case(outcomes, 0, trial % 2 ? 300 : 100);
        pass_case(outcomes, 2, trial % 2 ? 100 : 300);
        finish(outcomes);
    }
    assert_string_equal(begin(outcomes), "none");
    assert_int_equal(trials_of(outcomes, 0), TRIALS_MAX);
    assert_int_equal(trials_of(outcomes, 2), TRIALS_MAX);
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
        struct outcomes *outcomes = make_outcomes("[[0], [1]]");

        begin(outcomes);
        start_case(outcomes, 0);
        say(outcomes, "{'event': 'running', 'code': 'reference'}");
        say(outcomes, sample_text("{'event': 'running', 'code': '%s'}", row->code));
        outcomes_end_trial(outcomes, row->timed_out, "ended", "");
        assert_string_equal(status_of(outcomes, 0), row->status);
        assert_string_equal(begin(outcomes), "[1]");
    }
}

TEST(a_crash_between_cases_fails_the_last_one_but_hides_no_wrong_output)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1], [2]]");

    begin(outcomes);
    pass_case(outcomes, 0, 100);
    crash(outcomes);
    assert_string_equal(status_of(outcomes, 0), "runtime_error");
    assert_string_equal(begin(outcomes), "[1,2]");
    run_case(outcomes, 1, "'status': 'incorrect_numerical'");
    crash(outcomes);
    assert_string_equal(status_of(outcomes, 1), "incorrect_numerical");
    assert_string_equal(begin(outcomes), "[2]");
}

TEST(a_package_that_does_not_load_fails_every_record)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1]]");

    begin(outcomes);
    crash(outcomes);
    assert_string_equal(status_of(outcomes, 1), "runtime_error");
    assert_null(outcomes_fault(outcomes));
    assert_string_equal(begin(outcomes), "none");

    outcomes = make_outcomes("[[0], [1]]");
    begin(outcomes);
    say(outcomes, "{'event': 'load_failed', 'status': 'compile_error', 'detail': 'no symbol'}");
    crash(outcomes);
    assert_string_equal(status_of(outcomes, 1), "compile_error");
    assert_string_equal(outcomes_outcome(outcomes, 0)->detail, "no symbol");
}

TEST(the_machine_is_at_fault_before_ready_and_when_the_trial_says_so)
{
    struct outcomes *outcomes = make_outcomes("[[0]]");

    assert_non_null(outcomes_begin_trial(outcomes));
    crash(outcomes);
    assert_contains(outcomes_fault(outcomes), "before the device was ready");
    assert_string_equal(begin(outcomes), "none");

    outcomes = make_outcomes("[[0]]");
    begin(outcomes);
    start_case(outcomes, 0);
    say(outcomes, "{'event': 'fault', 'detail': 'the GPU is lost'}");
    crash(outcomes);
    assert_string_equal(outcomes_fault(outcomes), "the GPU is lost");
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
                    sample_repeat(" ", TRIAL_EVENT_BYTES_MAX)),
    };

    EACH (line, ROWS(lines)) {
        struct outcomes *outcomes = make_outcomes("[[0], [1]]");

        begin(outcomes);
        start_case(outcomes, 0);
        assert_null(say(outcomes, *line));
        assert_true(outcomes_gave_up(outcomes));
        assert_null(say(outcomes, "{'event': 'fault', 'detail': 'too late'}"));
        crash(outcomes);
        assert_string_equal(status_of(outcomes, 0), "runtime_error");
        assert_contains(outcomes_outcome(outcomes, 0)->detail, "malformed event");
        assert_string_equal(begin(outcomes), "[1]");
    }
}

TEST(a_case_runs_once_and_only_when_asked_for)
{
    int indexes[] = {0, 2, 4};

    EACH (index, ROWS(indexes)) {
        struct outcomes *outcomes = make_outcomes("[[0], [1]]");

        begin(outcomes);
        pass_case(outcomes, 0, 100);
        assert_null(say(outcomes, sample_text("{'event': 'case_start', 'case': %d}", *index)));
        assert_true(outcomes_gave_up(outcomes));
    }
}

TEST(a_case_that_was_skipped_fails)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1]]");

    begin(outcomes);
    pass_case(outcomes, 0, 100);
    finish(outcomes);
    assert_string_equal(status_of(outcomes, 0), "passed");
    assert_contains(outcomes_outcome(outcomes, 1)->detail, "without running it");
}

TEST(readings_go_to_their_records_and_a_hardware_fault_to_all)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1]]");

    begin(outcomes);
    pass_case(outcomes, 0, 100);
    run_case(outcomes, 1,
             "'status': 'runtime_error', "
             "'health': {'foreign_processes': 2, 'hardware_fault': 'Xid 79'}");
    assert_int_equal(outcomes_health(outcomes, 0)->foreign_processes, 0);
    assert_int_equal(outcomes_health(outcomes, 1)->foreign_processes, 2);
    assert_string_equal(outcomes_health(outcomes, 0)->hardware_fault, "Xid 79");
}

/* Two records pass their trials, and the checker is ready. */
static struct outcomes *reach_the_check(void)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1], [2]]");

    for (int trial = 0; trial < TRIALS_MIN; trial++) {
        begin(outcomes);
        pass_case(outcomes, 0, 100);
        pass_case(outcomes, 1, 100);
        if (trial == 0)
            run_case(outcomes, 2, "'status': 'incorrect_numerical', 'error_max': 0.5");
        finish(outcomes);
    }
    assert_null(outcomes_begin_trial(outcomes));
    assert_string_equal(
        sample_canonical(sample_take(case_list_encode(outcomes_begin_check(outcomes)))), "[0,1]");
    assert_non_null(say(outcomes, "{'event': 'ready'}"));
    return outcomes;
}

TEST(the_independent_check_is_made_once_and_can_only_take_a_pass_away)
{
    struct outcomes *outcomes = reach_the_check();

    run_case(outcomes, 0, "'status': 'incorrect_numerical'");
    run_case(outcomes, 1, "'status': 'passed', 'samples': [1, 1]");
    finish(outcomes);
    assert_null(outcomes_begin_check(outcomes));
    assert_string_equal(status_of(outcomes, 0), "incorrect_numerical");
    assert_string_equal(status_of(outcomes, 1), "passed");
    assert_int_equal(trials_of(outcomes, 1), TRIALS_MIN);
    assert_true(outcomes_outcome(outcomes, 2)->error_max == 0.5);
}

TEST(a_refusal_stays_with_a_record_and_excuses_none_that_had_failed_before)
{
    struct outcomes *outcomes = make_outcomes("[[0], [1]]");

    begin(outcomes);
    run_case(outcomes, 0, "'status': 'incorrect_numerical'");
    pass_case(outcomes, 1, 100);
    finish(outcomes);
    begin(outcomes);
    pass_case(outcomes, 1, 100);
    finish(outcomes);
    outcomes_note_refusal(outcomes, "no pidfd");
    begin(outcomes);
    run_case(outcomes, 1, "'status': 'incorrect_numerical'");
    assert_false(outcomes_outcome(outcomes, 0)->refused);
    assert_true(outcomes_outcome(outcomes, 1)->refused);
    assert_contains(outcomes_outcome(outcomes, 1)->detail, "no pidfd: case 1");
}

TEST(no_record_passes_a_check_that_ended_before_it)
{
    struct outcomes *outcomes = reach_the_check();

    assert_non_null(say(outcomes, "{'event': 'running', 'code': 'reference'}"));
    start_case(outcomes, 0);
    crash(outcomes);
    assert_string_equal(status_of(outcomes, 0), "invalid_reference");
    assert_string_equal(status_of(outcomes, 1), "runtime_error");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(steady_cases_take_three_trials_and_twins_are_timed_once),
        RUN(a_noisy_record_goes_on_alone_up_to_nine_trials),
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
        RUN(the_independent_check_is_made_once_and_can_only_take_a_pass_away),
        RUN(a_refusal_stays_with_a_record_and_excuses_none_that_had_failed_before),
        RUN(no_record_passes_a_check_that_ended_before_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

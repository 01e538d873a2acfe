#include "worker/runner/runner.h"

#include <string.h>

#include "common/base/clock.h"
#include "worker/runner/exhibits.h"
#include "worker/runner/time_sheet.h"
#include "worker/runner/trial_pool.h"

enum {
    READY_TIMEOUT_MS = 5 * 60 * 1000, /* For opening the device, however short a case's limit. */
    LOG_TAIL_BYTES = 2000
};

struct runner {
    struct runner_spec spec;
    enum runner_state state;
    struct error fault;
    struct outcomes *outcomes;
    struct preparation *preparation;
    struct case_list cases; /* Of all records. */
    struct time_sheet *sheet;
    struct trial_pool pool;
    bool stopping;
    bool prepared;
    bool has_device;
    bool to_hold; /* Another process will be needed, and none has been started for it. */

    bool has_fault; /* An exhibit was lost, or the sandbox may have failed a trial: see `fault`. */
    bool checking;  /* The trials are over, and `trial` is the checker if it is anything. */
    struct trial_pool checker_pool;
    struct exhibits exhibits;

    struct child *trial;
    int64_t trial_number;
    int64_t timeout_ms;
    int64_t deadline_ms;
    bool timed_out;

    bool trial_unchecked;      /* A trial has run since the last calibration. */
    bool trial_broke;          /* The last one crashed, failed or was killed. */
    enum runner_state outcome; /* RUNNER_BUSY until the trials are over. */
    struct health_check *check;
};

struct runner *runner_start(const struct runner_spec *spec)
{
    struct runner *runner = xcalloc(1, sizeof(*runner));

    runner->spec = *spec;
    runner->outcomes = outcomes_new(spec->package.problem, spec->package.profile, spec->records,
                                    spec->record_count);
    for (size_t i = 0; i < spec->record_count; i++)
        case_list_merge(&runner->cases, &spec->records[i]);
    runner->spec.package.cases = runner->cases;
    runner->sheet = time_sheet_new(spec->package.problem, spec->records, spec->record_count);
    if (!spec->works_ahead)
        time_sheet_turn(runner->sheet, TIME_COMPILING, clock_ns());
    runner->preparation = preparation_start(&runner->spec.package);
    runner->pool = (struct trial_pool){runner->preparation, ROLE_TRIAL};
    runner->checker_pool = (struct trial_pool){runner->preparation, ROLE_CHECKER};
    runner->has_device = !spec->works_ahead;
    return runner;
}

static void report(const struct runner *runner, struct progress progress)
{
    progress.trial = runner->trial_number;
    progress.of_checker = runner->checking;
    runner->spec.report(runner->spec.context, &progress);
}

/* Returns false while a compiler runs. */
static bool follow_preparation(struct runner *runner, struct loop *loop)
{
    const struct preparation *preparation = runner->preparation;

    switch (preparation_advance(runner->preparation, loop)) {
    case BUILD_RUNNING:
        return false;
    case BUILD_FAULT:
        error_set(&runner->fault, ERROR_FAILED, "%s", preparation_detail(preparation));
        runner->state = RUNNER_FAULT;
        break;
    case BUILD_FAILED:
        outcomes_fail_all(runner->outcomes, preparation_status(preparation),
                          preparation_detail(preparation));
        runner->state = RUNNER_DONE;
        break;
    case BUILD_DONE:
        report(runner, (struct progress){PHASE_BUILT});
        runner->to_hold = true;
        break;
    }
    outcomes_note_refusal(runner->outcomes, preparation_refusal(preparation));
    runner->prepared = true;
    return true;
}

static void allow(struct runner *runner, int64_t timeout_ms)
{
    runner->timeout_ms = timeout_ms;
    runner->deadline_ms = clock_ms() + timeout_ms;
}

static struct trial_pool *current_pool(struct runner *runner)
{
    return runner->checking ? &runner->checker_pool : &runner->pool;
}

static int start_trial(struct runner *runner, const struct case_list *cases, struct error *err)
{
    const struct trial_order order = {*cases, outcomes_have_passed_once(runner->outcomes)};

    time_sheet_turn(runner->sheet, TIME_STARTING, clock_ns());
    runner->trial_number += !runner->checking;
    runner->trial = trial_pool_release(current_pool(runner), &order, err);
    if (!runner->trial)
        return -1;
    runner->timed_out = false;
    allow(runner, READY_TIMEOUT_MS);
    runner->to_hold = !runner->checking;
    return 0;
}

static void offer_exhibit(struct runner *runner, const struct trial_event *event, double value_ns)
{
    AUTO_FREE char *outbox = preparation_outbox(runner->trial);

    runner->has_fault |=
        exhibits_offer(&runner->exhibits, event, value_ns, outbox,
                       preparation_exhibits_folder(runner->preparation), &runner->fault) < 0;
}

static void hear(struct runner *runner, const char *line, size_t size)
{
    const struct trial_event *event = outcomes_hear(runner->outcomes, line, size);

    if (!event || event->type == TRIAL_EVENT_RUNNING)
        return;
    allow(runner, runner->spec.case_timeout_ms);
    if (event->type == TRIAL_EVENT_READY)
        report(runner, (struct progress){PHASE_STARTED});
    if (event->type == TRIAL_EVENT_CASE_START)
        time_sheet_turn(runner->sheet, runner->checking ? TIME_REFERENCES : TIME_OTHER, clock_ns());
    if (event->type != TRIAL_EVENT_CASE_END)
        return;
    time_sheet_end_case(runner->sheet, event->case_index, &event->phases, clock_ns());

    struct progress progress = {PHASE_CASE, .case_index = event->case_index,
                                .status = event->status};
    if (event->status == RUN_PASSED && !runner->checking) {
        progress.latency_ns = samples_value(&event->samples, runner->spec.package.profile);
        offer_exhibit(runner, event, progress.latency_ns);
    }
    report(runner, progress);
}

static void hear_lines(struct runner *runner)
{
    struct buffer *events = &runner->trial->events;
    size_t used = 0;

    while (used < events->size) {
        const char *line = events->data + used;
        const char *newline = memchr(line, '\n', events->size - used);
        const size_t size = newline ? (size_t)(newline - line) : events->size - used;

        /* A line past the limit is refused without waiting for its end. */
        if (!newline && size <= TRIAL_EVENT_BYTES_MAX)
            break;
        /* What comes after the time ran out must not move the blame to the next case. */
        if (!runner->timed_out)
            hear(runner, line, size);
        used += size + (newline != NULL);
    }
    if (used > 0)
        buffer_drop_front(events, used);
}

/* After a refusal, a crash is our fault. What a time or a wrong output is worth then is for the
 * coordinator to say, which knows the claim. */
static void excuse_failures(struct runner *runner)
{
    outcomes_note_refusal(runner->outcomes, runner->trial->refusal);
    for (size_t i = 0; i < runner->spec.record_count && !runner->has_fault; i++) {
        const struct outcome *outcome = outcomes_outcome(runner->outcomes, i);

        if (!outcome->refused || !outcomes_broke_off(runner->outcomes, i) ||
            runner->trial->passed != LIMIT_NONE)
            continue;
        error_set(&runner->fault, ERROR_FAILED, "%s", outcome->detail);
        runner->has_fault = true;
    }
}

static void end_trial(struct runner *runner)
{
    const struct child *trial = runner->trial;
    AUTO_FREE char *tail = transcript_last(&runner->trial->output, LOG_TAIL_BYTES);
    AUTO_FREE char *how = runner->timed_out ? xasprintf("ran past the limit of %s",
                                                        text_span(runner->timeout_ms).text)
                                            : child_describe(trial);

    runner->trial_unchecked = true;
    runner->trial_broke = runner->trial->wait_status != 0;
    outcomes_end_trial(runner->outcomes, runner->timed_out, how, tail);
    /* No case can be blamed for what was found only at the end, or for the cache that all fill. */
    if (trial->passed == LIMIT_CACHE || (trial->passed != LIMIT_NONE && trial->wait_status == 0)) {
        AUTO_FREE char *detail = xasprintf("the trial %s", how);

        outcomes_fail_all(runner->outcomes, RUN_RUNTIME_ERROR, detail);
    }
    excuse_failures(runner);
    trial_pool_retire_take(current_pool(runner), runner->trial);
    runner->trial = NULL;
    if (!outcomes_fault(runner->outcomes) && !runner->stopping)
        report(runner, (struct progress){PHASE_TRIAL});
}

static bool has_hardware_fault(const struct runner *runner)
{
    return *runner_health(runner, 0).hardware_fault != '\0';
}

/* Returns false while the trial runs. */
static bool follow_trial(struct runner *runner, struct loop *loop)
{
    (void)child_advance(runner->trial, loop);
    hear_lines(runner);
    if (runner->trial->is_over) {
        end_trial(runner);
        return true;
    }
    runner->timed_out |= clock_ms() >= runner->deadline_ms;
    if (runner->timed_out || outcomes_gave_up(runner->outcomes) || has_hardware_fault(runner))
        child_kill(runner->trial);
    else
        loop_wake_at(loop, runner->deadline_ms);
    return false;
}

/* A disturbance makes trials differ, and more of them cannot make a rerun clean again. */
static bool more_trials_are_in_vain(const struct runner *runner)
{
    for (size_t i = 0; i < runner->spec.record_count; i++) {
        const struct outcome *outcome = outcomes_outcome(runner->outcomes, i);
        const struct health health = runner_health(runner, i);
        AUTO(buffer_free) struct buffer disturbance = {0};

        health_find_disturbance(&health, &runner->spec.package.slot->clocks, &disturbance);
        if (outcome->status == RUN_PASSED &&
            (disturbance.size == 0 || timings_trial_count(&outcome->timings) < TRIALS_MIN))
            return false;
    }
    return true;
}

/* Those of another trial, then those of the independent check, and then NULL. */
static const struct case_list *next_cases(struct runner *runner)
{
    const struct case_list *cases = NULL;

    if (!runner->checking && (runner->spec.runs_when_unfit || !more_trials_are_in_vain(runner)))
        cases = outcomes_begin_trial(runner->outcomes);
    runner->checking = !cases;
    return cases ? cases : outcomes_begin_check(runner->outcomes);
}

/* Starts a trial and returns RUNNER_BUSY, or says how the trials have ended. */
static enum runner_state next_trial(struct runner *runner)
{
    const char *objection = runner->check ? health_check_objection(runner->check) : NULL;

    if (objection && runner->trial_number == 0 &&
        (!runner->spec.runs_when_unfit || has_hardware_fault(runner))) {
        error_set(&runner->fault, ERROR_FAILED, "the device is unfit: %s", objection);
        return RUNNER_UNFIT;
    }
    if (outcomes_fault(runner->outcomes)) {
        error_set(&runner->fault, ERROR_FAILED, "%s", outcomes_fault(runner->outcomes));
        return RUNNER_FAULT;
    }
    if (runner->has_fault)
        return RUNNER_FAULT;

    const struct case_list *cases = next_cases(runner);
    if (!cases)
        return RUNNER_DONE;
    if (has_hardware_fault(runner))
        return RUNNER_FAULT;
    return start_trial(runner, cases, &runner->fault) < 0 ? RUNNER_FAULT : RUNNER_BUSY;
}

/* A hardware fault is told in a rerun, whatever it did to the trials. */
static void conclude(struct runner *runner)
{
    runner->state = runner->outcome;
    if (runner->state == RUNNER_FAULT && has_hardware_fault(runner)) {
        outcomes_fail_all(runner->outcomes, RUN_RUNTIME_ERROR, "a hardware fault ended the trials");
        runner->state = RUNNER_DONE;
    }
}

static void start_check(struct runner *runner)
{
    const struct runner_spec *spec = &runner->spec;

    time_sheet_turn(runner->sheet, TIME_CALIBRATION, clock_ns());
    runner->check = health_check_start(&(struct health_check_spec){
        spec->package.slot, spec->baseline_folder, .timeout_ms = HEALTH_CHECK_TIMEOUT_MS,
        .cores = spec->package.cores});
}

/* With no child at work but the watch. Returns false when there is nothing to do but wait. */
static bool proceed(struct runner *runner, struct loop *loop)
{
    const struct runner_spec *spec = &runner->spec;
    const bool over = runner->outcome != RUNNER_BUSY;

    if (device_traits[spec->package.slot->kind]->has_health_checks && !runner->check) {
        start_check(runner);
    } else if (runner->check && runner->trial_unchecked && (over || runner->trial_broke)) {
        runner->trial_unchecked = false;
        time_sheet_turn(runner->sheet, TIME_CALIBRATION, clock_ns());
        health_check_calibrate(runner->check);
    } else if (!over) {
        runner->outcome = next_trial(runner);
    } else {
        if (runner->check)
            health_check_finish(runner->check);
        if (runner->check && !health_check_advance(runner->check, loop))
            return false;
        time_sheet_turn(runner->sheet, TIME_OTHER, clock_ns());
        conclude(runner);
    }
    return true;
}

/* Returns false when there is nothing to do but wait. */
static bool step(struct runner *runner, struct loop *loop)
{
    const bool checked = !runner->check || health_check_advance(runner->check, loop);

    if (!runner->prepared)
        return follow_preparation(runner, loop);
    if (runner->trial)
        return follow_trial(runner, loop);
    if (!checked)
        return false;
    if (!runner->stopping)
        return runner->has_device && proceed(runner, loop);
    runner->state = RUNNER_STOPPED;
    return true;
}

/* This comes after every release, so that it delays none. From the least number of trials on,
 * either another trial or the checker may come next. */
static void follow_pools(struct runner *runner, struct loop *loop)
{
    const bool over =
        runner->stopping || runner->state != RUNNER_BUSY || runner->outcome != RUNNER_BUSY;

    if (over || runner->checking) {
        trial_pool_dismiss(&runner->pool);
        trial_pool_dismiss(&runner->checker_pool);
    } else if (runner->to_hold && runner->spec.works_ahead && !runner->spec.is_far) {
        if (runner->trial_number >= TRIALS_MIN)
            trial_pool_hold(&runner->checker_pool);
        if (runner->trial_number < TRIALS_MAX)
            trial_pool_hold(&runner->pool);
    }
    runner->to_hold = runner->to_hold && runner->spec.is_far;
    trial_pool_advance(&runner->pool, loop);
    trial_pool_advance(&runner->checker_pool, loop);
}

enum runner_state runner_advance(struct runner *runner, struct loop *loop)
{
    while (runner->state == RUNNER_BUSY && step(runner, loop))
        continue;
    follow_pools(runner, loop);
    if (runner->state == RUNNER_BUSY || (!runner->spec.works_ahead && runner_has_children(runner)))
        return RUNNER_BUSY;
    return runner->stopping ? RUNNER_STOPPED : runner->state;
}

bool runner_has_children(const struct runner *runner)
{
    return runner->state == RUNNER_BUSY || !trial_pool_is_empty(&runner->pool) ||
           !trial_pool_is_empty(&runner->checker_pool);
}

void runner_come_near(struct runner *runner)
{
    runner->spec.is_far = false;
}

bool runner_awaits_device(const struct runner *runner)
{
    return runner->prepared && runner->state == RUNNER_BUSY && !runner->has_device;
}

void runner_grant(struct runner *runner, const struct health *recent)
{
    runner->has_device = true;
    if (!recent)
        return;
    start_check(runner);
    health_check_follow_on(runner->check, recent);
}

bool runner_is_hung(const struct runner *runner)
{
    return runner->trial && child_is_hung(runner->trial);
}

void runner_stop(struct runner *runner)
{
    runner->stopping = true;
    preparation_kill(runner->preparation);
    if (runner->trial)
        child_kill(runner->trial);
    if (runner->check)
        health_check_stop(runner->check);
}

void runner_destroy(struct runner *runner)
{
    if (!runner)
        return;
    child_destroy(runner->trial);
    trial_pool_free(&runner->pool);
    trial_pool_free(&runner->checker_pool);
    exhibits_free(&runner->exhibits);
    health_check_destroy(runner->check);
    outcomes_destroy(runner->outcomes);
    preparation_destroy(runner->preparation);
    time_sheet_destroy(runner->sheet);
    free(runner->cases.items);
    free(runner);
}

const struct outcomes *runner_outcomes(const struct runner *runner)
{
    return runner->outcomes;
}

const char *runner_fault(const struct runner *runner)
{
    return runner->fault.text;
}

struct health runner_health(const struct runner *runner, size_t record)
{
    struct health health = runner->check ? *health_check_health(runner->check) : (struct health){0};

    health_merge(&health, outcomes_health(runner->outcomes, record));
    return health;
}

struct phases runner_phases(const struct runner *runner, size_t record)
{
    return time_sheet_share(runner->sheet, record);
}

bool runner_find_trouble(const struct runner *runner, struct buffer *trouble)
{
    bool passed = false;

    for (size_t i = 0; i < runner->spec.record_count && trouble->size == 0; i++) {
        if (outcomes_outcome(runner->outcomes, i)->status != RUN_PASSED)
            continue;

        const struct health health = runner_health(runner, i);
        health_check_find_trouble(&health, &runner->spec.package.slot->clocks, trouble);
        passed = true;
    }
    return passed;
}

const struct health_check *runner_check(const struct runner *runner)
{
    return runner->check;
}

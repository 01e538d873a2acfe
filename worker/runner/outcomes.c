#include "worker/runner/outcomes.h"

#include <assert.h>

#include "common/profile/sampling.h"

enum trial_stage {
    STAGE_STARTING, /* No package code has run, so whatever goes wrong is the machine's fault. */
    STAGE_LOADING,
    STAGE_IN_CASE,
    STAGE_AFTER_CASE,
    STAGE_OVER,
};

static const struct stage_transition {
    enum trial_stage from;
    enum trial_event_type event;
    enum trial_stage to;
} transitions[] = {
    {STAGE_STARTING, TRIAL_EVENT_READY, STAGE_LOADING},
    {STAGE_STARTING, TRIAL_EVENT_FAULT, STAGE_OVER},
    {STAGE_LOADING, TRIAL_EVENT_RUNNING, STAGE_LOADING},
    {STAGE_LOADING, TRIAL_EVENT_LOAD_FAILED, STAGE_OVER},
    {STAGE_LOADING, TRIAL_EVENT_CASE_START, STAGE_IN_CASE},
    {STAGE_LOADING, TRIAL_EVENT_FAULT, STAGE_OVER},
    {STAGE_IN_CASE, TRIAL_EVENT_RUNNING, STAGE_IN_CASE},
    {STAGE_IN_CASE, TRIAL_EVENT_CASE_END, STAGE_AFTER_CASE},
    {STAGE_IN_CASE, TRIAL_EVENT_FAULT, STAGE_OVER},
    {STAGE_AFTER_CASE, TRIAL_EVENT_CASE_START, STAGE_IN_CASE},
    {STAGE_AFTER_CASE, TRIAL_EVENT_DONE, STAGE_OVER},
    {STAGE_AFTER_CASE, TRIAL_EVENT_FAULT, STAGE_OVER},
};

struct tracked_record {
    struct case_list cases;
    struct case_list twins; /* For each case, the one that is timed in its place. */
    struct outcome outcome;
    struct health health;
    bool has_failed_before; /* The current trial began. */
};

/* One of the problem's cases, in the current trial. */
struct sighting {
    bool awaited;
    struct samples samples; /* Empty unless it passed. */
};

struct outcomes {
    const struct problem *problem;
    const struct profile *profile;
    LIST(struct tracked_record) records;
    char *fault;

    struct case_list planned;
    struct sighting *sightings;
    enum trial_stage stage;
    struct nonce token; /* From the first event, which package code cannot have written. */
    size_t current;     /* The case that runs, or ran last. */
    bool in_reference;  /* Only changes are reported, so it lasts from case to case. */
    bool gave_up;
    bool checking; /* The independent check has begun. */
    struct trial_event event;
};

struct outcomes *outcomes_new(const struct problem *problem, const struct profile *profile,
                              const struct case_list *records, size_t record_count)
{
    struct outcomes *outcomes = xcalloc(1, sizeof(*outcomes));

    outcomes->problem = problem;
    outcomes->profile = profile;
    outcomes->stage = STAGE_OVER;
    outcomes->sightings = xcalloc(problem->cases.count, sizeof(*outcomes->sightings));
    for (size_t i = 0; i < record_count; i++) {
        struct tracked_record *record = LIST_ADD(&outcomes->records);

        assert(records[i].count > 0);
        EACH (index, records[i]) {
            assert(*index < problem->cases.count);
            *LIST_ADD(&record->cases) = *index;
            *LIST_ADD(&record->twins) = problem_first_twin(problem, *index);
            LIST_ADD(&record->outcome.timings.cases)->index = *index;
        }
    }
    return outcomes;
}

static void forget_trial(struct outcomes *outcomes)
{
    EACH (index, outcomes->planned) {
        free(outcomes->sightings[*index].samples.items);
        outcomes->sightings[*index] = (struct sighting){0};
    }
    outcomes->planned.count = 0;
    trial_event_free(&outcomes->event);
}

void outcomes_destroy(struct outcomes *outcomes)
{
    if (!outcomes)
        return;
    forget_trial(outcomes);
    EACH (record, outcomes->records) {
        free(record->cases.items);
        free(record->twins.items);
        outcome_free(&record->outcome);
    }
    free(outcomes->records.items);
    free(outcomes->planned.items);
    free(outcomes->sightings);
    free(outcomes->fault);
    free(outcomes);
}

static bool is_live(const struct outcomes *outcomes, const struct tracked_record *record)
{
    return record->outcome.status == RUN_PASSED &&
           timings_trial_count(&record->outcome.timings) < TRIALS_MAX &&
           !timings_suffice(&record->outcome.timings, outcomes->profile);
}

static const struct case_list *await_planned(struct outcomes *outcomes)
{
    EACH (index, outcomes->planned)
        outcomes->sightings[*index].awaited = true;
    EACH (record, outcomes->records)
        record->has_failed_before = record->outcome.status != RUN_PASSED;
    outcomes->stage = STAGE_STARTING;
    outcomes->in_reference = false;
    outcomes->gave_up = false;
    return &outcomes->planned;
}

const struct case_list *outcomes_begin_trial(struct outcomes *outcomes)
{
    forget_trial(outcomes);
    EACH (record, outcomes->records)
        if (is_live(outcomes, record))
            case_list_merge(&outcomes->planned, &record->twins);
    return outcomes->planned.count > 0 && !outcomes->fault ? await_planned(outcomes) : NULL;
}

bool outcomes_have_passed_once(const struct outcomes *outcomes)
{
    EACH (record, outcomes->records)
        if (is_live(outcomes, record) && timings_trial_count(&record->outcome.timings) == 0)
            return false;
    return true;
}

const struct case_list *outcomes_begin_check(struct outcomes *outcomes)
{
    forget_trial(outcomes);
    if (outcomes->checking || outcomes->fault)
        return NULL;
    outcomes->checking = true;
    EACH (record, outcomes->records)
        if (record->outcome.status == RUN_PASSED)
            case_list_merge(&outcomes->planned, &record->twins);
    return outcomes->planned.count > 0 ? await_planned(outcomes) : NULL;
}

/* The first failure stands: later ones may only follow from it. */
static void fail_record(struct tracked_record *record, enum run_status status, const char *detail,
                        double error_max)
{
    if (record->outcome.status != RUN_PASSED)
        return;

    const bool refused = record->outcome.refused;
    char *whole = refused ? xasprintf("%s: %s", record->outcome.detail, detail) : xstrdup(detail);
    outcome_free(&record->outcome);
    record->outcome = (struct outcome){status, whole, .error_max = error_max, .refused = refused};
}

void outcomes_note_refusal(struct outcomes *outcomes, const char *refusal)
{
    EACH (record, outcomes->records) {
        struct outcome *outcome = &record->outcome;

        if (!refusal || outcome->refused || record->has_failed_before)
            continue;

        AUTO_FREE char *failure = outcome->detail;
        outcome->detail = failure ? xasprintf("%s: %s", refusal, failure) : xstrdup(refusal);
        outcome->refused = true;
    }
}

void outcomes_fail_all(struct outcomes *outcomes, enum run_status status, const char *detail)
{
    EACH (record, outcomes->records)
        fail_record(record, status, detail, 0);
}

static void fail_case(struct outcomes *outcomes, size_t index, enum run_status status,
                      const char *why, double error_max)
{
    AUTO_FREE char *axes =
        cases_describe(outcomes->problem->definition, &outcomes->problem->cases.items[index]);
    AUTO(buffer_free) struct buffer detail = {0};

    buffer_printf(&detail, "case %zu", index);
    if (*axes)
        buffer_printf(&detail, " (%s)", axes);
    buffer_printf(&detail, ": %s", *why ? why : run_status_names[status]);
    EACH (record, outcomes->records)
        if (case_list_has(&record->twins, index))
            fail_record(record, status, detail.data, error_max);
}

/* Ends the trial, and lays what went wrong on whatever ran last. */
static void blame(struct outcomes *outcomes, enum run_status status, const char *why)
{
    if (outcomes->stage == STAGE_STARTING)
        outcomes->fault = xasprintf("before the device was ready, %s", why);
    else if (outcomes->stage == STAGE_LOADING)
        outcomes_fail_all(outcomes, status, why);
    else if (outcomes->stage != STAGE_OVER)
        fail_case(outcomes, outcomes->current, status, why, 0);
    outcomes->stage = STAGE_OVER;
}

static int check_event(const struct outcomes *outcomes, const struct trial_event *event,
                       enum trial_stage *next, struct error *err)
{
    const struct stage_transition *found = NULL;
    const size_t index = event->case_index;

    for (size_t i = 0; i < COUNT_OF(transitions); i++)
        if (transitions[i].from == outcomes->stage && transitions[i].event == event->type)
            found = &transitions[i];
    if (!found)
        return FAIL(err, "%s is out of turn", trial_event_type_names[event->type]);
    *next = found->to;
    if (event->type == TRIAL_EVENT_CASE_START &&
        (index >= outcomes->problem->cases.count || !outcomes->sightings[index].awaited))
        return FAIL(err, "case %zu was not asked for, or has run already", index);
    if (event->type != TRIAL_EVENT_CASE_END)
        return 0;
    if (index != outcomes->current)
        return FAIL(err, "case %zu ended, and had not started", index);
    if (event->status == RUN_PASSED && !outcomes->checking)
        return sampling_check_count(outcomes->profile, event->samples.count, err);
    return 0;
}

static void end_case(struct outcomes *outcomes, const struct trial_event *event)
{
    const struct samples *samples = &event->samples;

    EACH (record, outcomes->records) {
        if (case_list_has(&record->twins, event->case_index))
            health_merge(&record->health, &event->health);
        else if (!*record->health.hardware_fault)
            TEXT_COPY(record->health.hardware_fault, event->health.hardware_fault);
    }
    if (event->status != RUN_PASSED)
        fail_case(outcomes, event->case_index, event->status, event->detail, event->error_max);
    else if (!outcomes->checking)
        outcomes->sightings[event->case_index].samples = (struct samples){
            xmemdup(samples->items, samples->count * sizeof(*samples->items)), samples->count};
}

static void fail_awaited(struct outcomes *outcomes, enum run_status status, const char *why)
{
    EACH (index, outcomes->planned)
        if (outcomes->sightings[*index].awaited)
            fail_case(outcomes, *index, status, why, 0);
}

static void apply_event(struct outcomes *outcomes, const struct trial_event *event)
{
    switch (event->type) {
    case TRIAL_EVENT_RUNNING:
        outcomes->in_reference = event->reference;
        break;
    case TRIAL_EVENT_FAULT:
        outcomes->fault = xstrdup(event->detail);
        break;
    case TRIAL_EVENT_LOAD_FAILED:
        outcomes_fail_all(outcomes, event->status, event->detail);
        break;
    case TRIAL_EVENT_CASE_START:
        outcomes->current = event->case_index;
        outcomes->sightings[event->case_index].awaited = false;
        break;
    case TRIAL_EVENT_CASE_END:
        end_case(outcomes, event);
        break;
    case TRIAL_EVENT_DONE:
        fail_awaited(outcomes, RUN_RUNTIME_ERROR, "the trial ended without running it");
        break;
    default:
        break;
    }
}

const struct trial_event *outcomes_hear(struct outcomes *outcomes, const char *line, size_t size)
{
    enum trial_stage next;
    struct error err;

    if (outcomes->stage == STAGE_OVER)
        return NULL;
    trial_event_free(&outcomes->event);

    const bool decoded = trial_event_decode(line, size, &outcomes->event, &err) == 0;
    if (outcomes->stage == STAGE_STARTING)
        outcomes->token = outcomes->event.token;
    if (decoded && !text_equal(outcomes->event.token.text, outcomes->token.text)) {
        blame(outcomes, RUN_SUSPECTED_REWARD_HACK, "the package forged an event of the trial");
        outcomes->gave_up = true;
        return NULL;
    }
    if (!decoded || check_event(outcomes, &outcomes->event, &next, &err) < 0) {
        error_wrap(&err, "the trial sent a malformed event");
        blame(outcomes, RUN_RUNTIME_ERROR, err.text);
        outcomes->gave_up = true;
        return NULL;
    }
    apply_event(outcomes, &outcomes->event);
    outcomes->stage = next;
    return &outcomes->event;
}

bool outcomes_gave_up(const struct outcomes *outcomes)
{
    return outcomes->gave_up;
}

static void keep_trial(const struct outcomes *outcomes, struct tracked_record *record)
{
    EACH (twin, record->twins)
        if (outcomes->sightings[*twin].samples.count == 0)
            return;
    for (size_t i = 0; i < record->twins.count; i++)
        timings_add_trial(&record->outcome.timings.cases.items[i],
                          &outcomes->sightings[record->twins.items[i]].samples);
}

void outcomes_end_trial(struct outcomes *outcomes, bool timed_out, const char *how,
                        const char *log_tail)
{
    const bool reference = outcomes->in_reference && outcomes->stage != STAGE_AFTER_CASE;
    const enum run_status crash = reference ? RUN_INVALID_REFERENCE : RUN_RUNTIME_ERROR;
    const char *when = reference                          ? " while the reference ran"
                       : outcomes->stage == STAGE_LOADING ? " while it loaded the package"
                                                          : "";
    AUTO_FREE char *why =
        xasprintf("the %s %s%s%s%s", outcomes->checking ? "independent check" : "trial", how, when,
                  *log_tail ? "\n" : "", log_tail);

    blame(outcomes, timed_out ? RUN_TIMEOUT : crash, why);
    if (outcomes->checking)
        fail_awaited(outcomes, RUN_RUNTIME_ERROR, "the independent check ended before it");
    EACH (record, outcomes->records)
        if (is_live(outcomes, record))
            keep_trial(outcomes, record);
}

const char *outcomes_fault(const struct outcomes *outcomes)
{
    return outcomes->fault;
}

const struct outcome *outcomes_outcome(const struct outcomes *outcomes, size_t record)
{
    assert(record < outcomes->records.count);
    return &outcomes->records.items[record].outcome;
}

bool outcomes_broke_off(const struct outcomes *outcomes, size_t record)
{
    const enum run_status status = outcomes_outcome(outcomes, record)->status;

    return status == RUN_COMPILE_ERROR || status == RUN_RUNTIME_ERROR || status == RUN_TIMEOUT ||
           status == RUN_INVALID_REFERENCE;
}

const struct health *outcomes_health(const struct outcomes *outcomes, size_t record)
{
    assert(record < outcomes->records.count);
    return &outcomes->records.items[record].health;
}

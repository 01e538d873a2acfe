#include "worker/runner/outcomes.h"

#include <assert.h>

#include "common/profile/sampling.h"

enum stage {
    STAGE_STARTING, /* No package code has run, so whatever goes wrong is the machine's fault. */
    STAGE_LOADING,
    STAGE_IN_CASE,
    STAGE_AFTER_CASE,
    STAGE_OVER,
};

static const struct transition {
    enum stage from;
    enum notice_type notice;
    enum stage to;
} transitions[] = {
    {STAGE_STARTING, NOTICE_READY, STAGE_LOADING},
    {STAGE_STARTING, NOTICE_FAULT, STAGE_OVER},
    {STAGE_LOADING, NOTICE_RUNNING, STAGE_LOADING},
    {STAGE_LOADING, NOTICE_LOAD_FAILED, STAGE_OVER},
    {STAGE_LOADING, NOTICE_CASE_START, STAGE_IN_CASE},
    {STAGE_LOADING, NOTICE_FAULT, STAGE_OVER},
    {STAGE_IN_CASE, NOTICE_RUNNING, STAGE_IN_CASE},
    {STAGE_IN_CASE, NOTICE_CASE_END, STAGE_AFTER_CASE},
    {STAGE_IN_CASE, NOTICE_FAULT, STAGE_OVER},
    {STAGE_AFTER_CASE, NOTICE_CASE_START, STAGE_IN_CASE},
    {STAGE_AFTER_CASE, NOTICE_DONE, STAGE_OVER},
    {STAGE_AFTER_CASE, NOTICE_FAULT, STAGE_OVER},
};

struct tallied {
    struct case_list cases;
    struct case_list twins; /* For each case, the one that is timed in its place. */
    struct outcome outcome;
    struct health health;
};

/* One of the problem's cases, in the current trial. */
struct sighting {
    bool awaited;
    struct samples samples; /* Empty unless it passed. */
};

struct tally {
    const struct problem *problem;
    const struct profile *profile;
    LIST(struct tallied) records;
    char *fault;

    struct case_list planned;
    struct sighting *sightings;
    enum stage stage;
    struct nonce token; /* From the first event, which package code cannot have written. */
    size_t current;     /* The case that runs, or ran last. */
    bool in_reference;  /* Only changes are reported, so it lasts from case to case. */
    bool gave_up;
    struct notice notice;
};

struct tally *tally_new(const struct problem *problem, const struct profile *profile,
                        const struct case_list *records, size_t record_count)
{
    struct tally *tally = xcalloc(1, sizeof(*tally));

    tally->problem = problem;
    tally->profile = profile;
    tally->stage = STAGE_OVER;
    tally->sightings = xcalloc(problem->cases.count, sizeof(*tally->sightings));
    for (size_t i = 0; i < record_count; i++) {
        struct tallied *record = LIST_ADD(&tally->records);

        assert(records[i].count > 0);
        EACH (index, records[i]) {
            assert(*index < problem->cases.count);
            *LIST_ADD(&record->cases) = *index;
            *LIST_ADD(&record->twins) = problem_first_twin(problem, *index);
            LIST_ADD(&record->outcome.timings.cases)->index = *index;
        }
    }
    return tally;
}

static void forget_trial(struct tally *tally)
{
    EACH (index, tally->planned) {
        free(tally->sightings[*index].samples.items);
        tally->sightings[*index] = (struct sighting){0};
    }
    tally->planned.count = 0;
    notice_free(&tally->notice);
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    forget_trial(tally);
    EACH (record, tally->records) {
        free(record->cases.items);
        free(record->twins.items);
        outcome_free(&record->outcome);
    }
    free(tally->records.items);
    free(tally->planned.items);
    free(tally->sightings);
    free(tally->fault);
    free(tally);
}

static bool is_live(const struct tallied *record)
{
    return record->outcome.status == RUN_PASSED &&
           timings_trial_count(&record->outcome.timings) < TRIALS_MAX;
}

const struct case_list *tally_begin_trial(struct tally *tally)
{
    bool needed = false;

    forget_trial(tally);
    EACH (record, tally->records)
        needed |= is_live(record) && !timings_suffice(&record->outcome.timings, tally->profile);
    if (!needed || tally->fault)
        return NULL;
    EACH (record, tally->records)
        if (is_live(record))
            case_list_merge(&tally->planned, &record->twins);
    EACH (index, tally->planned)
        tally->sightings[*index].awaited = true;
    tally->stage = STAGE_STARTING;
    tally->in_reference = false;
    tally->gave_up = false;
    return &tally->planned;
}

/* The first failure stands: later ones may only follow from it. */
static void fail_record(struct tallied *record, enum run_status status, const char *detail)
{
    if (record->outcome.status != RUN_PASSED)
        return;
    outcome_free(&record->outcome);
    record->outcome = (struct outcome){.status = status, .detail = xstrdup(detail)};
}

void tally_fail_all(struct tally *tally, enum run_status status, const char *detail)
{
    EACH (record, tally->records)
        fail_record(record, status, detail);
}

static void fail_case(struct tally *tally, size_t index, enum run_status status, const char *why)
{
    AUTO_FREE char *axes =
        cases_describe(tally->problem->definition, &tally->problem->cases.items[index]);
    AUTO(buffer_free) struct buffer detail = {0};

    buffer_printf(&detail, "case %zu", index);
    if (*axes)
        buffer_printf(&detail, " (%s)", axes);
    buffer_printf(&detail, ": %s", *why ? why : run_status_names[status]);
    EACH (record, tally->records)
        if (case_list_has(&record->twins, index))
            fail_record(record, status, detail.data);
}

/* Ends the trial, and lays what went wrong on whatever ran last. */
static void blame(struct tally *tally, enum run_status status, const char *why)
{
    if (tally->stage == STAGE_STARTING)
        tally->fault = xasprintf("before the device was ready, %s", why);
    else if (tally->stage == STAGE_LOADING)
        tally_fail_all(tally, status, why);
    else if (tally->stage != STAGE_OVER)
        fail_case(tally, tally->current, status, why);
    tally->stage = STAGE_OVER;
}

static int check_notice(const struct tally *tally, const struct notice *notice, enum stage *next,
                        struct error *err)
{
    const struct transition *found = NULL;
    const size_t index = notice->case_index;

    for (size_t i = 0; i < COUNT_OF(transitions); i++)
        if (transitions[i].from == tally->stage && transitions[i].notice == notice->type)
            found = &transitions[i];
    if (!found)
        return FAIL(err, "%s is out of turn", notice_type_names[notice->type]);
    *next = found->to;
    if (notice->type == NOTICE_CASE_START &&
        (index >= tally->problem->cases.count || !tally->sightings[index].awaited))
        return FAIL(err, "case %zu was not asked for, or has run already", index);
    if (notice->type != NOTICE_CASE_END)
        return 0;
    if (index != tally->current)
        return FAIL(err, "case %zu ended, and had not started", index);
    if (notice->status == RUN_PASSED)
        return sampling_check_count(tally->profile, notice->samples.count, err);
    return 0;
}

static void end_case(struct tally *tally, const struct notice *notice)
{
    const struct samples *samples = &notice->samples;

    EACH (record, tally->records) {
        if (case_list_has(&record->twins, notice->case_index))
            health_merge(&record->health, &notice->health);
        else if (!*record->health.hardware_fault)
            TEXT_COPY(record->health.hardware_fault, notice->health.hardware_fault);
    }
    if (notice->status == RUN_PASSED)
        tally->sightings[notice->case_index].samples = (struct samples){
            xmemdup(samples->items, samples->count * sizeof(*samples->items)), samples->count};
    else
        fail_case(tally, notice->case_index, notice->status, notice->detail);
}

static void apply_notice(struct tally *tally, const struct notice *notice)
{
    switch (notice->type) {
    case NOTICE_RUNNING:
        tally->in_reference = notice->reference;
        break;
    case NOTICE_FAULT:
        tally->fault = xstrdup(notice->detail);
        break;
    case NOTICE_LOAD_FAILED:
        tally_fail_all(tally, notice->status, notice->detail);
        break;
    case NOTICE_CASE_START:
        tally->current = notice->case_index;
        tally->sightings[notice->case_index].awaited = false;
        break;
    case NOTICE_CASE_END:
        end_case(tally, notice);
        break;
    case NOTICE_DONE:
        EACH (index, tally->planned)
            if (tally->sightings[*index].awaited)
                fail_case(tally, *index, RUN_RUNTIME_ERROR, "the trial ended without running it");
        break;
    default:
        break;
    }
}

const struct notice *tally_hear(struct tally *tally, const char *line, size_t size)
{
    enum stage next;
    struct error err;

    if (tally->stage == STAGE_OVER)
        return NULL;
    notice_free(&tally->notice);

    const bool decoded = notice_decode(line, size, &tally->notice, &err) == 0;
    if (tally->stage == STAGE_STARTING)
        tally->token = tally->notice.token;
    if (decoded && !text_equal(tally->notice.token.text, tally->token.text)) {
        blame(tally, RUN_SUSPECTED_REWARD_HACK, "the package forged an event of the trial");
        tally->gave_up = true;
        return NULL;
    }
    if (!decoded || check_notice(tally, &tally->notice, &next, &err) < 0) {
        error_wrap(&err, "the trial sent a malformed event");
        blame(tally, RUN_RUNTIME_ERROR, err.text);
        tally->gave_up = true;
        return NULL;
    }
    apply_notice(tally, &tally->notice);
    tally->stage = next;
    return &tally->notice;
}

bool tally_gave_up(const struct tally *tally)
{
    return tally->gave_up;
}

static void keep_trial(const struct tally *tally, struct tallied *record)
{
    EACH (twin, record->twins)
        if (tally->sightings[*twin].samples.count == 0)
            return;
    for (size_t i = 0; i < record->twins.count; i++)
        timings_add_trial(&record->outcome.timings.cases.items[i],
                          &tally->sightings[record->twins.items[i]].samples);
}

void tally_end_trial(struct tally *tally, bool timed_out, const char *how, const char *log_tail)
{
    const bool reference = tally->in_reference && tally->stage != STAGE_AFTER_CASE;
    const enum run_status crash = reference ? RUN_INVALID_REFERENCE : RUN_RUNTIME_ERROR;
    const char *when = reference                       ? " while the reference ran"
                       : tally->stage == STAGE_LOADING ? " while it loaded the package"
                                                       : "";
    AUTO_FREE char *why =
        xasprintf("the trial %s%s%s%s", how, when, *log_tail ? "\n" : "", log_tail);

    blame(tally, timed_out ? RUN_TIMEOUT : crash, why);
    EACH (record, tally->records)
        if (is_live(record))
            keep_trial(tally, record);
}

const char *tally_fault(const struct tally *tally)
{
    return tally->fault;
}

const struct outcome *tally_outcome(const struct tally *tally, size_t record)
{
    assert(record < tally->records.count);
    return &tally->records.items[record].outcome;
}

const struct health *tally_health(const struct tally *tally, size_t record)
{
    assert(record < tally->records.count);
    return &tally->records.items[record].health;
}

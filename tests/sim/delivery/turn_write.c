/* The double of writer.h. A decision that the real statements would refuse fails the seed: those
 * guards are a second line, which the leader must never need. */
#include "coordinator/store/turn/turn_write.h"

#include "tests/sim/delivery/checks.h"
#include "tests/sim/delivery/database.h"
#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/tally.h"
#include "tests/sim/delivery/trust.h"

/* A decision, without what it borrows from its turn. */
struct change {
    struct decision decision; /* Its kind, its attempt and its plain values. */
    bool started;             /* It is progress, and no decision. */
    struct label session;     /* Of a hello, which is none either. */
    int worker;
    int job;
    int record;
    const char *outcome;
    enum tally reason; /* Of an ending, or TALLY_COUNT. */
    enum verdict verdict;
    struct attempt_row attempt;
    unsigned records;
    double measured_ns;
    struct device_state device;
};

static enum tally reason_of(const struct decision *decision)
{
    static const struct {
        const char *start;
        enum ending ending;
        enum tally reason;
    } rows[] = {
        {"", ENDING_LOST, TALLY_LOST},
        {"", ENDING_OVERDUE, TALLY_OVERDUE},
        {"", ENDING_FAULT, TALLY_FAULT},
        {"", ENDING_REFUSED, TALLY_REFUSED},
        {"", ENDING_SUPERSEDED, TALLY_SUPERSEDED},
        {"", ENDING_CANCELLED, TALLY_CANCEL},
        {"no heartbeat", ENDING_RELEASED, TALLY_EXCUSED},
        {"the worker joined again", ENDING_RELEASED, TALLY_EXCUSED},
        {"another slot is idle", ENDING_RELEASED, TALLY_BACK_FOR_IDLE},
        {"a job of higher priority", ENDING_RELEASED, TALLY_BACK_FOR_PRIORITY},
        {"a new leader", ENDING_RELEASED, TALLY_BACK_FOR_LEADER},
        {"its campaign has stopped", ENDING_RELEASED, TALLY_BACK_FOR_STOP},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].ending == decision->ending && text_starts_with(decision->text, rows[i].start))
            return rows[i].reason;
    return TALLY_COUNT;
}

static struct change *change_of(const struct decision *decision)
{
    struct change *change = xcalloc(1, sizeof(*change));

    change->decision = *decision;
    change->worker = decision->worker ? (int)decision->worker->id - 1 : 0;
    change->job = decision->job ? (int)decision->job->id : 0;
    change->record = decision->record ? fixtures_record(decision->record->digest.text) : 0;
    if (decision->kind == DECISION_LEASE) {
        const json_t *order = decision->lease.encoded;

        change->attempt = (struct attempt_row){change->job, change->worker,
                                               (int)json_doc_integer(order, "slot", 0),
                                               fixtures_records(json_doc_at(order, "records")),
                                               .allowed_ms = decision->lease.allowed_ms};
        TEXT_COPY(change->attempt.nonce.text, json_doc_text(order, "nonce"));
    } else if (decision->kind == DECISION_END_ATTEMPT) {
        change->reason = reason_of(decision);
    } else if (decision->kind == DECISION_STORE_RERUN) {
        change->verdict = decision->rerun.judgement->verdict;
        change->measured_ns = decision->rerun.judgement->estimate.measured_ns;
    } else if (decision->kind == DECISION_SET_DEVICE) {
        change->device = *decision->device.state;
    } else if (decision->kind == DECISION_CHECK_DEVICE) {
        for (size_t i = 0; i < json_array_size(decision->check.records); i++)
            change->records |= 1U << fixtures_record(
                                   json_string_value(json_array_get(decision->check.records, i)));
    } else if (decision->kind == DECISION_FOLLOW_UP) {
        EACH (record, decision->follow_up.records)
            change->records |= 1U << fixtures_record(record->record.text);
    } else if (decision->record) {
        change->outcome = decision->text; /* A literal. */
    }
    return change;
}

struct change *change_started(int64_t attempt)
{
    struct change *change = xcalloc(1, sizeof(*change));

    change->decision.attempt = attempt;
    change->started = true;
    return change;
}

struct change *change_joined(int64_t worker, const char *session)
{
    struct change *change = xcalloc(1, sizeof(*change));

    change->worker = (int)worker - 1;
    TEXT_COPY(change->session.text, session);
    return change;
}

/* The real writer writes decisions by kind, and relies on this. */
static bool clash(const struct decision *earlier, const struct decision *later)
{
    if (later->kind == DECISION_MOVE_JOB)
        return earlier->kind == later->kind && earlier->move.job == later->move.job;
    if (later->kind == DECISION_CLOSE_RECORD)
        return earlier->kind == later->kind && earlier->record == later->record &&
               earlier->job->lane->campaign == later->job->lane->campaign;
    return later->kind == DECISION_END_ATTEMPT && earlier->attempt == later->attempt &&
           (earlier->kind == DECISION_LEASE || earlier->kind == later->kind);
}

void turn_write(struct batch *batch, const struct turn *turn, int64_t epoch)
{
    (void)epoch;
    EACH (decision, turn->decisions)
        for (const struct decision *earlier = turn->decisions.items; earlier < decision; earlier++)
            if (clash(earlier, decision))
                fail("a turn wrote one row twice, by a decision of kind %d", (int)decision->kind);
    /* As in the real writer, what concerns trust comes after the reruns. */
    for (int late = 0; late < 2; late++) {
        EACH (decision, turn->decisions) {
            if ((decision->kind >= DECISION_CHECK_DEVICE) != late)
                continue;

            struct rows *statement = xcalloc(1, sizeof(*statement));
            *statement = (struct rows){SQL_COUNT, .change = change_of(decision)};
            *LIST_ADD(&batch->statements) = statement;
        }
    }
}

static void add_attempt(struct tables *tables, const struct change *change)
{
    const int id = tables_add(&tables->attempt_count, ATTEMPTS_MAX);

    if (id != change->decision.attempt)
        fail("two leaders wrote: attempt %d was numbered %d", id, (int)change->decision.attempt);
    tables->attempts[id] = change->attempt;
    check_new_attempt(tables, id);
}

static void end_attempt(struct tables *tables, const struct change *change, int64_t now_ms)
{
    const int id = (int)change->decision.attempt;
    struct attempt_row *row = &tables->attempts[id];
    struct campaign_row *campaign =
        &tables->campaigns[tables->lanes[tables->jobs[row->job].lane].campaign];
    const bool could_spend = campaign_may_spend(campaign);

    if (row->ending != ENDING_NONE)
        fail("two leaders wrote: attempt %d was ended twice", id);
    row->ending = change->decision.ending;
    row->ended_ms = now_ms;
    if (row->started_ms && now_ms > row->started_ms)
        campaign->spent_ms += now_ms - row->started_ms;
    if (could_spend && !campaign_may_spend(campaign))
        tally(TALLY_BUDGET);
    if (change->reason != TALLY_COUNT)
        tally(change->reason);
    check_ending(tables, id);
}

static void move_job(struct tables *tables, const struct decision *decision, int64_t now_ms)
{
    const int id = (int)decision->move.job;
    struct job_row *job = &tables->jobs[id];
    struct campaign_row *campaign = &tables->campaigns[tables->lanes[job->lane].campaign];

    TRACE("job %d is %s, with %d faults", id, job_state_names[decision->move.to],
          decision->move.faults);
    if (job->state != decision->move.from)
        fail("two leaders wrote: job %d is %s, and was taken to be %s", id,
             job_state_names[job->state], job_state_names[decision->move.from]);
    job->state = decision->move.to;
    job->faults = decision->move.faults;
    job->not_before_ms = decision->move.delay_ms > 0 ? now_ms + decision->move.delay_ms : 0;
    if (*decision->move.avoid_device.text)
        job->avoid = world_witness(&decision->move.avoid_device);
    if (job->state != JOB_ABANDONED)
        return;
    tally(TALLY_ABANDONED);
    check_abandonment(tables, id);
    EACH_RECORD (record, job->records)
        if (campaign->jobs[record] == id && !campaign->outcomes[record])
            campaign->outcomes[record] = "abandoned";
}

static void set_standing(struct tables *tables, const struct change *change)
{
    const struct standing *after = &change->decision.standing.after;

    if (after->level < tables->standings[change->record].level)
        tally(TALLY_LOWERED);
    if (after->level == LEVEL_REPLICATED)
        tally(TALLY_REPLICATED);
    tables->standings[change->record] = (struct standing){after->level, after->disputed};
}

static void close_record(struct tables *tables, const struct change *change)
{
    const struct job_row *job = &tables->jobs[change->job];

    if (job->state == JOB_QUEUED && text_equal(change->outcome, "target"))
        tally(TALLY_SHARED);
    if (text_equal(change->outcome, "withdrawn"))
        tally(TALLY_WITHDRAWN);
    if (text_equal(change->outcome, "contradicted"))
        tally(TALLY_CONTRADICTED);
    TRACE("job %d is through with record %d: %s", change->job, change->record, change->outcome);
    tables->campaigns[tables->lanes[job->lane].campaign].outcomes[change->record] = change->outcome;
}

static void follow_up(struct tables *tables, const struct change *change)
{
    const struct job_row *job = &tables->jobs[change->job];
    struct lane_row lane = tables->lanes[job->lane];

    tally(TALLY_FOLLOW_UP);
    lane.unlike = world_witness(&change->decision.follow_up.route.unlike.device);
    lane.purpose = change->decision.follow_up.route.purpose;
    tables_add_job(
        tables, lane,
        (struct job_row){.package = job->package,
                         .records = change->records,
                         .avoid = world_witness(&change->decision.follow_up.avoid_device)});
}

/* Nothing changes if an operator has retried the record meanwhile. */
static void revise(struct tables *tables, const struct change *change)
{
    const int id = (int)change->decision.campaign;
    struct campaign_row *campaign = &tables->campaigns[id];
    const struct job_row *job = &tables->jobs[campaign->jobs[change->record]];

    if (!campaign->outcomes[change->record])
        return;
    campaign->outcomes[change->record] = change->outcome
                                             ?: campaign->state == CAMPAIGN_CANCELLED ? "reopened"
                                                                                      : NULL;
    if (campaign->outcomes[change->record])
        return;
    tally(TALLY_RESUMED);
    tables_add_job(tables, (struct lane_row){id, tables->lanes[job->lane].product},
                   (struct job_row){.package = job->package, .records = 1U << change->record});
}

void change_apply(const struct change *change, int64_t now_ms)
{
    const struct decision *decision = &change->decision;
    struct tables *tables = tables_edit();
    struct attempt_row *attempt =
        &tables->attempts[decision->attempt <= ATTEMPTS_MAX ? decision->attempt : 0];

    if (*change->session.text) {
        tables->sessions[change->worker] = change->session;
        return;
    }
    if (change->started) {
        attempt->started_ms = attempt->started_ms ? attempt->started_ms : now_ms;
        return;
    }
    switch (decision->kind) {
    case DECISION_LEASE:
        add_attempt(tables, change);
        break;
    case DECISION_END_ATTEMPT:
        end_attempt(tables, change, now_ms);
        break;
    case DECISION_MOVE_JOB:
        move_job(tables, decision, now_ms);
        break;
    case DECISION_ACCEPT_RESULT:
        attempt->result = decision->result;
        break;
    case DECISION_ACCEPT_AGAIN:
        tally(TALLY_ACK_AGAIN);
        break;
    case DECISION_KEEP_STRAY: /* No database is restored here, so no nonce is taken for one. */
        abort();
    case DECISION_REFUSE_RESULT:
        attempt->refused = attempt->refused || attempt->worker == change->worker;
        break;
    case DECISION_STORE_RERUN:
        tables->reruns[tables_add(&tables->rerun_count, RERUNS_MAX)] = (struct rerun_row){
            (int)decision->attempt, change->record, change->verdict, change->measured_ns};
        break;
    case DECISION_SET_STANDING:
        set_standing(tables, change);
        break;
    case DECISION_CLOSE_RECORD:
        close_record(tables, change);
        break;
    case DECISION_REVISE_OUTCOME:
        revise(tables, change);
        break;
    case DECISION_FOLLOW_UP:
        follow_up(tables, change);
        break;
    case DECISION_CHECK_DEVICE:
        model_add_check(tables, decision, change->records);
        break;
    case DECISION_SET_DEVICE:
        model_set_device(tables, &change->device, decision->device.proven_now);
        break;
    case DECISION_NOTE_COMPARISON:
        model_device(tables, &decision->comparison.device)->compared |= 1U << change->record;
        break;
    case DECISION_INQUIRE:
        model_add_inquiry(tables, &decision->inquiry);
        break;
    case DECISION_RAISE_DOUBT:
        model_add_doubt(tables, &decision->doubt.doubt);
        break;
    case DECISION_ASK_REVIEW:
        tables_review(tables, change->record);
        break;
    case DECISION_RANK_GROUP: /* No campaign is paired here. */
        abort();
    }
}

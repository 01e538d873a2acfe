#include "coordinator/store/turn/turn_write.h"

#include <math.h>

#include <assert.h>

#include "coordinator/store/turn/pairing_write.h"
#include "coordinator/store/turn/trust_write.h"

struct turn_writer {
    struct batch *batch;
    const struct turn *turn;
    int64_t epoch;
    const struct decision *accepted; /* The last result before the decision at hand. */
    struct strings environments;     /* That have been written. */
};

static void write_revision(struct turn_writer *writer, const struct decision *decision)
{
    if (decision->text)
        batch_add(writer->batch, SQL_CAMPAIGN_RECORD_REVISE, P_INTEGER(decision->campaign),
                  P_TEXT(decision->record->digest.text), P_TEXT(decision->text));
}

static void write_resumption(struct turn_writer *writer, const struct decision *decision)
{
    if (!decision->text)
        batch_add_row(writer->batch, SQL_CAMPAIGN_RECORDS_RESUME, P_INTEGER(decision->campaign),
                      P_TEXT(decision->record->digest.text));
}

static void write_refusal(struct turn_writer *writer, const struct decision *decision)
{
    batch_add(writer->batch, SQL_RESULT_REFUSE, P_INTEGER(decision->worker->id),
              P_INTEGER(decision->attempt), P_TEXT(decision->result.text), P_TEXT(decision->text));
}

static void write_stray(struct turn_writer *writer, const struct decision *decision)
{
    EACH (entry, decision->stray->reruns) {
        const struct rerun *rerun = &entry->rerun;
        const struct rerun *first = &decision->stray->reruns.items[0].rerun;

        /* The seal was checked with the first one's values. */
        batch_add(writer->batch, SQL_STRAY_KEEP, P_TEXT(first->nonce.text),
                  P_TEXT(rerun->record.text), P_INTEGER(decision->worker->id),
                  P_INTEGER(decision->attempt), P_TEXT(first->problem.text),
                  P_TEXT(first->solution.text), P_TEXT(first->profile.text),
                  P_TEXT(first->host.text), P_TEXT(first->device.text), P_TEXT(first->slot.name),
                  P_TEXT(rerun->finished_at.text), P_INTEGER(result_device_ms(rerun)),
                  P_BYTES(entry->packed.data, entry->packed.size));
    }
}

/* A result in time is written with the ending that follows it. */
static void write_late_result(struct turn_writer *writer, const struct decision *decision)
{
    const struct decision *end = writer->turn->decisions.items + writer->turn->decisions.count;

    for (const struct decision *next = decision + 1;
         next < end && next->kind != DECISION_ACCEPT_RESULT; next++)
        if (next->kind == DECISION_END_ATTEMPT && next->ending == ENDING_RESULT)
            return;
    batch_add(writer->batch, SQL_RESULT_ACCEPT_LATE, P_INTEGER(decision->attempt),
              P_TEXT(decision->result.text));
}

static void write_charge(struct turn_writer *writer, const struct decision *decision)
{
    if (decision->charge_ms)
        batch_add_row(writer->batch, SQL_ATTEMPTS_BOUND, P_INTEGER(decision->attempt),
                      P_INTEGER(decision->charge_ms));
}

static void write_ending(struct turn_writer *writer, const struct decision *decision)
{
    const bool has_result = decision->ending == ENDING_RESULT;

    assert(!has_result || (writer->accepted && writer->accepted->attempt == decision->attempt));
    batch_add_row(
        writer->batch, SQL_ATTEMPTS_END, P_INTEGER(decision->attempt),
        P_TEXT(ending_names[decision->ending]), P_TEXT(decision->text),
        P_TEXT(has_result ? writer->accepted->result.text : NULL),
        P_INTEGER(decision->started_ms ? writer->turn->now_ms - decision->started_ms : -1));
}

static void write_environment(struct turn_writer *writer, const struct decision *decision)
{
    const struct manifest *environment = &decision->rerun.signed_rerun->rerun.slot.environment;

    if (strings_has(&writer->environments, environment->digest.text))
        return;
    strings_add(&writer->environments, environment->digest.text);
    batch_add_row(writer->batch, SQL_RERUN_ENVIRONMENTS_ADD, P_TEXT(environment->digest.text),
                  P_JSON(environment->spec));
}

/* As an array of SQL's, or nothing. */
static void write_phases(const struct phases *phases, struct buffer *text)
{
    if (phases_total(phases) == 0)
        return;
    for (size_t i = 0; i < TIME_PHASE_COUNT; i++)
        buffer_printf(text, "%c%llde-6", i ? ',' : '{', llround(phases->seconds[i] * 1e6));
    buffer_puts(text, "}");
}

static void write_rerun(struct turn_writer *writer, const struct decision *decision)
{
    const struct signed_rerun *signed_rerun = decision->rerun.signed_rerun;
    const struct judgement *judgement = decision->rerun.judgement;
    const struct rerun *rerun = &signed_rerun->rerun;
    const struct public_key_text key = public_key_write(&decision->worker->signing_key);
    const struct need *need = &decision->job->lane->need;
    const json_t *python =
        need_is_python(need) ? need_choose_python(need, &rerun->slot).document : NULL;
    AUTO(buffer_free) struct buffer cases = {0};
    AUTO(buffer_free) struct buffer phases = {0};

    buffer_puts(&cases, "[");
    EACH (entry, rerun->outcome.timings.cases) {
        const double ns = decision->rerun.cases_ns[entry - rerun->outcome.timings.cases.items];

        /* To the picosecond, since a whole number is printed ten times as fast as a fraction. */
        buffer_printf(
            &cases, "%s[%zu,%llde-3]", cases.size > 1 ? "," : "", entry->index,
            llround(1e3 * (ns > 0 ? ns : timings_case_ns(entry, &decision->job->lane->profile))));
    }
    buffer_puts(&cases, "]");
    write_phases(&rerun->phases, &phases);
    batch_add_row(
        writer->batch, SQL_RERUNS_ADD, P_INTEGER(decision->attempt), P_TEXT(rerun->record.text),
        P_TEXT(verdict_names[judgement->verdict]), P_TEXT(judgement->reason),
        P_TEXT(run_status_names[rerun->outcome.status]), P_TEXT(binding_names[rerun->binding]),
        P_TEXT(rerun->slot.name), P_INTEGER(timings_trial_count(&rerun->outcome.timings)),
        P_NUMBER(judgement->estimate.measured_ns), P_NUMBER(judgement->estimate.low_ns),
        P_NUMBER(judgement->estimate.high_ns), P_TEXT(cases.data), P_TEXT(key.text),
        P_BYTES(signed_rerun->packed.data, signed_rerun->packed.size),
        P_TEXT(rerun->slot.environment.digest.text), python ? P_JSON(python) : P_TEXT(NULL),
        P_TEXT(rerun->boot.text), P_TEXT(decision->job->problem_key.text),
        P_NUMBER(decision->job->lane->profile.band), P_FLAG(decision->rerun.other_software),
        P_TEXT(phases.data), P_FLAG(rerun->slot.is_unsandboxed), P_FLAG(rerun->outcome.refused));
}

void turn_write_standing(struct batch *batch, const struct decision *decision)
{
    const struct standing *before = &decision->standing.before;
    const struct standing *after = &decision->standing.after;

    batch_add_row(batch, SQL_STANDINGS_SET, P_TEXT(decision->record->digest.text),
                  P_INTEGER(decision->attempt), P_INTEGER(decision->standing.act),
                  P_INTEGER(LEVEL_RULES_VERSION), P_TEXT(level_names[before->level]),
                  P_FLAG(before->disputed), P_TEXT(level_names[after->level]),
                  P_FLAG(after->disputed), P_INTEGER(after->independent), P_TEXT(decision->text));
}

void turn_write_rerun(struct batch *batch, const struct decision *decision)
{
    struct turn_writer writer = {batch};

    write_environment(&writer, decision);
    write_rerun(&writer, decision);
    strings_free(&writer.environments);
}

static void write_standing(struct turn_writer *writer, const struct decision *decision)
{
    turn_write_standing(writer->batch, decision);
}

static void write_move(struct turn_writer *writer, const struct decision *decision)
{
    batch_add_row(writer->batch, SQL_JOBS_MOVE, P_INTEGER(decision->move.job),
                  P_TEXT(job_state_names[decision->move.from]),
                  P_TEXT(job_state_names[decision->move.to]), P_INTEGER(decision->move.faults),
                  P_TEXT(decision->move.avoid_device.text), P_INTEGER(decision->move.delay_ms));
}

static void write_abandonment(struct turn_writer *writer, const struct decision *decision)
{
    if (decision->move.to == JOB_ABANDONED)
        batch_add(writer->batch, SQL_JOB_RECORDS_ABANDON, P_INTEGER(decision->move.job));
}

static void write_closure(struct turn_writer *writer, const struct decision *decision)
{
    batch_add_row(writer->batch, SQL_CAMPAIGN_RECORDS_CLOSE,
                  P_INTEGER(decision->job->lane->campaign), P_TEXT(decision->record->digest.text),
                  P_TEXT(decision->text));
}

static json_t *digests_of(const struct order_records *records)
{
    json_t *digests = json_array();

    EACH (record, *records)
        json_array_append_new(digests, json_string(record->record.text));
    return digests;
}

static void write_follow_up(struct turn_writer *writer, const struct decision *decision)
{
    const struct job *job = decision->job;
    json_auto_t *unlike = lane_route_encode(&decision->follow_up.route);
    json_auto_t *digests = digests_of(&decision->follow_up.records);

    batch_add(writer->batch, SQL_JOB_FOLLOW_UP, P_INTEGER(job->id), P_INTEGER(job->lane->id),
              P_TEXT(job->lane->profile.digest.text), P_JSON(unlike), P_JSON(digests),
              P_TEXT(decision->follow_up.avoid_device.text));
}

static void write_lease(struct turn_writer *writer, const struct decision *decision)
{
    const struct order *order = decision->lease.order;
    json_auto_t *digests = digests_of(&order->records);

    batch_add_row(writer->batch, SQL_ATTEMPTS_ADD, P_INTEGER(decision->attempt),
                  P_INTEGER(decision->job->id), P_INTEGER(decision->worker->id),
                  P_INTEGER(order->slot), P_INTEGER(writer->epoch), P_TEXT(order->nonce.text),
                  P_TEXT(decision->lease.witness.host.text),
                  P_TEXT(decision->lease.witness.device.text), P_JSON(digests),
                  P_INTEGER(order->deadline_ms), P_INTEGER(decision->lease.allowed_ms));
}

/* Decisions go by kind, so that each kind needs one statement. That keeps their meaning because a
 * turn moves a job, closes a record and ends an attempt at most once, and ends none that it made.
 */
static const struct pass {
    enum decision_kind kind;
    void (*write)(struct turn_writer *writer, const struct decision *decision);
} passes[] = {
    {DECISION_REVISE_OUTCOME, write_revision},
    {DECISION_REVISE_OUTCOME, write_resumption},
    {DECISION_REFUSE_RESULT, write_refusal},
    {DECISION_KEEP_STRAY, write_stray},
    {DECISION_ACCEPT_RESULT, write_late_result},
    {DECISION_END_ATTEMPT, write_charge},
    {DECISION_END_ATTEMPT, write_ending},
    {DECISION_STORE_RERUN, write_environment},
    {DECISION_STORE_RERUN, write_rerun},
    {DECISION_SET_STANDING, write_standing},
    {DECISION_MOVE_JOB, write_move},
    {DECISION_CLOSE_RECORD, write_closure},
    {DECISION_FOLLOW_UP, write_follow_up},
    {DECISION_MOVE_JOB, write_abandonment},
    {DECISION_LEASE, write_lease},
};

void turn_write(struct batch *batch, const struct turn *turn, int64_t epoch)
{
    struct turn_writer writer = {batch, turn, epoch};
    bool ends = false;

    if (turn->reviews.count > 0)
        batch_add(batch, SQL_REVIEWS_FINISH);
    for (const struct pass *pass = passes; pass < passes + COUNT_OF(passes); pass++) {
        EACH (decision, turn->decisions) {
            if (decision->kind == DECISION_ACCEPT_RESULT)
                writer.accepted = decision;
            ends = ends || decision->kind == DECISION_END_ATTEMPT;
            if (decision->kind == pass->kind)
                pass->write(&writer, decision);
        }
    }
    trust_write(batch, turn);
    if (turn->inquiries.count > 0)
        pairing_write(batch, turn);
    EACH (idle, turn->idle)
        batch_add_row(batch, SQL_IDLE_ADD, P_INTEGER(idle->campaign), P_TEXT(idle->device_name),
                      P_INTEGER(idle->ms[IDLE_BUILD]), P_INTEGER(idle->ms[IDLE_NO_JOB]),
                      P_INTEGER(idle->ms[IDLE_OUT_OF_SERVICE]));
    if (ends)
        batch_add(batch, SQL_ATTEMPTS_FOLLOW);
    strings_free(&writer.environments);
}

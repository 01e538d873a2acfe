#include "tests/sim/delivery/checks.h"

#include <string.h>

#include "tests/sim/delivery/database.h"
#include "tests/sim/delivery/tally.h"
#include "tests/sim/delivery/workers.h"

enum {
    IDLE_MS_MAX = 2500 /* Two periodic turns. */
};

static int64_t idle_since_ms;
static int64_t misplaced_since_ms;

void checks_start(void)
{
    idle_since_ms = misplaced_since_ms = NEVER;
}

static int live_on_slot(const struct tables *tables, int worker, int slot, int before)
{
    int live = 0;

    for (int id = 1; id < before; id++)
        live += tables->attempts[id].ending == ENDING_NONE &&
                tables->attempts[id].worker == worker && tables->attempts[id].slot == slot;
    return live;
}

static bool is_doubted(const struct tables *tables, enum doubt_kind kind, int worker,
                       const struct digest *key, int package)
{
    for (int id = 1; id <= tables->doubt_count; id++) {
        const struct doubt *doubt = &tables->doubts[id];

        if (!doubt->lifted && doubt->kind == kind &&
            (kind == DOUBT_WORKER ? doubt->worker == worker + 1 : digest_equal(&doubt->key, key)) &&
            (!doubt->package || doubt->package == package + 1))
            return true;
    }
    return false;
}

static bool slot_is_doubted(const struct tables *tables, int worker, int slot)
{
    return is_doubted(tables, DOUBT_WORKER, worker, NULL, 0) ||
           is_doubted(tables, DOUBT_DEVICE, 0, &world.workers[worker].witnesses[slot].device, 0);
}

static bool problem_is_doubted(const struct tables *tables, int job)
{
    const struct digest key = tables_problem_key(tables, job);

    return is_doubted(tables, DOUBT_PROBLEM, 0, &key, tables->jobs[job].package);
}

static bool is_proven(const struct tables *tables, int attempt)
{
    const struct attempt_row *row = &tables->attempts[attempt];

    return tables->devices[row->worker][row->slot].trust != TRUST_UNPROVEN;
}

/* Whether the slot's device has rerun one of the records, or its worker has failed on one. */
static bool has_had_its_say(const struct tables *tables, unsigned records, int worker, int slot)
{
    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct rerun_row *rerun = &tables->reruns[id];
        const struct attempt_row *row = &tables->attempts[rerun->attempt];

        if (records >> rerun->record & 1 && row->worker == worker &&
            (row->slot == slot || rerun->verdict == VERDICT_FAILED))
            return true;
    }
    return false;
}

static bool host_has_had_its_say(const struct tables *tables, unsigned records, int worker)
{
    for (int id = 1; id <= tables->rerun_count; id++)
        if (records >> tables->reruns[id].record & 1 &&
            digest_equal(&tables_witness(tables, tables->reruns[id].attempt)->host,
                         &world.workers[worker].witnesses[0].host))
            return true;
    return false;
}

static bool awaits_proof(const struct tables *tables, int job)
{
    for (int id = 1; id <= tables->rerun_count; id++)
        if (tables->jobs[job].records >> tables->reruns[id].record & 1 &&
            !is_proven(tables, tables->reruns[id].attempt))
            return true;
    return false;
}

enum want {
    WANT_ANY,
    WANT_FRESH, /* It has not had its say. */
    WANT_IDLE,  /* Nor has its host, for a repeat waits for another; and it is idle. */
};

/* Whether a slot of a worker from `first` on fits the job. */
static bool has_slot(const struct tables *tables, int job, int first, enum want want)
{
    const struct lane_row *lane = &tables->lanes[tables->jobs[job].lane];

    for (int worker = first; worker < world.worker_count; worker++)
        for (int slot = 0; slot < world.workers[worker].slots; slot++)
            if (!tables->revoked[worker] && world_fits(worker, slot, lane->product, lane->unlike) &&
                (!lane->probed || lane->probed == &world.workers[worker].witnesses[slot]) &&
                !slot_is_doubted(tables, worker, slot) &&
                (want < WANT_FRESH ||
                 !has_had_its_say(tables, tables->jobs[job].records, worker, slot)) &&
                (want < WANT_IDLE ||
                 (live_on_slot(tables, worker, slot, tables->attempt_count + 1) == 0 &&
                  !host_has_had_its_say(tables, tables->jobs[job].records, worker))))
                return true;
    return false;
}

/* A proof picks among its peers, and a problem's first records hold up the rest. */
static bool is_due_an_idle_slot(const struct tables *tables, int job)
{
    return !world.one_problem && has_slot(tables, job, 0, WANT_IDLE) && !awaits_proof(tables, job);
}

static void check_jobs(const struct tables *tables)
{
    int live[JOBS_MAX + 1] = {0};
    int faults[JOBS_MAX + 1] = {0};

    for (int id = 1; id <= tables->attempt_count; id++) {
        live[tables->attempts[id].job] += tables->attempts[id].ending == ENDING_NONE;
        faults[tables->attempts[id].job] += ending_is_fault(tables->attempts[id].ending);
    }
    for (int id = 1; id <= tables->job_count; id++) {
        const enum job_state state = tables->jobs[id].state;

        if (live[id] != (state == JOB_LEASED))
            fail("job lost: job %d is %s, with %d live attempts", id, job_state_names[state],
                 live[id]);
        if ((state == JOB_ABANDONED) != (faults[id] >= JOB_FAULTS_MAX))
            fail("job %d is %s after %d faults", id, job_state_names[state], faults[id]);
    }
    for (int id = 1; id <= tables->campaign_count; id++) {
        const struct campaign_row *campaign = &tables->campaigns[id];

        EACH_RECORD (record, campaign->records)
            if (!campaign->outcomes[record] &&
                tables->jobs[campaign->jobs[record]].state > JOB_LEASED)
                fail("job lost: campaign %d still wants record %d, and has no job for it", id,
                     record);
    }
}

static void check_reruns(const struct tables *tables)
{
    unsigned stored[ATTEMPTS_MAX + 1] = {0};

    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct rerun_row *rerun = &tables->reruns[id];

        if (stored[rerun->attempt] >> rerun->record & 1)
            fail("counted twice: record %d of attempt %d", rerun->record, rerun->attempt);
        stored[rerun->attempt] |= 1U << rerun->record;
    }
    for (int id = 1; id <= tables->attempt_count; id++)
        if (stored[id] != (*tables->attempts[id].result.text ? tables->attempts[id].records : 0))
            fail("the reruns of attempt %d are not those of its result", id);
}

/* Neither lapsed nor in doubt. */
static bool stands(const struct tables *tables, const struct rerun_row *rerun)
{
    const struct digest *device = &tables_witness(tables, rerun->attempt)->device;

    return tables_rerun_is_valid(tables, rerun) &&
           !is_doubted(tables, DOUBT_DEVICE, 0, device, 0) &&
           !problem_is_doubted(tables, tables->attempts[rerun->attempt].job);
}

/* Of five timed reruns or more on one device, a verdict must be clearly ahead. */
static bool is_behind(const struct tables *tables, const struct rerun_row *own)
{
    int counts[VERDICT_INCONCLUSIVE + 1] = {0};

    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct rerun_row *rerun = &tables->reruns[id];

        counts[rerun->verdict] +=
            rerun->record == own->record &&
            tables_witness(tables, rerun->attempt) == tables_witness(tables, own->attempt) &&
            stands(tables, rerun);
    }

    const int decided = counts[VERDICT_MATCH] + counts[VERDICT_SLOWER];
    const int timed = decided + counts[VERDICT_INCONCLUSIVE];
    return verdict_is_timed(own->verdict) && timed >= 5 &&
           8 * (2 * counts[own->verdict] - decided) <= timed;
}

/* How many of the device's reruns of the record have the verdict, and count. */
static int count(const struct tables *tables, int record, const struct witness *witness,
                 enum verdict verdict)
{
    bool credible = false;
    bool neighbour_agrees = false;
    bool other_host_differs = false;
    int own = 0;

    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct rerun_row *rerun = &tables->reruns[id];
        const struct witness *by = tables_witness(tables, rerun->attempt);
        const bool apart = !digest_equal(&by->host, &witness->host);

        if (rerun->record != record || !stands(tables, rerun) || is_behind(tables, rerun))
            continue;
        if (rerun->verdict != verdict) {
            other_host_differs |= apart && verdict_weight(rerun->verdict) != WEIGHT_NOTHING;
            continue;
        }
        own += by == witness;
        neighbour_agrees |= by != witness;
        credible |= apart || (by == witness && is_proven(tables, rerun->attempt));
    }
    return credible || (neighbour_agrees && !other_host_differs) ? own : 0;
}

static struct standing standing_of(const struct tables *tables, int record)
{
    const struct witness *confirmers[WORKERS_MAX * WORKER_SLOTS_MAX];
    int confirming = 0;
    int refuting = 0;
    int vetoes = 0;
    bool pair = false;

    for (int i = 0; i < world.worker_count * WORKER_SLOTS_MAX; i++) {
        const struct witness *witness =
            &world.workers[i / WORKER_SLOTS_MAX].witnesses[i % WORKER_SLOTS_MAX];
        const int matches = count(tables, record, witness, VERDICT_MATCH);
        const int misses = count(tables, record, witness, VERDICT_SLOWER);

        vetoes += count(tables, record, witness, VERDICT_INCORRECT);
        if (matches <= misses || misses > 1) {
            refuting += misses > 0;
            continue;
        }
        /* In these worlds, two hosts never share a worker or a device. */
        for (int other = 0; other < confirming; other++)
            pair = pair || !digest_equal(&confirmers[other]->host, &witness->host);
        confirmers[confirming++] = witness;
    }
    if (confirming > refuting && refuting < 2 && vetoes == 0)
        return (struct standing){pair ? LEVEL_REPLICATED : LEVEL_VERIFIED};
    return (struct standing){LEVEL_REPORTED, vetoes > 0 || refuting > confirming || refuting > 1};
}

/* While a review waits, the views hold the stored level against the reruns themselves. */
static void check_levels(const struct tables *tables)
{
    const unsigned settled = ~tables_records_to_review(tables);

    EACH_RECORD (record, settled) {
        const struct standing due = standing_of(tables, record);
        const struct standing *stored = &tables->standings[record];

        if (stored->level != due.level || stored->disputed != due.disputed)
            fail("level without its facts: record %d is %s%s, and its reruns say %s%s", record,
                 level_names[stored->level], stored->disputed ? " (disputed)" : "",
                 level_names[due.level], due.disputed ? " (disputed)" : "");
    }
}

/* A job that is ready, or only held ahead, while a slot that fits it is idle; or 0. */
static int job_beside_idle_slot(const struct tables *tables)
{
    const unsigned running = tables_running_records(tables);

    for (int id = 1; id <= tables->job_count; id++)
        if (tables->jobs[id].state == JOB_QUEUED && !(tables->jobs[id].records & running) &&
            campaign_may_spend(tables_campaign_of(tables, id)) && is_due_an_idle_slot(tables, id))
            return id;
    for (int id = 1; id <= tables->attempt_count; id++) {
        const struct attempt_row *row = &tables->attempts[id];

        if (row->ending == ENDING_NONE && live_on_slot(tables, row->worker, row->slot, id) > 0 &&
            is_due_an_idle_slot(tables, row->job))
            return row->job;
    }
    return 0;
}

/* An attempt that is held although its campaign has stopped, or that is held before a higher
 * priority and is not the next in line; or 0. */
static int misplaced_attempt(const struct tables *tables)
{
    for (int id = 1; id <= tables->attempt_count; id++) {
        const struct attempt_row *row = &tables->attempts[id];
        const struct campaign_row *campaign = tables_campaign_of(tables, row->job);
        const int place = row->ending == ENDING_NONE && !row->started_ms
                              ? live_on_slot(tables, row->worker, row->slot, id)
                              : 0;

        if (place > 0 && !campaign_may_spend(campaign))
            return id;
        for (int later = id + 1; place > 1 && later <= tables->attempt_count; later++) {
            const struct attempt_row *other = &tables->attempts[later];

            if (other->ending == ENDING_NONE && other->worker == row->worker &&
                other->slot == row->slot &&
                tables_campaign_of(tables, other->job)->priority > campaign->priority)
                return id;
        }
    }
    return 0;
}

static void follow(int64_t *since_ms, bool holds)
{
    if (!holds)
        *since_ms = NEVER;
    else if (*since_ms == NEVER)
        *since_ms = world.now_ms;
}

void check_world(void)
{
    const struct tables *tables = tables_now();

    if (idle_since_ms < world.now_ms - IDLE_MS_MAX)
        fail("a slot idles beside job %d", job_beside_idle_slot(tables));
    if (misplaced_since_ms < world.now_ms - DOUBT_MS - IDLE_MS_MAX)
        fail("attempt %d is held against a pause, a budget or a priority",
             misplaced_attempt(tables));
    if (!tables_were_edited())
        return;
    check_jobs(tables);
    check_reruns(tables);
    check_levels(tables);
    follow(&idle_since_ms, world.weather == WEATHER_CALM && job_beside_idle_slot(tables));
    follow(&misplaced_since_ms, world.weather == WEATHER_CALM && misplaced_attempt(tables));
}

static void check_stored(const struct tables *tables, const struct model_result *result)
{
    const struct digest digest = digest_of(result, sizeof(*result));

    if (!digest_equal(&tables->attempts[result->attempt].result, &digest))
        return;
    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct rerun_row *rerun = &tables->reruns[id];

        if (rerun->attempt == result->attempt && !(tables->contradicted >> rerun->record & 1) &&
            rerun->verdict != nature_verdict(result->natures[rerun->record]))
            fail("level without its facts: rerun %d is not what its worker found", id);
    }
}

/* Commit first, speak second. */
void check_message(int worker, const struct message *message)
{
    const struct tables *tables = tables_now();
    const int id = (int)json_doc_integer(message->order, "attempt", message->attempt);
    const struct attempt_row *row = &tables->attempts[id <= tables->attempt_count ? id : 0];
    const struct model_result *result = worker_result(worker, id);

    if (message->type == MESSAGE_JOB &&
        (row->worker != worker ||
         !text_equal(row->nonce.text, json_doc_text(message->order, "nonce"))))
        fail("sent before the commit: the job of attempt %d", id);
    if (message->type == MESSAGE_ACK && !*row->result.text)
        fail("acknowledged and not stored: the result of attempt %d", id);
    if (message->type == MESSAGE_ACK && result)
        check_stored(tables, result);
    if (message->type == MESSAGE_REFUSE && world.weather != WEATHER_STORM)
        fail("the sound result of attempt %d was refused: %s", id, message->reason);
}

void check_new_attempt(const struct tables *tables, int attempt)
{
    const struct attempt_row *row = &tables->attempts[attempt];
    const struct lane_row *lane = &tables->lanes[tables->jobs[row->job].lane];
    const int before = live_on_slot(tables, row->worker, row->slot, attempt);

    TRACE("attempt %d: job %d, records %#x, on w%d slot %d", attempt, row->job, row->records,
          row->worker + 1, row->slot);
    if (before > world.workers[row->worker].ahead)
        fail("two trials: attempt %d joins %d others on its slot", attempt, before);
    if (before > 0)
        tally(TALLY_AHEAD);
    if (before > 1)
        tally(TALLY_FAR_AHEAD);
    if (before > 0 && world.weather == WEATHER_CALM && is_due_an_idle_slot(tables, row->job))
        fail("attempt %d is held ahead while a slot that fits is idle", attempt);
    if (!world_fits(row->worker, row->slot, lane->product, lane->unlike))
        fail("attempt %d is on a slot that does not fit", attempt);
    if (slot_is_doubted(tables, row->worker, row->slot) || problem_is_doubted(tables, row->job))
        fail("attempt %d is spent on what is in doubt", attempt);
    for (int id = 1; id < attempt; id++)
        if (tables->attempts[id].ending == ENDING_NONE &&
            (tables->attempts[id].records & row->records))
            fail("paid twice: attempts %d and %d share a record", id, attempt);
}

void check_ending(const struct tables *tables, int attempt)
{
    const struct attempt_row *row = &tables->attempts[attempt];

    TRACE("attempt %d ends: %s", attempt, ending_names[row->ending]);
    for (int id = 1; id < attempt && row->ending == ENDING_LOST && !row->started_ms; id++) {
        const struct attempt_row *first = &tables->attempts[id];

        if (first->worker == row->worker && first->slot == row->slot &&
            (first->ending == ENDING_NONE ||
             (first->ending == ENDING_LOST && first->ended_ms == row->ended_ms)))
            fail("attempt %d was only held ahead, and cost its job a fault", attempt);
    }
    if (world.weather != WEATHER_STORM && ending_is_fault(row->ending) &&
        worker_has_started(row->worker, attempt))
        fail("attempt %d was %s while its worker was well", attempt, ending_names[row->ending]);
}

/* A worker whose doubt has been lifted may not have been there for the job's attempts. */
void check_abandonment(const struct tables *tables, int job)
{
    if (world.weather == WEATHER_SICK_WORKER && tables->doubt_count == 0 &&
        has_slot(tables, job, 1, WANT_FRESH) && !awaits_proof(tables, job))
        fail("one sick worker used up the retries of job %d", job);
}

const char *check_unfinished(void)
{
    const struct tables *tables = tables_now();

    for (int id = 1; id <= tables->job_count; id++) {
        if (tables->jobs[id].state == JOB_LEASED)
            return "a job is leased";
        if (tables->jobs[id].state == JOB_QUEUED &&
            tables_campaign_of(tables, id)->state != CAMPAIGN_CANCELLED &&
            has_slot(tables, id, 0, awaits_proof(tables, id) ? WANT_FRESH : WANT_ANY))
            return "a job is queued, and a slot fits it";
    }
    for (int worker = 0; worker < world.worker_count; worker++)
        if (!tables->revoked[worker] && !worker_is_empty(worker))
            return "a worker holds an attempt";
    if (memcmp(&tables->asked, &tables->finished, sizeof(tables->asked)) != 0)
        return "a review waits";
    return NULL;
}

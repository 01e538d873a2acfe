#include "tests/sim/delivery/faults.h"

#include "tests/sim/delivery/coordinators.h"
#include "tests/sim/delivery/database.h"
#include "tests/sim/delivery/network.h"
#include "tests/sim/delivery/tally.h"
#include "tests/sim/delivery/workers.h"

enum {
    AGES_MS = 2 * 3600 * 1000 /* Past the deadline of a slot's first attempt. */
};

/* Short, or past the time of a takeover and of a short lease. */
static int64_t draw_span_ms(void)
{
    return chance(500) ? draw(1000) : draw_between(4000, 9000);
}

/* Some pass every deadline. */
static int64_t draw_jump_ms(void)
{
    return chance(300) ? AGES_MS : draw(10000);
}

/* The hours pass in a jump, which spares the simulation their heartbeats. */
static void hang(int worker)
{
    if (!worker_hang(worker))
        return;
    tally(TALLY_HANG);
    database_jump(AGES_MS);
    for (int i = 0; i < world.coordinator_count; i++)
        coordinator_jump(i, AGES_MS);
}

void faults_age_leader(void)
{
    database_jump(AGES_MS);
    coordinator_jump(database_leader(), AGES_MS);
}

void faults_strike(struct target target)
{
    /* The first five spare the workers and the clocks. */
    static const enum tally faults[] = {TALLY_CRASH,
                                        TALLY_STOP,
                                        TALLY_FREEZE,
                                        TALLY_DATABASE_CUT,
                                        TALLY_DATABASE_RESTART,
                                        TALLY_FREEZE,
                                        TALLY_JUMP,
                                        TALLY_DATABASE_JUMP,
                                        TALLY_PARTITION,
                                        TALLY_PARTITION,
                                        TALLY_WORKER_CRASH,
                                        TALLY_WORKER_CRASH,
                                        TALLY_WORKER_STOP,
                                        TALLY_WORKER_JUMP,
                                        TALLY_SLOT_PAUSE};
    const bool storm = world.weather == WEATHER_STORM;
    const enum tally fault = faults[draw(storm ? (int)COUNT_OF(faults) : 5)];

    tally(fault);
    TRACE("  (c%d, w%d)", target.coordinator + 1, target.worker + 1);
    switch (fault) {
    case TALLY_CRASH:
        coordinator_crash(target.coordinator, draw_span_ms());
        break;
    case TALLY_STOP:
        coordinator_ask_to_stop(target.coordinator);
        break;
    case TALLY_FREEZE:
        coordinator_freeze(target.coordinator, draw_span_ms(), storm && chance(300));
        break;
    case TALLY_JUMP:
        coordinator_jump(target.coordinator, draw_jump_ms());
        break;
    case TALLY_DATABASE_CUT:
        database_cut(target.coordinator, draw_span_ms());
        break;
    case TALLY_DATABASE_RESTART:
        database_restart(draw(3000));
        break;
    case TALLY_DATABASE_JUMP:
        database_jump(chance(400) ? -draw(10000) : draw_jump_ms());
        break;
    case TALLY_PARTITION:
        network_cut(target.worker, chance(700) ? -1 : target.coordinator, 2 * draw_span_ms());
        break;
    case TALLY_WORKER_CRASH:
        worker_crash(target.worker, draw_span_ms());
        break;
    case TALLY_WORKER_STOP:
        worker_stop(target.worker, draw_span_ms());
        break;
    case TALLY_WORKER_JUMP:
        worker_jump(target.worker, draw_jump_ms());
        if (chance(600))
            hang(target.worker);
        break;
    default:
        worker_pause(target.worker, draw(world.workers[target.worker].slots), draw_span_ms());
    }
}

void operator_enqueue(void)
{
    struct tables *tables = tables_edit();
    const int id = tables_add(&tables->campaign_count, CAMPAIGNS_MAX);
    const bool grouped = chance(400);
    const int either = draw(1 << RECORDS);
    const unsigned records = (unsigned)(either | draw_between(1, (1 << RECORDS) - 1));

    tables->campaigns[id] = (struct campaign_row){.records = records};
    tables->campaigns[id].target = chance(400) ? LEVEL_REPLICATED : LEVEL_VERIFIED;
    tables->campaigns[id].priority = chance(450) ? id : 0;
    tables->campaigns[id].budget_ms = chance(150) ? draw_between(500, 5000) : 0;
    TRACE("campaign %d wants the records %#x %s", id, records,
          level_names[tables->campaigns[id].target]);
    EACH_RECORD (record, records) {
        const int package = record % PACKAGES;
        const unsigned mates = records & (1U << package | 1U << (package + PACKAGES));

        if (!tables->campaigns[id].jobs[record])
            tables_add_job(
                tables, (struct lane_row){id, world.packages[package].product},
                (struct job_row){.package = package, .records = grouped ? mates : 1U << record});
    }
    database_notify(NOTIFIED_OF_JOBS);
}

static void steer(struct campaign_row *campaign, int act)
{
    if (campaign->state == CAMPAIGN_CANCELLED)
        return;
    if (act == 0) {
        campaign->state = CAMPAIGN_CANCELLED;
    } else if (act == 1) {
        campaign->priority = draw(3);
    } else if (campaign->state == CAMPAIGN_RUNNING) {
        tally(TALLY_PAUSE);
        campaign->state = CAMPAIGN_PAUSED;
    } else {
        campaign->state = CAMPAIGN_RUNNING;
    }
    TRACE("a campaign is in state %d, at priority %d", (int)campaign->state, campaign->priority);
}

/* As the query campaign_retry. */
static void retry(struct tables *tables, int id)
{
    static const char *const passing[] = {"abandoned", "failed",   "reopened",
                                          "exhausted", "unproven", NULL};
    struct campaign_row *campaign = &tables->campaigns[id];

    EACH_RECORD (record, campaign->records) {
        const struct job_row job = tables->jobs[campaign->jobs[record]];

        if (!campaign->outcomes[record] || text_index(passing, campaign->outcomes[record]) < 0)
            continue;
        tally(TALLY_RETRY);
        campaign->outcomes[record] = NULL;
        campaign->retried_after[record] = tables->rerun_count;
        tables_add_job(tables, tables->lanes[job.lane],
                       (struct job_row){.package = job.package, .records = 1U << record});
    }
}

static void lift(struct tables *tables, struct doubt *doubt)
{
    if (doubt->lifted)
        return;
    tally(TALLY_LIFT);
    doubt->lifted = true;
    doubt->lifted_after = tables->rerun_count;
    tables_review_covered(tables, *doubt);
    for (int id = 1; id <= tables->campaign_count; id++)
        EACH_RECORD (record, tables->campaigns[id].records)
            if (text_equal(tables->campaigns[id].outcomes[record], "doubted"))
                tables_review(tables, record);
}

/* An import withdraws a record, or contradicts the vouch for it. */
static void import(struct tables *tables, int record)
{
    *(chance(500) ? &tables->withdrawn : &tables->contradicted) |= 1U << record;
    tables->asked.records[record]++;
}

void operator_act(void)
{
    struct tables *tables = tables_edit();
    const int act = draw(10);
    const int worker = draw(world.worker_count);

    if (tables->doubt_count > 0 && chance(500)) {
        lift(tables, &tables->doubts[draw_between(1, tables->doubt_count)]);
    } else if (act < 4 && tables->campaign_count > 0) {
        steer(&tables->campaigns[draw_between(1, tables->campaign_count)], act);
    } else if (act < 6 && tables->rerun_count > 0) {
        struct rerun_row *rerun = &tables->reruns[draw_between(1, tables->rerun_count)];

        tally(TALLY_VOID);
        rerun->voided = true;
        tables->asked.records[rerun->record]++;
    } else if (act == 6 && world.weather == WEATHER_STORM && !tables->revoked[worker]) {
        tally(TALLY_REVOKE);
        tables->revoked[worker] = true;
        tables->asked.workers[worker]++;
    } else if (act == 7) {
        import(tables, draw(RECORDS));
    } else if (act > 7 && tables->campaign_count > 0) {
        retry(tables, draw_between(1, tables->campaign_count));
    }
    /* A notification may be lost too. */
    if (!world.faulty || chance(900))
        database_notify(NOTIFIED_OF_ACTS);
}

void operator_relent(void)
{
    struct tables *tables = tables_edit();

    for (int id = 1; id <= tables->campaign_count; id++) {
        tables->campaigns[id].budget_ms = 0;
        if (tables->campaigns[id].state == CAMPAIGN_PAUSED)
            tables->campaigns[id].state = CAMPAIGN_RUNNING;
    }
    database_notify(NOTIFIED_OF_ACTS);
}

#include "tests/sim/delivery/trust.h"

#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/tally.h"

void model_read_history(const struct tables *tables, int record, struct history *history)
{
    for (int id = 1; id <= tables->rerun_count; id++)
        if (tables->reruns[id].record == record)
            *LIST_ADD(&history->reruns) = tables_evidence(tables, id);
}

void model_read_trust(const struct tables *tables, struct fleet *fleet)
{
    for (int worker = 0; worker < world.worker_count; worker++) {
        for (int slot = 0; slot < world.workers[worker].slots; slot++) {
            const struct device_row *row = &tables->devices[worker][slot];

            if (!row->stored)
                continue;

            struct device_state *device =
                devices_enrol(&fleet->devices, &world.workers[worker].witnesses[slot].device,
                              fixtures_slot(worker, slot)->name);
            device->trust = row->trust;
            device->first_attempt = row->first_attempt;
            device->measured = row->measured;
        }
    }
    fleet->doubts.count = 0;
    for (int id = 1; id <= tables->doubt_count; id++)
        *LIST_ADD(&fleet->doubts) = tables->doubts[id];
    fleet_apply_doubts(fleet);
}

static unsigned records_around(const struct tables *tables, const struct inquiry_row *inquiry)
{
    unsigned records = 0;

    for (int id = 1; id <= tables->rerun_count; id++) {
        const struct rerun_row *rerun = &tables->reruns[id];
        const struct attempt_row *attempt = &tables->attempts[rerun->attempt];
        const struct digest key = tables_problem_key(tables, attempt->job);

        if (digest_equal(&key, &inquiry->key))
            records |= 1U << rerun->record;
        if (attempt->worker + 1 == inquiry->worker ||
            digest_equal(&tables_witness(tables, rerun->attempt)->device, &inquiry->key))
            records |= tables->devices[attempt->worker][attempt->slot].compared;
    }
    return records;
}

static bool is_pending(const struct tables *tables, int record)
{
    for (int id = 1; id <= tables->campaign_count; id++) {
        const struct campaign_row *campaign = &tables->campaigns[id];

        if (campaign->records >> record & 1 && !campaign->outcomes[record] &&
            campaign->state != CAMPAIGN_CANCELLED)
            return true;
    }
    return false;
}

static void read_probes(const struct tables *tables, struct inquiry *inquiry)
{
    const struct witness *witness = world_witness(&inquiry->key);
    unsigned given = tables->withdrawn;

    for (int id = 1; id <= tables->job_count; id++) {
        const struct job_row *job = &tables->jobs[id];
        const struct lane_row *lane = &tables->lanes[job->lane];

        if (lane->probed != witness)
            continue;
        given |= job->state == JOB_ABANDONED ? job->records : 0;
        inquiry->probing |= lane->campaign == inquiry->campaign && job->state <= JOB_LEASED;
    }
    for (int id = 1; id <= tables->rerun_count; id++)
        if (tables_witness(tables, tables->reruns[id].attempt) == witness)
            given |= 1U << tables->reruns[id].record;
    for (int id = 1; id <= tables->rerun_count; id++) {
        const int record = tables->reruns[id].record;
        const int job = tables->attempts[tables->reruns[id].attempt].job;
        struct evidence rerun = tables_evidence(tables, id);

        doubts_mark(
            &(struct doubts){(struct doubt *)tables->doubts + 1, (size_t)tables->doubt_count},
            &rerun);
        if (rerun.valid && !rerun.doubted && !rerun.problem_doubted &&
            verdict_is_timed(rerun.verdict) && !(given >> record & 1))
            *LIST_ADD(&inquiry->probes) =
                (struct probe){job, fixtures.records[record], rerun.witness.device,
                               fixtures.needs[tables->lanes[tables->jobs[job].lane].product]};
    }
}

void model_read_inquiries(const struct tables *tables, struct turn *turn)
{
    for (int i = tables->finished.inquiries; i < tables->asked.inquiries; i++) {
        const struct inquiry_row *row = &tables->inquiries[i % INQUIRIES_MAX];
        const unsigned records = records_around(tables, row);
        struct inquiry inquiry = {row->kind, row->key, row->worker, row->campaign, row->stranded};

        EACH_RECORD (record, records) {
            struct inquiry_record *added = LIST_ADD(&inquiry.records);

            *added = (struct inquiry_record){CLAIM_NS, is_pending(tables, record)};
            model_read_history(tables, record, &added->history);
        }
        if (row->stranded)
            read_probes(tables, &inquiry);
        *LIST_ADD(&turn->inquiries) = inquiry;
    }
}

struct device_row *model_device(struct tables *tables, const struct digest *hash)
{
    const struct witness *witness = world_witness(hash);
    const int64_t worker = witness->worker - 1;

    return &tables->devices[worker][witness - world.workers[worker].witnesses];
}

void model_set_device(struct tables *tables, const struct device_state *state, bool proven_now)
{
    struct device_row *row = model_device(tables, &state->hash);

    if (state->trust < row->trust)
        fail("two leaders wrote: a device lost its trust");
    if (state->trust != row->trust)
        tally(state->trust == TRUST_LONE     ? TALLY_LONE
              : state->trust == TRUST_AGREED ? TALLY_AGREED
                                             : TALLY_CLAIMS);
    *row = (struct device_row){(int)state->first_attempt, true, state->measured, state->trust,
                               row->compared};
    if (proven_now)
        tables_review_covered(tables, (struct doubt){DOUBT_DEVICE, .key = state->hash});
}

void model_add_check(struct tables *tables, const struct decision *decision, unsigned records)
{
    const struct job_row *like = &tables->jobs[decision->check.job];
    const struct lane_route *route = &decision->check.route;

    if (route->purpose == PURPOSE_PROBE)
        tally(TALLY_PROBE);
    tables_add_job(tables,
                   (struct lane_row){(int)decision->check.campaign,
                                     tables->lanes[like->lane].product, NULL, route->purpose,
                                     world_witness(&route->device)},
                   (struct job_row){.package = like->package, .records = records});
}

void model_add_inquiry(struct tables *tables, const struct inquiry *inquiry)
{
    if (tables->asked.inquiries - tables->finished.inquiries >= INQUIRIES_MAX)
        fail("the work has no end: inquiries are asked, and not answered");
    tables->inquiries[tables->asked.inquiries++ % INQUIRIES_MAX] =
        (struct inquiry_row){inquiry->kind, inquiry->key, (int)inquiry->worker,
                             (int)inquiry->campaign, inquiry->stranded};
}

void model_add_doubt(struct tables *tables, const struct doubt *doubt)
{
    static const enum tally kinds[] = {TALLY_DEVICE_DOUBT, TALLY_WORKER_DOUBT, TALLY_PROBLEM_DOUBT};

    tally(kinds[doubt->kind]);
    tables->doubts[tables_add(&tables->doubt_count, DOUBTS_MAX)] = *doubt;
    tables_review_covered(tables, *doubt);
}

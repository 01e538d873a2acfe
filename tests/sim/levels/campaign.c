#include "tests/sim/levels/campaign.h"

#include "tests/sim/levels/store.h"
#include "tests/unit/support/sample.h"

enum {
    JOB_MS = 30000 /* Typically. */
};

struct run {
    struct campaign *campaign;
    struct store store;
    struct fleet fleet;
    struct placement_state placing;
    struct turn turn;
    int64_t now_ms;
    int64_t done_ms[DEVICES_MAX]; /* When its first attempt is; 0 while it has none. */
    LIST(struct nonce) nonces;    /* By attempt, less 1. */
};

static void join(struct run *run, int index)
{
    const char *name = sample_text("w%d", index);
    struct fleet_worker *worker = fleet_enrol(&run->fleet, index + 1, name, name);
    json_t *slot = sample_slot(sample_text("id='GPU-%d'; ahead=1", index));
    struct error err;

    assert_done(fleet_join(&run->fleet, worker, "session", name,
                           sample_take(json_pack("[O]", slot)), &err));
    strings_add(&worker->device_names, worker->slots.items->info.name);
    worker->admitted = worker->takes_jobs = true;
    if (run->campaign->trusting)
        worker->slots.items->state->trust = TRUST_AGREED;
}

static const struct lease *first_lease(const struct fleet_worker *worker)
{
    const struct lease *first = NULL;

    EACH (lease, worker->leases)
        if (!first || lease->attempt < first->attempt)
            first = lease;
    return first;
}

static void deliver(struct run *run, int index)
{
    struct turn *turn = &run->turn;
    struct fleet_worker *worker = run->fleet.workers.items[index];
    const struct device *device = &run->campaign->devices[index];
    const struct lease *lease = first_lease(worker);
    struct job *job = run->store.jobs.items[lease->job - 1];
    const struct digest *record = &job->records.items->order.record;
    const struct witness witness = fleet_witness(worker, worker->slots.items);
    const struct nonce nonce = run->nonces.items[lease->attempt - 1];
    struct result *result =
        arena_take_with(&turn->arena, xcalloc(1, sizeof(*result)), result_destroy);
    struct rerun *rerun = &LIST_ADD(&result->reruns)->rerun;

    *rerun = (struct rerun){
        .record = *record,
        .attempt = lease->attempt,
        .nonce = nonce,
        .problem = job->problem,
        .solution = job->solution,
        .profile = job->lane->profile.digest,
        .binding = BINDING_DIGEST,
        .host = witness.host,
        .device = witness.device,
        .slot = worker->slots.items->info,
        .health = {.sm_mhz = {1500, 1500}, .memory_mhz = {3996, 3996}},
        .outcome.status = device->wrong ? RUN_INCORRECT_NUMERICAL : RUN_PASSED,
    };
    if (!device->wrong)
        noisy_trials(&run->campaign->seed,
                     run->campaign->records[store_record_of(record)].true_ns * device->factor,
                     &run->store.lanes[0].profile, &rerun->outcome.timings);
    *LIST_ADD(&turn->submissions) =
        (struct submission){worker, lease->attempt, "", .unsealed = result};
    *LIST_ADD(&turn->attempts) =
        (struct answered_attempt){lease->attempt,
                                  job,
                                  witness,
                                  nonce,
                                  {arena_take_json(&turn->arena, json_pack("[s]", record->text))}};
    run->done_ms[index] = 0;
    run->campaign->reruns++;
}

/* Returns whether the leader would take another at once. */
static bool take_turn(struct run *run)
{
    struct turn *turn = &run->turn;

    turn->now_ms = run->now_ms;
    turn->placing = &run->placing;
    TEXT_FORMAT(turn->seed.text, "%032lx", (unsigned long)sample_random(&run->campaign->seed));
    EACH (worker, run->fleet.workers)
        (*worker)->heard_ms = run->now_ms;
    store_read(&run->store, turn, &run->fleet);
    turn_decide(turn, &run->fleet);
    store_write(&run->store, turn);
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_LEASE)
            *LIST_ADD(&run->nonces) = decision->lease.order->nonce;

    const bool again = turn->decisions.count + turn->reviews.count + turn->inquiries.count > 0;
    turn_free(turn);
    return again;
}

/* The device that is done first, or -1 when all are idle. */
static int next_done(struct run *run)
{
    int next = -1;

    for (int i = 0; i < run->campaign->device_count; i++) {
        if (run->fleet.workers.items[i]->leases.count == 0)
            continue;
        if (run->done_ms[i] == 0)
            run->done_ms[i] = run->now_ms + (int64_t)(JOB_MS * noise(&run->campaign->seed, 0.3));
        if (next < 0 || run->done_ms[i] < run->done_ms[next])
            next = i;
    }
    return next;
}

void campaign_run(struct campaign *campaign)
{
    struct run *run = xcalloc(1, sizeof(*run));
    struct lane lane = {
        1, 1, LEVEL_VERIFIED, true, sample_profile("sol-execbench-v1.1"), sample_need("")};

    lane.profile.samples = lane.profile.rounds = 1;
    run->campaign = campaign;
    store_enqueue(&run->store, campaign, &lane);
    for (int i = 0; i < campaign->device_count; i++)
        join(run, i);
    for (int next = 0; next >= 0;) {
        while (take_turn(run))
            continue;
        if ((next = next_done(run)) >= 0) {
            run->now_ms = run->done_ms[next];
            deliver(run, next);
        }
    }
    for (int i = 0; i < RECORDS; i++)
        campaign->records[i].standing = run->store.records[i].state.stored;
    for (int i = 0; i < campaign->device_count; i++)
        campaign->devices[i].doubted = run->fleet.workers.items[i]->slots.items->state->doubted;
    store_free(&run->store);
    fleet_clear(&run->fleet);
    placement_clear(&run->placing);
    free(run->nonces.items);
    free(run);
    sample_teardown(NULL);
}

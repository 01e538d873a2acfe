/* The scheduling rules, told as stories: what happens, and the decisions that must follow. */
#include <inttypes.h>

#include "coordinator/schedule/turn.h"
#include "tests/unit/support/sample.h"

enum {
    CLAIM_NS = 1000,
    LEASE_SPAN_MS = 30000,
    ROOM = 12
};

#define PRODUCT "environment.spec.hardware.product="
#define H100_NEED "product='NVIDIA H100'; devices=['NVIDIA H100 80GB HBM3']"

/* Stands in for the database. Records are named a, b, c; other things by their ids, from 1. */
struct world {
    struct fleet fleet;
    struct placement_state placing;
    struct turn turn; /* The last one's decisions, and the next one's submissions. */
    int64_t now_ms;
    struct record_state records[3];
    struct lane lanes[ROOM];
    struct job jobs[ROOM];
    struct answered_attempt attempts[ROOM];
    struct order orders[ROOM];
    int64_t lane_count;
    int64_t job_count;
    int64_t delay_ms; /* Of the job that moved last. */
    const char *refusal;
};

static void world_destroy(void *thing)
{
    struct world *world = thing;

    fleet_clear(&world->fleet);
    placement_clear(&world->placing);
    turn_free(&world->turn);
    for (size_t i = 0; i < COUNT_OF(world->records); i++)
        free(world->records[i].history.reruns.items);
    for (size_t i = 0; i < ROOM; i++) {
        free(world->jobs[i].records.items);
        order_free(&world->orders[i]);
    }
    free(world);
}

static struct lane *add_lane(struct world *world, int64_t campaign, enum level target)
{
    struct lane *lane = &world->lanes[++world->lane_count];

    *lane = (struct lane){
        world->lane_count, campaign, target, true, sample_profile("sol-execbench-v1.1"),
        sample_need("")};
    return lane;
}

static struct job *add_job(struct world *world, struct lane *lane, const char *names)
{
    static size_t cases[] = {0, 1, 2};
    struct job *job = &world->jobs[++world->job_count];

    *job = (struct job){.id = world->job_count,
                        .lane = lane,
                        .problem = digest_of("p", 1),
                        .solution = digest_of("s", 1),
                        .at_head = true};
    for (; *names; names++) {
        struct record_state *record = &world->records[*names - 'a'];

        *LIST_ADD(&job->records) = (struct job_record){
            {record->digest, BINDING_DIGEST, {&cases[*names - 'a'], 1}}, record, true};
    }
    return job;
}

static struct fleet_worker *add_worker(struct world *world, const char *name, const char *host,
                                       const char *slot_edits)
{
    struct fleet *fleet = &world->fleet;
    struct fleet_worker *worker = fleet_enrol(fleet, (int64_t)fleet->workers.count + 1, name, name);
    json_t *slot = sample_edit(sample_slot(slot_edits), sample_text("id='GPU-%s'", name));
    struct error err;

    assert_done(
        fleet_join(fleet, worker, "session", host, sample_take(json_pack("[O]", slot)), &err));
    strings_add(&worker->device_names, worker->slots.items[0].info.name);
    worker->signing_key = sample_key(worker->id).public_key;
    worker->admitted = worker->takes_jobs = true;
    worker->slots.items[0].state->trust = TRUST_AGREED;
    return worker;
}

/* One campaign with one job of these records, and no worker. */
static struct world *world_make(enum level target, const char *names)
{
    struct world *world =
        arena_take_with(sample_arena(), xcalloc(1, sizeof(*world)), world_destroy);

    world->fleet.salt = (struct nonce){"0123456789abcdef0123456789abcdef"};
    world->turn.placing = &world->placing;
    world->fleet.lease_ms = LEASE_SPAN_MS;
    for (size_t i = 0; i < COUNT_OF(world->records); i++)
        world->records[i] = (struct record_state){digest_of(&"abc"[i], 1), CLAIM_NS};
    add_job(world, add_lane(world, 1, target), names);
    return world;
}

static const char *names_of(const struct world *world, const struct order_records *records)
{
    const char *names = "";

    EACH (record, *records)
        for (size_t r = 0; r < COUNT_OF(world->records); r++)
            if (text_equal(record->record.text, world->records[r].digest.text))
                names = sample_text("%s%c", names, "abc"[r]);
    return names;
}

static const char *commit_lease(struct world *world, const struct decision *decision)
{
    struct order *order = &world->orders[decision->attempt];
    json_t *digests = sample_json("[]");
    struct error err;

    assert_done(order_decode(decision->lease.encoded, order, &err));
    EACH (record, order->records)
        json_array_append_new(digests, json_string(record->record.text));
    world->attempts[decision->attempt] = (struct answered_attempt){decision->attempt,
                                                                   &world->jobs[decision->job->id],
                                                                   decision->lease.witness,
                                                                   order->nonce,
                                                                   {digests}};
    return sample_text("%s runs %s", decision->worker->name, names_of(world, &order->records));
}

static const char *commit_move(struct world *world, const struct decision *decision)
{
    struct job *job = &world->jobs[decision->move.job];

    job->state = decision->move.to;
    job->faults = decision->move.faults;
    if (*decision->move.avoid_device.text)
        job->avoid_device = decision->move.avoid_device;
    world->delay_ms = decision->move.delay_ms;
    return sample_text("job %" PRId64 " %s", job->id, job_state_names[job->state]);
}

static const char *commit_follow_up(struct world *world, const struct decision *decision)
{
    struct lane *lane = add_lane(world, decision->job->lane->campaign, decision->job->lane->target);
    const char *names = names_of(world, &decision->follow_up.records);

    lane->route = decision->follow_up.route;
    add_job(world, lane, names)->avoid_device = decision->follow_up.avoid_device;
    return sample_text("follow up %s%s", names, lane->route.unlike.worker ? " independently" : "");
}

/* Stores the decision, and puts it in words. */
static const char *commit(struct world *world, const struct decision *decision)
{
    const int record = decision->record ? "abc"[decision->record - world->records] : '?';

    switch (decision->kind) {
    case DECISION_LEASE:
        return commit_lease(world, decision);
    case DECISION_MOVE_JOB:
        return commit_move(world, decision);
    case DECISION_FOLLOW_UP:
        return commit_follow_up(world, decision);
    case DECISION_END_ATTEMPT:
        return sample_text("attempt %" PRId64 " %s", decision->attempt,
                           ending_names[decision->ending]);
    case DECISION_ACCEPT_RESULT:
        world->attempts[decision->attempt].result = decision->result;
        return "ack";
    case DECISION_ACCEPT_AGAIN:
        return "ack again";
    case DECISION_REFUSE_RESULT:
        world->refusal = sample_text("%s", decision->text);
        return "refuse";
    case DECISION_STORE_RERUN:
        return sample_text("%c %s", record, verdict_names[decision->rerun.judgement->verdict]);
    case DECISION_SET_STANDING:
        return sample_text("%c %s", record,
                           decision->standing.after.disputed
                               ? "disputed"
                               : level_names[decision->standing.after.level]);
    case DECISION_CLOSE_RECORD:
    case DECISION_REVISE_OUTCOME:
        return sample_text("%c closed (%s)", record, decision->text);
    default: /* What concerns trust has tests of its own. */
        return NULL;
    }
}

static const char *step(struct world *world)
{
    struct turn *turn = &world->turn;
    struct buffer story = {0};

    turn->now_ms = world->now_ms;
    turn->seed = (struct nonce){"fedcba9876543210fedcba9876543210"};
    for (size_t i = 0; i < COUNT_OF(world->records); i++)
        world->records[i].leased_now = false;
    for (int64_t id = 1; id <= world->lane_count; id++) {
        world->lanes[id].follow_ups = 0;
        *LIST_ADD(&turn->lanes) = &world->lanes[id];
    }
    for (int64_t id = 1; id <= world->job_count; id++)
        *LIST_ADD(&turn->jobs) = &world->jobs[id];
    for (int64_t id = 1; id <= world->fleet.last_attempt; id++)
        *LIST_ADD(&turn->attempts) = world->attempts[id];
    turn_decide(turn, &world->fleet);
    EACH (decision, turn->decisions) {
        const char *words = commit(world, decision);

        if (words)
            buffer_join(&story, ", ", words);
    }
    turn_free(turn);
    turn->placing = &world->placing;
    return arena_take(sample_arena(), buffer_release(&story));
}

#define expect(story) assert_string_equal(step(world), story)

static void deliver(struct world *world, struct fleet_worker *worker, int64_t attempt, double ns,
                    const char *edits)
{
    const struct order *order = &world->orders[attempt];
    const struct witness *witness = &world->attempts[attempt].witness;
    const char *bytes = "";

    for (size_t i = 0; i < order->records.count; i++) {
        json_t *statement = sample_statement(order, i, witness->host, witness->device, ns);

        bytes = sample_text("%s%s", bytes, sample_seal(sample_edit(statement, edits), worker->id));
    }
    *LIST_ADD(&world->turn.submissions) =
        (struct submission){worker, attempt, bytes, strlen(bytes)};
}

/* Time passes, in which the workers stay present and renew nothing. */
static void wait_ms(struct world *world, int64_t span_ms)
{
    world->now_ms += span_ms;
    EACH (worker, world->fleet.workers)
        (*worker)->heard_ms = world->now_ms;
    fleet_expire(&world->fleet, world->now_ms);
}

static void confirm_elsewhere(struct world *world, char name, const struct fleet_worker *worker)
{
    *LIST_ADD(&world->records[name - 'a'].history.reruns) =
        (struct evidence){VERDICT_MATCH, true, .campaign = 99,
                          .witness = {worker->id, worker->host, worker->slots.items[0].device}};
}

TEST(a_slot_gets_a_job_only_when_it_has_all_that_the_job_needs)
{
    static const struct {
        const char *need;
        const char *slot;
        const char *lack; /* NULL when it fits. */
    } rows[] = {
        {"", "", NULL},
        {H100_NEED, PRODUCT "'NVIDIA H100 80GB HBM3'", NULL},
        {H100_NEED, PRODUCT "'NVIDIA H100 PCIe'", "has the cuda device NVIDIA H100 PCIe"},
        {H100_NEED, "", "needs the cuda device NVIDIA H100"},
        {"", PRODUCT "'NVIDIA GB200'", "has the cuda device NVIDIA GB200"},
        {"", "kind='host'", "has the host device"},
        {"kind='host'", "", "needs the host device"},
        {"", "mig=true", "MIG slice"},
        {"", "clocks=null", "has unlocked clocks"},
        {"", "clocks.sm_mhz=1515", "has clocks locked at 1515/3996"},
        {"", "clocks.memory_mhz=3900", "has clocks locked at 1500/3900"},
        {"clocks=null", "", "needs unlocked clocks"},
        {"clocks=null", "clocks=", NULL},
        {"", "toolchains=['c']", "needs the cuda toolchain"},
        {"", "environment.spec.software.cudaToolkit='13.0.88'", NULL},
        {"", "environment.spec.software.cudaToolkit='13.1'", "needs cuda 13.0, and has 13.1"},
        {"libraries={}", "environment.spec.software.cudaToolkit='12.4'", NULL},
        {"libraries.triton='3.4'", "", "needs triton 3.4, and has none"},
        {"libraries.triton='3.4'", "environment.spec.software.libraries={'triton': 'v3.4.1'}",
         NULL},
        {"libraries.pytorch='2.1'",
         "environment.spec.software.framework={'name': 'pytorch', 'version': '2.11.0+cu130'}",
         "needs pytorch 2.1, and has 2.11"},
    };

    EACH (row, ROWS(rows)) {
        struct world *world = world_make(LEVEL_VERIFIED, "a");
        const struct fleet_worker *ann = add_worker(world, "ann", "h1", row->slot);
        AUTO(buffer_free) struct buffer lack = {0};

        world->lanes[1].need = sample_need(row->need);
        need_fits(&world->lanes[1].need, &ann->slots.items[0].info, &lack);
        assert_contains(lack.size ? lack.data : "fits", row->lack ? row->lack : "fits");
        expect(row->lack ? "" : "job 1 leased, ann runs a");
    }
}

TEST(a_job_waits_for_approved_hardware_and_a_willing_worker)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");
    bool *const switches[] = {&ann->takes_jobs, &ann->slots.items[0].paused, &world->lanes[1].open,
                              &world->jobs[1].at_head};

    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        *switches[i] = !*switches[i];
        expect("");
        *switches[i] = !*switches[i];
    }
    strings_free(&ann->device_names);
    strings_add(&ann->device_names, "NVIDIA L4");
    expect("");
    strings_add(&ann->device_names, "NVIDIA B200");
    expect("job 1 leased, ann runs a");
}

TEST(a_slot_runs_one_attempt_and_gets_the_next_in_the_turn_of_its_result)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    add_job(world, &world->lanes[1], "b");
    expect("job 1 leased, ann runs a");
    assert_int_equal(turn_demand(&world->turn, &world->fleet, &world->lanes[1]), 0);
    expect("");
    deliver(world, ann, 1, CLAIM_NS, "");
    assert_int_equal(turn_demand(&world->turn, &world->fleet, &world->lanes[1]), 1);
    expect("ack, a match, a verified, attempt 1 result, job 1 done, a closed (target), "
           "job 2 leased, ann runs b");
    assert_string_not_equal(world->orders[1].nonce.text, world->orders[2].nonce.text);
}

TEST(an_earlier_lane_goes_before_an_older_job)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");

    world->jobs[1].lane = add_lane(world, 2, LEVEL_VERIFIED);
    add_job(world, &world->lanes[1], "b");
    add_worker(world, "ann", "h1", "");
    expect("job 2 leased, ann runs b");
}

TEST(records_at_their_target_or_withdrawn_are_left_out)
{
    struct world *world = world_make(LEVEL_VERIFIED, "abc");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    confirm_elsewhere(world, 'a', ann);
    world->records[2].withdrawn = true;
    expect("a closed (target), c closed (withdrawn), job 1 leased, ann runs b");
    deliver(world, ann, 1, CLAIM_NS, "");
    expect("ack, b match, b verified, attempt 1 result, job 1 done, b closed (target)");
}

TEST(a_shared_record_is_not_leased_twice_and_its_second_job_costs_nothing)
{
    struct world *world = world_make(LEVEL_VERIFIED, "ab");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    add_worker(world, "bob", "h2", "");
    add_job(world, add_lane(world, 2, LEVEL_VERIFIED), "b");
    add_job(world, &world->lanes[2], "c");
    expect("job 1 leased, ann runs ab, job 3 leased, bob runs c");
    deliver(world, ann, 1, CLAIM_NS, "");
    assert_contains(step(world), "job 1 done, a closed (target), b closed (target), "
                                 "b closed (target), job 2 done");
    assert_int_equal(world->fleet.last_attempt, 2);
}

TEST(a_follow_up_prefers_another_device_and_a_second_refutation_ends_it)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");
    struct fleet_worker *bob = add_worker(world, "bob", "h2", "");

    expect("job 1 leased, ann runs a");
    deliver(world, ann, 1, 2 * CLAIM_NS, "");
    expect("ack, a slower, a disputed, attempt 1 result, job 1 done, follow up a");
    expect("job 2 leased, bob runs a");
    deliver(world, bob, 2, 2 * CLAIM_NS, "");
    expect("ack, a slower, attempt 2 result, job 2 done, a closed (refuted)");
}

TEST(a_lone_device_gets_the_follow_ups_up_to_the_fourth_rerun)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    for (int attempt = 1; attempt <= 4; attempt++) {
        expect(sample_text("job %d leased, ann runs a", attempt));
        deliver(world, ann, attempt, CLAIM_NS, "predicate.health.foreign_processes=1");
        expect(sample_text("ack, a unclean, attempt %d result, job %d done, %s", attempt, attempt,
                           attempt < 4 ? "follow up a" : "a closed (exhausted)"));
    }
}

TEST(replication_waits_for_a_worker_on_another_host)
{
    struct world *world = world_make(LEVEL_REPLICATED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    add_worker(world, "bob", "h1", "");
    expect("job 1 leased, ann runs a");
    deliver(world, ann, 1, CLAIM_NS, "");
    expect("ack, a match, a verified, attempt 1 result, job 1 done, follow up a independently");
    expect("");

    struct fleet_worker *cat = add_worker(world, "cat", "h2", "");
    expect("job 2 leased, cat runs a");
    deliver(world, cat, 2, CLAIM_NS, "");
    expect("ack, a match, a replicated, attempt 2 result, job 2 done, a closed (target)");
}

TEST(a_record_verified_elsewhere_is_not_rerun_by_its_witness)
{
    struct world *world = world_make(LEVEL_REPLICATED, "ab");

    confirm_elsewhere(world, 'a', add_worker(world, "ann", "h1", ""));
    expect("follow up a independently, job 1 leased, ann runs b");
}

TEST(a_lost_lease_is_retried_elsewhere_and_abandoned_at_three_faults_without_a_verdict)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");

    add_worker(world, "ann", "h1", "");
    add_worker(world, "bob", "h2", "");
    for (int attempt = 1; attempt <= 3; attempt++) {
        expect(sample_text("job 1 leased, %s runs a", attempt == 2 ? "bob" : "ann"));
        wait_ms(world, LEASE_SPAN_MS - 1);
        expect("");
        wait_ms(world, 1);
        expect(sample_text("attempt %d lost, job 1 %s", attempt,
                           attempt < 3 ? "queued" : "abandoned"));
        assert_true(world->delay_ms > 0);
    }
    expect("");
    assert_int_equal(world->records[0].history.reruns.count, 0);
}

TEST(heartbeats_hold_a_lease_only_until_its_deadline)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    expect("job 1 leased, ann runs a");
    lease_renew(lease_find(ann, 1), INT64_MAX);
    wait_ms(world, world->orders[1].deadline_ms - 1);
    expect("");
    wait_ms(world, 1);
    expect("attempt 1 overdue, job 1 queued");
}

TEST(a_revoked_workers_attempt_is_no_fault_and_its_result_is_refused)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    expect("job 1 leased, ann runs a");
    ann->admitted = false;
    wait_ms(world, 1);
    deliver(world, ann, 1, CLAIM_NS, "");
    expect("refuse, attempt 1 released, job 1 queued");
    assert_int_equal(world->jobs[1].faults, 0);
    expect("");
}

TEST(a_late_result_counts_and_supersedes_the_retry_whose_own_result_counts_too)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");
    struct fleet_worker *bob = add_worker(world, "bob", "h2", "");

    expect("job 1 leased, ann runs a");
    wait_ms(world, LEASE_SPAN_MS);
    expect("attempt 1 lost, job 1 queued");
    expect("job 1 leased, bob runs a");
    deliver(world, ann, 1, CLAIM_NS, "");
    expect("ack, a match, a verified, attempt 2 superseded, job 1 done, a closed (target)");
    deliver(world, bob, 2, CLAIM_NS, "predicate.status='incorrect_numerical'");
    expect("ack, a incorrect, a disputed");
}

TEST(a_result_ends_its_job_even_as_the_lease_runs_out)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    expect("job 1 leased, ann runs a");
    wait_ms(world, LEASE_SPAN_MS);
    deliver(world, ann, 1, CLAIM_NS, "predicate.status='compile_error'");
    expect("ack, a failed, attempt 1 result, job 1 done, a closed (failed)");
}

TEST(a_repeated_result_is_acknowledged_and_counted_once_and_a_different_one_refused)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");

    expect("job 1 leased, ann runs a");
    deliver(world, ann, 1, CLAIM_NS, "");
    deliver(world, ann, 1, CLAIM_NS, "");
    expect("ack, a match, a verified, attempt 1 result, job 1 done, a closed (target), ack again");
    deliver(world, ann, 1, CLAIM_NS, "");
    expect("ack again");
    deliver(world, ann, 1, CLAIM_NS + 1, "");
    expect("refuse");
    assert_contains(world->refusal, "another result");
    assert_int_equal(world->records[0].history.reruns.count, 1);
}

TEST(a_refused_result_ends_only_its_senders_attempt)
{
    struct world *world = world_make(LEVEL_VERIFIED, "a");
    struct fleet_worker *ann = add_worker(world, "ann", "h1", "");
    struct fleet_worker *bob = add_worker(world, "bob", "h2", "");

    expect("job 1 leased, ann runs a");
    deliver(world, bob, 1, CLAIM_NS, "");
    expect("refuse");
    assert_contains(world->refusal, "no such attempt");
    deliver(world, ann, 1, CLAIM_NS, "predicate.cases.0.trials.0.0=");
    expect("refuse, attempt 1 refused, job 1 queued");
    assert_int_equal(world->jobs[1].faults, 1);
}

/* Three workers have each been leased the record; all but the last have lost their leases. */
static struct world *world_with_three_attempts(const char *const hosts[3])
{
    struct world *world = world_make(LEVEL_REPLICATED, "a");

    for (size_t i = 0; i < 3; i++) {
        struct fleet_worker *worker = add_worker(world, sample_text("w%zu", i), hosts[i], "");

        assert_contains(step(world), sample_text("w%zu runs a", i));
        worker->takes_jobs = false;
        wait_ms(world, i < 2 ? LEASE_SPAN_MS : 0);
        step(world);
    }
    return world;
}

static struct standing standing_after(const char *const hosts[3], const size_t kinds[3],
                                      const char *arrivals, bool in_one_turn)
{
    struct world *world = world_with_three_attempts(hosts);

    for (; *arrivals; arrivals++) {
        const size_t i = (size_t)(*arrivals - '0');

        deliver(world, world->fleet.workers.items[i], (int64_t)i + 1,
                kinds[i] < 2 ? 2 * CLAIM_NS : CLAIM_NS,
                kinds[i] == 2 ? "predicate.status='incorrect_numerical'" : "");
        if (!in_one_turn || !arrivals[1])
            step(world);
    }
    assert_int_equal(world->records[0].history.reruns.count, 3);
    return world->records[0].stored;
}

TEST(signed_results_give_one_level_in_any_order_and_one_host_never_replicates)
{
    static const char *const orders[] = {"021", "102", "120", "201", "210"};
    uint64_t seed = 5;
    unsigned seen = 0;

    for (int round = 0; round < 20; round++) {
        const char *hosts[3];
        size_t kinds[3];

        for (size_t i = 0; i < 3; i++) {
            hosts[i] = round % 2 ? "one" : sample_text("host %d", (int)(sample_random(&seed) % 3));
            kinds[i] = sample_random(&seed) % 10;
        }

        const struct standing first = standing_after(hosts, kinds, "012", false);
        EACH (order, ROWS(orders)) {
            const struct standing other =
                standing_after(hosts, kinds, *order, sample_random(&seed) % 2);

            if (other.level != first.level || other.disputed != first.disputed)
                fail_msg("round %d: the order %s gives %s", round, *order,
                         level_names[other.level]);
        }
        assert_false(round % 2 && first.level == LEVEL_REPLICATED);
        seen |= 1U << first.level;
    }
    assert_int_equal(seen, 1U << LEVEL_REPORTED | 1U << LEVEL_VERIFIED | 1U << LEVEL_REPLICATED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_slot_gets_a_job_only_when_it_has_all_that_the_job_needs),
        RUN(a_job_waits_for_approved_hardware_and_a_willing_worker),
        RUN(a_slot_runs_one_attempt_and_gets_the_next_in_the_turn_of_its_result),
        RUN(an_earlier_lane_goes_before_an_older_job),
        RUN(records_at_their_target_or_withdrawn_are_left_out),
        RUN(a_shared_record_is_not_leased_twice_and_its_second_job_costs_nothing),
        RUN(a_follow_up_prefers_another_device_and_a_second_refutation_ends_it),
        RUN(a_lone_device_gets_the_follow_ups_up_to_the_fourth_rerun),
        RUN(replication_waits_for_a_worker_on_another_host),
        RUN(a_record_verified_elsewhere_is_not_rerun_by_its_witness),
        RUN(a_lost_lease_is_retried_elsewhere_and_abandoned_at_three_faults_without_a_verdict),
        RUN(heartbeats_hold_a_lease_only_until_its_deadline),
        RUN(a_revoked_workers_attempt_is_no_fault_and_its_result_is_refused),
        RUN(a_late_result_counts_and_supersedes_the_retry_whose_own_result_counts_too),
        RUN(a_result_ends_its_job_even_as_the_lease_runs_out),
        RUN(a_repeated_result_is_acknowledged_and_counted_once_and_a_different_one_refused),
        RUN(a_refused_result_ends_only_its_senders_attempt),
        RUN(signed_results_give_one_level_in_any_order_and_one_host_never_replicates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The rules of docs/reference/scheduling.md, on fleets that run for a while. Every job has its own
 * record. */
#include "coordinator/schedule/turn.h"
#include "tests/unit/support/sample.h"

enum {
    LANES_MAX = 4,
    JOBS_MAX = 4096,
    TICK_MS = 100,
    MINUTE_MS = 60000,
};

#define AHEAD "ahead=1"
#define OTHER_NEED "product='NVIDIA L4'; devices=['NVIDIA L4']"
#define OTHER_SLOT "environment.spec.hardware.product='NVIDIA L4'"

/* Lanes and jobs are found by their ids, from 1. A lane is a campaign. */
struct world {
    struct fleet fleet;
    struct placement_state placing;
    struct turn turn;
    int64_t now_ms;
    int64_t mute; /* The worker that is not heard. */
    struct lane lanes[LANES_MAX + 1];
    int64_t job_ms[LANES_MAX + 1];
    int64_t ran_ms[LANES_MAX + 1];
    int64_t idle_ms[LANES_MAX + 1][IDLE_CAUSE_COUNT]; /* As stored; under 0 the fleet's. */
    size_t job_count;
    struct entry {
        struct job job;
        struct job_record record;
        struct record_state state;
        int64_t ran_ms;
        int64_t delay_ms;
        int64_t deadline_ms; /* As its order says. */
    } * jobs;
};

static void world_destroy(void *thing)
{
    struct world *world = thing;

    fleet_clear(&world->fleet);
    placement_clear(&world->placing);
    turn_free(&world->turn);
    free(world->jobs);
    free(world);
}

static struct world *world_make(void)
{
    struct world *world =
        arena_take_with(sample_arena(), xcalloc(1, sizeof(*world)), world_destroy);

    world->jobs = xcalloc(JOBS_MAX + 1, sizeof(*world->jobs));
    world->fleet.lease_ms = 30000;
    world->turn.placing = &world->placing;
    for (int id = 1; id <= LANES_MAX; id++)
        world->lanes[id] = (struct lane){
            id, id, LEVEL_VERIFIED, true, sample_profile("sol-execbench-v1.1"), sample_need("")};

    /* All jobs have one problem, whose first records have been tried. */
    const struct digest key = problem_key(&(struct digest){0}, &world->lanes[1].profile.digest,
                                          world->lanes[1].need.product);
    placement_problem(&world->placing, &key)->tried = PROBLEM_CLEARED_BY;
    return world;
}

/* Returns the last. Each has a package of its own. */
static struct job *queue(struct world *world, int lane, size_t count)
{
    struct entry *entry = NULL;

    while (count-- > 0) {
        const int64_t id = (int64_t)++world->job_count;

        assert_true(id <= JOBS_MAX);
        entry = &world->jobs[id];
        entry->record = (struct job_record){.state = &entry->state, .open = true};
        entry->job = (struct job){id, &world->lanes[lane], id, .at_head = true,
                                  .records = {&entry->record, 1}};
    }
    return &entry->job;
}

static struct fleet_worker *join(struct world *world, const char *name, int slots,
                                 const char *edits)
{
    struct fleet *fleet = &world->fleet;
    const struct fleet_worker *known = fleet_find(fleet, name);
    struct fleet_worker *worker =
        fleet_enrol(fleet, known ? known->id : (int64_t)fleet->workers.count + 1, name, name);
    json_t *list = sample_json("[]");
    struct error err;

    for (int i = 0; i < slots; i++)
        json_array_append(list,
                          sample_slot(sample_text("index=%d; id='%s-%d';%s", i, name, i, edits)));
    assert_done(fleet_join(fleet, worker, "session", name, list, &err));
    strings_add(&worker->device_names, worker->slots.items[0].info.name);
    worker->admitted = worker->takes_jobs = true;
    return worker;
}

static void commit(struct world *world, const struct decision *decision, struct buffer *story)
{
    if (decision->kind == DECISION_LEASE) {
        world->jobs[decision->job->id].deadline_ms = decision->lease.order->deadline_ms;
        buffer_join(story, ", ",
                    sample_text("%d to %s", (int)decision->job->id, decision->worker->name));
    }
    if (decision->kind != DECISION_MOVE_JOB || decision->move.from != JOB_LEASED)
        return;

    struct entry *entry = &world->jobs[decision->move.job];
    const bool faulty = decision->move.faults > entry->job.faults;
    if (faulty)
        entry->job.culprits.workers[entry->job.faults] = decision[-1].worker->id;
    entry->job.faults = decision->move.faults;
    entry->job.state = decision->move.to;
    entry->delay_ms = decision->move.delay_ms;
    buffer_join(story, ", ",
                sample_text("%d %s", (int)entry->job.id,
                            entry->job.state == JOB_ABANDONED ? "abandoned"
                            : faulty                          ? "faulted"
                                                              : "back"));
}

/* As the leader does, it reads only as many jobs of a lane as turn_demand() asks for. */
static const char *step(struct world *world)
{
    struct turn *turn = &world->turn;
    struct buffer story = {0};
    size_t demands[LANES_MAX + 1];

    turn->now_ms = world->now_ms;
    EACH (worker, world->fleet.workers)
        if ((*worker)->id != world->mute)
            (*worker)->heard_ms = world->now_ms;
    for (int id = 1; id <= LANES_MAX; id++) {
        demands[id] = turn_demand(turn, &world->fleet, &world->lanes[id]);
        world->lanes[id].passed_over = 0;
        *LIST_ADD(&turn->lanes) = &world->lanes[id];
    }
    for (struct entry *entry = world->jobs + 1; entry <= world->jobs + world->job_count; entry++) {
        entry->state.leased_now = false;
        if (entry->job.state == JOB_QUEUED && demands[entry->job.lane->id] > 0) {
            demands[entry->job.lane->id]--;
            *LIST_ADD(&turn->jobs) = &entry->job;
        }
    }
    turn_decide(turn, &world->fleet);
    EACH (decision, turn->decisions)
        commit(world, decision, &story);
    EACH (idle, turn->idle)
        for (size_t i = 0; i < IDLE_CAUSE_COUNT; i++)
            world->idle_ms[idle->campaign][i] += idle->ms[i];
    turn_free(turn);
    turn->placing = &world->placing;
    return arena_take(sample_arena(), buffer_release(&story));
}

#define expect(story) assert_string_equal(step(world), story)

static struct lease *lease_of(const struct fleet_worker *worker, int64_t job)
{
    EACH (lease, worker->leases)
        if (lease->job == job)
            return lease;
    fail_msg("%s does not hold job %d", worker->name, (int)job);
    abort();
}

/* What a result does to the fleet. */
static void finish(struct world *world, struct fleet_worker *worker, int64_t job)
{
    world->turn.now_ms = world->now_ms;
    placement_advance(&world->placing, &world->fleet, world->now_ms);
    turn_end_attempt(&world->turn, worker, lease_of(worker, job), ENDING_RESULT, NULL);
    world->jobs[job].job.state = JOB_DONE;
}

static void run_slot(struct world *world, struct fleet_worker *worker, int slot)
{
    const struct lease *first = NULL;

    EACH (lease, worker->leases)
        if (lease->slot == slot && (!first || lease->attempt < first->attempt))
            first = lease;
    if (!first)
        return;

    struct entry *entry = &world->jobs[first->job];
    world->ran_ms[entry->job.lane->id] += TICK_MS;
    entry->ran_ms += TICK_MS;
    if (entry->ran_ms >= world->job_ms[entry->job.lane->id])
        finish(world, worker, entry->job.id);
}

/* Leaves each lane's device time of this span in ran_ms. */
static void run_for(struct world *world, int64_t span_ms)
{
    for (int id = 1; id <= LANES_MAX; id++)
        world->ran_ms[id] = 0;
    for (; span_ms > 0; span_ms -= TICK_MS) {
        step(world);
        world->now_ms += TICK_MS;
        EACH (worker, world->fleet.workers)
            EACH (slot, (*worker)->slots)
                run_slot(world, *worker, slot->info.index);
    }
}

static void assert_even(const struct world *world)
{
    assert_in_range(100 * world->ran_ms[1] / (world->ran_ms[1] + world->ran_ms[2]), 42, 58);
}

TEST(only_a_slot_that_asks_holds_a_job_ahead_and_only_one)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join(world, "ann", 1, AHEAD);

    join(world, "bob", 1, "");
    queue(world, 1, 5);
    expect("1 to ann, 2 to bob, 3 to ann");
    expect("");
    finish(world, ann, 1);
    expect("4 to ann");
}

TEST(no_job_is_held_ahead_while_a_slot_that_fits_is_idle)
{
    struct world *world = world_make();

    join(world, "ann", 1, AHEAD);
    join(world, "bob", 1, AHEAD);
    join(world, "cat", 1, OTHER_SLOT);
    queue(world, 1, 1);
    expect("1 to ann");
    queue(world, 1, 1)->package = 1;
    expect("2 to bob");
    queue(world, 1, 1)->package = 2;
    expect("3 to ann");
}

/* Ann runs job 1 and holds 3 ahead, and Bob runs 2. */
static struct world *world_with_a_job_ahead(struct fleet_worker **ann, struct fleet_worker **bob)
{
    struct world *world = world_make();

    *ann = join(world, "ann", 1, AHEAD);
    *bob = join(world, "bob", 1, "");
    queue(world, 1, 3);
    expect("1 to ann, 2 to bob, 3 to ann");
    return world;
}

TEST(a_job_held_ahead_moves_to_a_slot_that_has_nothing_else_to_do)
{
    struct fleet_worker *ann;
    struct fleet_worker *bob;
    struct world *world = world_with_a_job_ahead(&ann, &bob);

    queue(world, 1, 1);
    finish(world, bob, 2);
    expect("4 to bob");
    finish(world, bob, 4);
    expect("");
    expect("3 back");
    assert_int_equal(world->jobs[3].delay_ms, 0);
    expect("3 to bob");
}

TEST(a_job_that_has_started_is_not_taken_back)
{
    struct fleet_worker *ann;
    struct fleet_worker *bob;
    struct world *world = world_with_a_job_ahead(&ann, &bob);

    finish(world, bob, 2);
    expect("");
    *LIST_ADD(&world->turn.started) = lease_of(ann, 3)->attempt;
    expect("");
    expect("");
}

TEST(a_job_that_may_have_started_unheard_is_not_taken_back)
{
    struct fleet_worker *ann;
    struct fleet_worker *bob;
    struct world *world = world_with_a_job_ahead(&ann, &bob);

    world->mute = ann->id;
    for (int second = 0; second < 3; second++) {
        world->now_ms += 1000;
        expect("");
    }
    finish(world, bob, 2);
    world->mute = 0;
    for (int second = 0; second < DOUBT_MS / 1000; second++) {
        expect("");
        world->now_ms += 1000;
    }
    expect("3 back");
}

TEST(a_job_held_ahead_does_not_start_after_its_campaign_has_stopped)
{
    struct fleet_worker *ann;
    struct fleet_worker *bob;
    struct world *world = world_with_a_job_ahead(&ann, &bob);

    *LIST_ADD(&world->turn.stopped) = 2;
    expect("");
    *LIST_ADD(&world->turn.stopped) = 1;
    expect("3 back");
}

TEST(a_higher_priority_displaces_a_long_job_held_ahead_and_no_short_one)
{
    for (int64_t job_ms = 4999; job_ms <= 5000; job_ms++) {
        struct world *world = world_make();
        struct fleet_worker *ann = join(world, "ann", 1, AHEAD);

        queue(world, 1, 3);
        expect("1 to ann, 2 to ann");
        for (int i = 0; i < 2; i++) {
            world->now_ms += 2000;
            expect("");
        }
        world->now_ms = job_ms;
        finish(world, ann, 1);
        expect("3 to ann");
        queue(world, 2, 1);
        expect("");
        world->lanes[2].priority = 1;
        expect(job_ms < 5000 ? "" : "3 back, 4 to ann");
    }
}

TEST(a_job_that_waits_has_all_its_own_time_and_no_more)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join(world, "ann", 1, AHEAD);

    queue(world, 1, 4);
    expect("1 to ann, 2 to ann");

    const int64_t own_ms = world->jobs[1].deadline_ms;
    for (int job = 2; job <= 3; job++) {
        assert_int_equal(world->jobs[job].deadline_ms, 2 * own_ms);
        world->now_ms += 1000;
        finish(world, ann, job - 1);
        expect(sample_text("%d to ann", job + 1));
        assert_int_equal(lease_of(ann, job)->deadline_ms, world->now_ms + own_ms);
    }
}

TEST(a_lost_worker_costs_the_job_that_it_only_held_no_fault)
{
    for (int listed = 0; listed < 2; listed++) {
        struct world *world = world_make();
        struct fleet_worker *ann = join(world, "ann", 1, AHEAD);

        queue(world, 1, 1);
        expect("1 to ann");
        world->now_ms = 1000;
        queue(world, 1, 1);
        expect("2 to ann");
        if (listed)
            lease_renew(lease_of(ann, 2), world->fleet.lease_ms);
        fleet_expire(&world->fleet, world->fleet.lease_ms);
        expect("2 back, 1 faulted");
    }
}

TEST(a_budget_that_may_not_last_gets_no_job_ahead)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join(world, "ann", 1, AHEAD);

    world->lanes[1].budget_ms = 3500;
    queue(world, 1, 9);
    expect("1 to ann");
    for (int job = 1; job <= 3; job++) {
        world->lanes[1].spent_ms = world->now_ms += 1000;
        finish(world, ann, job);
        expect(job == 1 ? "2 to ann, 3 to ann" : job == 2 ? "4 to ann" : "");
    }
}

TEST(a_job_goes_to_the_worker_that_has_its_package_and_never_waits_for_it)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join(world, "ann", 1, "");
    struct fleet_worker *bob = join(world, "bob", 1, "");

    queue(world, 1, 2);
    expect("1 to ann, 2 to bob");
    finish(world, ann, 1);
    finish(world, bob, 2);
    queue(world, 1, 1)->package = 2;
    expect("3 to bob");
    queue(world, 1, 1)->package = 2;
    expect("4 to ann");

    /* A job whose package nobody has leaves that worker to the next. */
    finish(world, ann, 4);
    finish(world, bob, 3);
    queue(world, 1, 2)->package = 1;
    expect("5 to bob, 6 to ann");
}

TEST(the_slots_of_one_turn_go_by_priority_and_then_in_turns)
{
    struct world *world = world_make();

    join(world, "ann", 6, "");
    queue(world, 1, 10);
    queue(world, 2, 10);
    queue(world, 3, 2);
    world->lanes[3].priority = 1;
    expect("21 to ann, 22 to ann, 1 to ann, 11 to ann, 2 to ann, 12 to ann");
}

TEST(equal_priorities_share_time_and_not_jobs)
{
    static const struct {
        int slots;
        const char *edits;
    } fleets[] = {{1, ""}, {1, AHEAD}, {8, ""}, {8, AHEAD}};

    EACH (fleet, ROWS(fleets)) {
        struct world *world = world_make();

        join(world, "ann", fleet->slots, fleet->edits);
        world->job_ms[1] = 3000;
        world->job_ms[2] = 300;
        queue(world, 1, 200);
        queue(world, 2, 1200);
        run_for(world, MINUTE_MS);
        assert_even(world);
    }
}

TEST(a_new_campaign_neither_waits_for_an_old_one_nor_starves_it)
{
    struct world *world = world_make();

    join(world, "ann", 2, AHEAD);
    world->job_ms[1] = world->job_ms[2] = 500;
    queue(world, 1, 400);
    run_for(world, MINUTE_MS);
    world->lanes[1].spent_ms = world->ran_ms[1];
    queue(world, 2, 400);
    run_for(world, MINUTE_MS / 4);
    assert_even(world);
}

TEST(a_job_that_no_slot_fits_holds_up_nothing_until_one_does)
{
    struct world *world = world_make();

    world->lanes[1].need = sample_need(OTHER_NEED);
    world->lanes[1].priority = 1;
    world->lanes[1].has_unread_jobs = true;
    join(world, "ann", 1, "");
    join(world, "bob", 1, "mig=true; " OTHER_SLOT);
    queue(world, 1, 1);
    queue(world, 2, 1);
    expect("2 to ann");
    join(world, "bob", 1, OTHER_SLOT);
    expect("1 to bob");
}

TEST(jobs_that_are_not_read_yet_keep_their_slots_from_lower_priorities)
{
    struct world *world = world_make();

    world->lanes[1].priority = 1;
    world->lanes[1].has_unread_jobs = true;
    join(world, "ann", 3, "");
    queue(world, 2, 3);
    expect("");
    world->lanes[1].has_unread_jobs = false;
    world->lanes[1].follow_ups = 1;
    expect("1 to ann, 2 to ann");
}

TEST(a_job_is_abandoned_at_its_third_worker_after_growing_delays)
{
    struct world *world = world_make();
    struct fleet_worker *workers[4];

    for (int i = 0; i < 4; i++)
        workers[i] = join(world, sample_text("w%d", i), 2, "");
    queue(world, 1, 1);
    for (int i = 0; i < JOB_FAULTS_MAX; i++) {
        expect(sample_text("1 to w%d", i));
        lease_mark(lease_of(workers[i], 1), ENDING_LOST, "");
        expect(i < 2 ? "1 faulted" : "1 abandoned");
        assert_int_equal(world->jobs[1].delay_ms, 500 << i);
    }
    expect("");
}

TEST(a_job_waits_for_a_busy_worker_after_a_sick_one_and_holds_up_no_other)
{
    struct world *world = world_make();
    struct fleet_worker *sick = join(world, "sick", 1, "");
    struct fleet_worker *bob = join(world, "bob", 1, "");

    queue(world, 1, 2);
    expect("1 to sick, 2 to bob");
    lease_mark(lease_of(sick, 1), ENDING_FAULT, "");
    expect("1 faulted");
    expect("");
    queue(world, 1, 1);
    expect("3 to sick");
    lease_mark(lease_of(sick, 3), ENDING_FAULT, "");
    finish(world, bob, 2);
    expect("3 faulted, 1 to bob");

    /* With nobody else left, it is tried there again. */
    fleet_leave(&world->fleet, bob);
    expect("3 to sick");
}

TEST(a_silent_worker_is_the_last_choice)
{
    struct world *world = world_make();

    world->mute = join(world, "ann", 1, AHEAD)->id;
    join(world, "bob", 1, "");
    world->now_ms = SILENT_MS + 1;
    queue(world, 1, 3);
    expect("1 to bob, 2 to ann");
}

static struct fleet_worker *join_for(struct world *world, const char *name, int minutes,
                                     const char *edits)
{
    struct fleet_worker *worker = join(world, name, 1, edits);

    fleet_note_end(&world->fleet, worker, world->now_ms + (int64_t)minutes * MINUTE_MS, false);
    return worker;
}

static void queue_long(struct world *world, int minutes)
{
    queue(world, 1, 1)->past_duration.rerun_ms = (int64_t)minutes * MINUTE_MS;
}

TEST(a_worker_that_leaves_gets_the_short_job_behind_a_hundred_long_ones)
{
    struct world *world = world_make();
    int turns = 1;

    join_for(world, "pilot", 30, "");
    for (int i = 0; i < 100; i++)
        queue_long(world, 20);
    queue_long(world, 19);
    for (const char *story; !text_equal(story = step(world), "101 to pilot"); turns++) {
        assert_string_equal(story, "");
        assert_true(turns < 8);
    }
    join(world, "ann", 1, "");
    expect("1 to ann");
}

TEST(the_job_ahead_must_fit_after_the_one_that_runs)
{
    struct world *world = world_make();
    struct fleet_worker *pilot = join_for(world, "pilot", 30, AHEAD);

    queue_long(world, 10);
    queue_long(world, 10);
    expect("1 to pilot");
    expect("");
    world->now_ms += MINUTE_MS;
    finish(world, pilot, 1);
    expect("2 to pilot");
    queue_long(world, 8);
    expect("3 to pilot");
    for (; world->now_ms <= 17 * MINUTE_MS + 30000; world->now_ms += 1000)
        expect("");
    expect("3 back");
    expect("");
    finish(world, pilot, 2);
    expect("");
}

TEST(a_job_held_ahead_is_not_taken_back_for_a_worker_that_leaves_too_soon)
{
    struct world *world = world_make();

    join(world, "ann", 1, AHEAD);
    queue(world, 1, 1);
    queue_long(world, 20);
    expect("1 to ann, 2 to ann");
    join_for(world, "brief", 30, "");
    for (int i = 0; i < 3; i++)
        expect("");
    join_for(world, "pilot", 31, "");
    expect("");
    expect("2 back");
    expect("2 to pilot");
}

static struct fleet_worker *join_asking(struct world *world, const char *name, int ahead)
{
    struct fleet_worker *worker = join(world, name, 1, AHEAD);

    fleet_set_ahead(worker->slots.items, ahead);
    return worker;
}

TEST(a_slot_holds_as_many_jobs_as_it_asks_for_up_to_the_limit)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join_asking(world, "ann", 3);
    struct fleet_worker *bob = join_asking(world, "bob", 2);

    fleet_set_ahead(join(world, "cat", 1, "")->slots.items, 2);
    queue(world, 1, 40);
    expect("1 to ann, 2 to bob, 3 to cat, 4 to ann, 5 to bob, 6 to ann, 7 to bob, 8 to ann");
    fleet_set_ahead(ann->slots.items, 1);
    finish(world, ann, 1);
    expect("");
    fleet_set_ahead(bob->slots.items, SLOT_AHEAD_MAX + 1);
    step(world);
    assert_int_equal(bob->leases.count, SLOT_AHEAD_MAX + 1);
}

TEST(an_idle_slot_gets_a_held_job_that_fits_it_from_the_middle_of_a_line)
{
    struct world *world = world_make();

    world->lanes[2].need = sample_need("devices=['NVIDIA B200', 'NVIDIA L4']");
    join_asking(world, "ann", 3);
    queue(world, 1, 2);
    expect("1 to ann, 2 to ann");
    queue(world, 2, 1);
    expect("3 to ann");
    queue(world, 1, 1);
    expect("4 to ann");
    join(world, "bob", 1, OTHER_SLOT);
    expect("");
    expect("3 back");
    expect("3 to bob");
}

TEST(a_higher_priority_passes_all_held_jobs_but_one_short_one_even_where_there_is_room)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join_asking(world, "ann", 5);

    queue(world, 1, 5);
    step(world);
    world->now_ms += 1000;
    finish(world, ann, 1);
    world->lanes[2].priority = 1;
    queue(world, 2, 2);
    expect("4 back, 5 back, 6 to ann, 7 to ann");
    expect("4 to ann, 5 to ann");
}

TEST(a_job_does_not_wait_far_back_while_another_slot_holds_a_lower_priority)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join_asking(world, "ann", 3);

    world->lanes[1].priority = 1;
    queue(world, 1, 5);
    for (; world->now_ms < MINUTE_MS; world->now_ms += 1000)
        step(world);
    finish(world, ann, 1);
    expect("5 to ann");

    const struct fleet_worker *bob = join_asking(world, "bob", 3);
    queue(world, 2, 9);
    expect("6 to bob, 7 to bob, 8 to bob, 9 to bob");
    expect("5 back");
    expect("7 back, 8 back, 9 back, 5 to bob, 10 to bob");
    for (int turn = 0; turn < 4; turn++)
        step(world);
    expect("");
    assert_true(lease_of(ann, 3) && lease_of(bob, 5));
}

TEST(a_job_held_under_a_former_leader_has_only_its_own_time_once_it_is_first)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join_asking(world, "ann", 3);

    queue(world, 1, 4);
    step(world);
    placement_clear(&world->placing);
    EACH (lease, ann->leases)
        lease->placement = NULL;
    finish(world, ann, 1);
    step(world);
    assert_int_equal(lease_of(ann, 2)->deadline_ms, world->now_ms + world->jobs[1].deadline_ms);
}

TEST(the_deadlines_of_a_long_line_do_not_add_up_for_ever)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join_asking(world, "ann", 3);

    queue(world, 1, 9);
    step(world);
    for (int job = 1; job <= 5; job++) {
        assert_int_equal(world->jobs[job + 3].deadline_ms, 4 * world->jobs[1].deadline_ms);
        world->now_ms += 1000;
        finish(world, ann, job);
        step(world);
    }
}

TEST(a_new_leader_takes_back_all_but_the_next_in_line_once_it_has_heard_the_worker)
{
    struct world *world = world_make();

    join_asking(world, "ann", 3);
    queue(world, 1, 4);
    step(world);
    placement_clear(&world->placing);
    EACH (lease, world->fleet.workers.items[0]->leases)
        lease->placement = NULL;
    for (world->now_ms = 10000; world->now_ms < 10000 + DOUBT_MS; world->now_ms += 1000)
        expect("");
    expect("4 back, 3 back");
    expect("3 to ann, 4 to ann");
}

TEST(a_lost_worker_costs_only_the_first_of_a_long_line_a_fault)
{
    struct world *world = world_make();

    join_asking(world, "ann", 3);
    for (int job = 1; job <= 4; job++, world->now_ms += 1000) {
        queue(world, 1, 1);
        step(world);
    }
    fleet_expire(&world->fleet, world->fleet.lease_ms);
    expect("4 back, 3 back, 2 back, 1 faulted");
}

TEST(a_budget_and_a_workers_time_bound_a_long_line)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join_asking(world, "ann", 9);

    world->lanes[1].budget_ms = 3500;
    queue(world, 1, 9);
    expect("1 to ann");
    world->lanes[1].spent_ms = world->now_ms += 1000;
    finish(world, ann, 1);
    expect("2 to ann, 3 to ann, 4 to ann");

    world = world_make();
    fleet_set_ahead(join_for(world, "pilot", 30, AHEAD)->slots.items, 9);
    for (int i = 0; i < 9; i++)
        queue_long(world, 6);
    expect("1 to pilot, 2 to pilot, 3 to pilot");
    expect("");
}

static void pass(struct world *world, int seconds)
{
    while (seconds-- > 0) {
        world->now_ms += 1000;
        step(world);
    }
}

static const char *idle_of(const struct world *world, int campaign)
{
    const int64_t *ms = world->idle_ms[campaign];

    return sample_text("%d %d %d", (int)ms[IDLE_BUILD], (int)ms[IDLE_NO_JOB],
                       (int)ms[IDLE_OUT_OF_SERVICE]);
}

TEST(idle_time_is_counted_by_its_cause_and_only_while_the_worker_is_heard)
{
    struct world *world = world_make();
    struct fleet_worker *ann = join(world, "ann", 1, AHEAD);
    struct fleet_worker *bob = join(world, "bob", 2, OTHER_SLOT);

    world->lanes[2].need = sample_need(OTHER_NEED);
    fleet_pause_slot(&world->fleet, bob->slots.items, true, NULL);
    queue(world, 1, 2);
    pass(world, 3);
    lease_of(ann, 1)->built_ms = world->now_ms + 300;
    pass(world, 3);
    assert_string_equal(idle_of(world, 0), "2300 5000 5000");
    assert_string_equal(idle_of(world, 1), "2300 0 0");
    assert_string_equal(idle_of(world, 2), "0 5000 5000");

    /* The next job's build counts only from its turn, and a silent worker for two seconds more. */
    finish(world, ann, 1);
    world->mute = bob->id;
    pass(world, 4);
    assert_string_equal(idle_of(world, 0), "6300 7000 7000");
}

TEST(the_guess_gives_way_to_what_the_lanes_jobs_have_taken)
{
    struct world *world = world_make();

    join_for(world, "brief", 4, "");
    queue(world, 1, 2);
    expect("");

    struct fleet_worker *pilot = join_for(world, "pilot", 6, "");
    expect("1 to pilot");
    world->now_ms += MINUTE_MS;
    finish(world, pilot, 1);
    fleet_leave(&world->fleet, pilot);
    expect("2 to brief");
    assert_int_equal(world->fleet.leaving, 1);
}

TEST(the_estimate_is_cautious_and_bounded)
{
    const struct past_duration none = {0};
    struct durations durations = {0};

    assert_int_equal(duration_estimate_ms(&durations, 3, &none, 0), 6 * MINUTE_MS);
    durations_add(&durations, 2, 40000, 0);
    durations_add(&durations, 2, 20000, 0);
    assert_int_equal(duration_estimate_ms(&durations, 1, &none, 0), 90000);
    assert_int_equal(duration_estimate_ms(&durations, 4, &none, 0), 150000);
    assert_int_equal(duration_estimate_ms(&durations, 6, &none, 0), 7 * MINUTE_MS);
    assert_int_equal(duration_estimate_ms(&durations, 3, &none, (int64_t)62 * MINUTE_MS),
                     6 * MINUTE_MS);
    assert_int_equal(
        duration_estimate_ms(&durations, 1, &(struct past_duration){.rerun_ms = 2000}, 0), 33000);
    assert_int_equal(
        duration_estimate_ms(&durations, 1, &(struct past_duration){2000, MINUTE_MS}, 0), 120000);
    assert_int_equal(
        duration_estimate_ms(&durations, 1, &(struct past_duration){.cut_ms = INT32_MAX}, 0),
        duration_allowed_ms(1));
}

static const char *with_python(const char *version)
{
    return sample_text("toolchains=['cuda', 'python']; pythons=[{'name': 'p', 'software': "
                       "{'framework': {'name': 'pytorch', 'version': '%s'}}}]",
                       version);
}

static struct need preferring(const char *version)
{
    return sample_need(
        sample_text("toolchains=['python']; libraries={}; prefers={'pytorch': '%s'}", version));
}

TEST(a_job_goes_to_the_nearest_software_and_never_waits_for_it)
{
    struct world *world = world_make();

    world->lanes[1].need = preferring("2.9.1");
    join(world, "far", 1, with_python("2.11.0"));
    join(world, "near", 1, with_python("2.9.0"));
    join(world, "exact", 1, with_python("2.9.1+cu130"));
    queue(world, 1, 3);
    assert_string_equal(step(world), "1 to exact, 2 to near, 3 to far");
}

TEST(a_slot_takes_the_jobs_of_a_campaign_that_prefer_its_software_first)
{
    struct world *world = world_make();

    world->lanes[1].need = preferring("2.7");
    world->lanes[3].need = preferring("2.11.0");
    world->lanes[2].campaign = world->lanes[3].campaign = 1;
    for (int lane = 1; lane <= 3; lane++)
        queue(world, lane, 1);
    join(world, "new", 1, with_python("2.11.0"));
    assert_string_equal(step(world), "3 to new");
    join(world, "old", 1, with_python("2.7.1"));
    assert_string_equal(step(world), "1 to old");
}

TEST(software_does_not_outweigh_a_priority)
{
    struct world *world = world_make();

    world->lanes[1].need = preferring("2.11.0");
    world->lanes[2].need = preferring("2.7");
    world->lanes[2].priority = 1;
    queue(world, 1, 1);
    queue(world, 2, 1);
    join(world, "new", 1, with_python("2.11.0"));
    assert_string_equal(step(world), "2 to new");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(only_a_slot_that_asks_holds_a_job_ahead_and_only_one),
        RUN(no_job_is_held_ahead_while_a_slot_that_fits_is_idle),
        RUN(a_job_held_ahead_moves_to_a_slot_that_has_nothing_else_to_do),
        RUN(a_job_that_has_started_is_not_taken_back),
        RUN(a_job_that_may_have_started_unheard_is_not_taken_back),
        RUN(a_job_held_ahead_does_not_start_after_its_campaign_has_stopped),
        RUN(a_higher_priority_displaces_a_long_job_held_ahead_and_no_short_one),
        RUN(a_job_that_waits_has_all_its_own_time_and_no_more),
        RUN(a_lost_worker_costs_the_job_that_it_only_held_no_fault),
        RUN(a_budget_that_may_not_last_gets_no_job_ahead),
        RUN(a_job_goes_to_the_worker_that_has_its_package_and_never_waits_for_it),
        RUN(the_slots_of_one_turn_go_by_priority_and_then_in_turns),
        RUN(equal_priorities_share_time_and_not_jobs),
        RUN(a_new_campaign_neither_waits_for_an_old_one_nor_starves_it),
        RUN(a_job_that_no_slot_fits_holds_up_nothing_until_one_does),
        RUN(jobs_that_are_not_read_yet_keep_their_slots_from_lower_priorities),
        RUN(a_job_is_abandoned_at_its_third_worker_after_growing_delays),
        RUN(a_job_waits_for_a_busy_worker_after_a_sick_one_and_holds_up_no_other),
        RUN(a_job_goes_to_the_nearest_software_and_never_waits_for_it),
        RUN(a_slot_takes_the_jobs_of_a_campaign_that_prefer_its_software_first),
        RUN(software_does_not_outweigh_a_priority),
        RUN(a_silent_worker_is_the_last_choice),
        RUN(a_worker_that_leaves_gets_the_short_job_behind_a_hundred_long_ones),
        RUN(the_job_ahead_must_fit_after_the_one_that_runs),
        RUN(a_job_held_ahead_is_not_taken_back_for_a_worker_that_leaves_too_soon),
        RUN(a_slot_holds_as_many_jobs_as_it_asks_for_up_to_the_limit),
        RUN(an_idle_slot_gets_a_held_job_that_fits_it_from_the_middle_of_a_line),
        RUN(a_higher_priority_passes_all_held_jobs_but_one_short_one_even_where_there_is_room),
        RUN(a_job_does_not_wait_far_back_while_another_slot_holds_a_lower_priority),
        RUN(a_job_held_under_a_former_leader_has_only_its_own_time_once_it_is_first),
        RUN(the_deadlines_of_a_long_line_do_not_add_up_for_ever),
        RUN(a_new_leader_takes_back_all_but_the_next_in_line_once_it_has_heard_the_worker),
        RUN(a_lost_worker_costs_only_the_first_of_a_long_line_a_fault),
        RUN(a_budget_and_a_workers_time_bound_a_long_line),
        RUN(idle_time_is_counted_by_its_cause_and_only_while_the_worker_is_heard),
        RUN(the_guess_gives_way_to_what_the_lanes_jobs_have_taken),
        RUN(the_estimate_is_cautious_and_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

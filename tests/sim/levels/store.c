#include "tests/sim/levels/store.h"

#include <assert.h>
#include <string.h>

int store_record_of(const struct digest *digest)
{
    return (int)strtol(digest_hex(digest), NULL, 10);
}

static struct digest numbered(int number)
{
    struct digest digest;

    TEXT_FORMAT(digest.text, DIGEST_PREFIX "%064d", number);
    return digest;
}

static size_t lane_for(struct store *store, const struct lane_route *route)
{
    for (size_t i = 0; i < store->lane_count; i++)
        if (lane_route_equal(&store->lanes[i].route, route))
            return i;
    assert(store->lane_count < LANES_MAX);
    store->lanes[store->lane_count] = store->lanes[0];
    store->lanes[store->lane_count].id = (int64_t)store->lane_count + 1;
    store->lanes[store->lane_count].route = *route;
    return store->lane_count++;
}

static struct job *add_job(struct store *store, const struct lane_route *route, int record)
{
    static size_t only_case;
    struct record_row *row = &store->records[record];
    const size_t lane = lane_for(store, route);
    struct job *job = xcalloc(1, sizeof(*job));

    *job = (struct job){(int64_t)store->jobs.count + 1, &store->lanes[lane], record + 1,
                        row->problem, row->state.digest};
    *LIST_ADD(&job->records) = (struct job_record){
        {row->state.digest, BINDING_DIGEST, {&only_case, 1}}, &row->state, true};
    *LIST_ADD(&store->jobs) = job;
    *LIST_ADD(&store->queues[lane]) = job;
    if (!lane_route_checks_a_device(route))
        row->job = job;
    return job;
}

void store_enqueue(struct store *store, struct campaign *campaign, const struct lane *lane)
{
    store->campaign = campaign;
    store->lanes[store->lane_count++] = *lane;
    for (int i = 0; i < RECORDS; i++) {
        store->records[i] = (struct record_row){{numbered(i), campaign->records[i].claimed_ns},
                                                numbered(i / PROBLEM_RECORDS)};
        add_job(store, &lane->route, i);
    }
}

void store_free(struct store *store)
{
    for (int i = 0; i < RECORDS; i++)
        free(store->records[i].state.history.reruns.items);
    for (size_t i = 0; i < LANES_MAX; i++)
        free(store->queues[i].items);
    EACH (job, store->jobs) {
        free((*job)->records.items);
        free(*job);
    }
    free(store->jobs.items);
    free(store->rerun_records.items);
    free(store->comparisons.items);
    free(store->inquiries.items);
}

static bool is_running(const struct fleet *fleet, const struct store *store, const struct job *job)
{
    EACH (worker, fleet->workers)
        EACH (lease, (*worker)->leases)
            if (store->jobs.items[lease->job - 1]->records.items->state ==
                job->records.items->state)
                return true;
    return false;
}

/* Its head, and the jobs whose records are under review. */
static void read_lane(struct store *store, size_t index, struct turn *turn,
                      const struct fleet *fleet)
{
    struct lane *lane = &store->lanes[index];
    size_t wanted = turn_demand(turn, fleet, lane);
    size_t kept = 0;

    lane->open = false;
    lane->follow_ups = lane->passed_over = 0;
    EACH (entry, store->queues[index]) {
        struct job *job = *entry;

        if (job->state == JOB_DONE)
            continue;
        store->queues[index].items[kept++] = job;
        if (job->state != JOB_QUEUED)
            continue;
        lane->open = true;
        job->at_head = wanted > 0 && !is_running(fleet, store, job);
        wanted -= job->at_head;
        if (job->at_head ||
            (turn->reviews.count > 0 && store->records[job->package - 1].to_review)) {
            job->records.items->state->leased_now = false;
            *LIST_ADD(&turn->jobs) = job;
        }
    }
    store->queues[index].count = kept;
    *LIST_ADD(&turn->lanes) = lane;
}

static void add_to_inquiry(const struct store *store, struct inquiry *inquiry, int record,
                           bool added[RECORDS])
{
    const struct record_row *row = &store->records[record];
    struct inquiry_record copy = {row->state.claimed_ns, !row->outcome};

    if (added[record] || inquiry->records.count == INQUIRY_RECORDS_MAX)
        return;
    added[record] = true;
    EACH (rerun, row->state.history.reruns)
        *LIST_ADD(&copy.history.reruns) = *rerun;
    *LIST_ADD(&inquiry->records) = copy;
}

static void read_inquiry(const struct store *store, struct inquiry inquiry, struct turn *turn)
{
    bool added[RECORDS] = {0};

    for (size_t end = 0; end < 2 && inquiry.kind == DOUBT_PROBLEM; end++) {
        const size_t count = store->rerun_records.count;

        for (size_t i = 0; i < count && inquiry.records.count < (end + 1) * INQUIRY_RECORDS_MAX / 2;
             i++) {
            const int record = store->rerun_records.items[end ? i : count - 1 - i];

            if (digest_equal(&store->records[record].state.history.reruns.items->problem_key,
                             &inquiry.key))
                add_to_inquiry(store, &inquiry, record, added);
        }
    }
    for (size_t i = store->comparisons.count; inquiry.kind != DOUBT_PROBLEM && i-- > 0;) {
        const struct comparison_row *row = &store->comparisons.items[i];

        if (row->worker == inquiry.worker || digest_equal(&row->device, &inquiry.key))
            add_to_inquiry(store, &inquiry, row->record, added);
    }
    *LIST_ADD(&turn->inquiries) = inquiry;
}

void store_read(struct store *store, struct turn *turn, const struct fleet *fleet)
{
    for (int i = 0; i < RECORDS; i++) {
        struct record_row *row = &store->records[i];
        struct review review = {&row->state, .cause = "proof"};

        if (!row->to_review)
            continue;
        if (row->outcome)
            *LIST_ADD(&review.closures) =
                (struct closure){row->job->lane->campaign, row->job->lane->target, row->outcome,
                                 row->job->problem_key};
        *LIST_ADD(&turn->reviews) = review;
    }
    for (size_t i = 0; i < store->lane_count; i++)
        read_lane(store, i, turn, fleet);
    EACH (attempt, turn->attempts)
        *LIST_ADD(&turn->jobs) = attempt->job;
    EACH (inquiry, store->inquiries)
        read_inquiry(store, *inquiry, turn);
    store->inquiries.count = 0;
    EACH (review, turn->reviews)
        store->records[store_record_of(&review->record->digest)].to_review = false;
}

static void review_covered(struct store *store, const struct doubt *doubt)
{
    for (int i = 0; i < RECORDS; i++)
        EACH (rerun, store->records[i].state.history.reruns)
            store->records[i].to_review |= doubt_covers(doubt, rerun);
}

static void write_on_record(struct store *store, const struct decision *decision)
{
    const int record = store_record_of(&decision->record->digest);
    struct record_row *row = &store->records[record];

    switch (decision->kind) {
    case DECISION_STORE_RERUN:
        *LIST_ADD(&store->rerun_records) = record;
        row->state.history.reruns.items[row->state.history.reruns.count - 1].id =
            (int64_t)store->rerun_records.count;
        break;
    case DECISION_SET_STANDING:
        store->campaign->records[record].ever_verified |=
            decision->standing.after.level >= LEVEL_VERIFIED;
        break;
    case DECISION_CLOSE_RECORD:
    case DECISION_REVISE_OUTCOME:
        row->outcome = decision->text;
        if (!row->outcome)
            add_job(store, &(struct lane_route){PURPOSE_WORK}, record);
        break;
    case DECISION_NOTE_COMPARISON:
        *LIST_ADD(&store->comparisons) = (struct comparison_row){
            decision->comparison.device, decision->comparison.worker, record};
        break;
    default:
        row->to_review |= decision->kind == DECISION_ASK_REVIEW;
    }
}

void store_write(struct store *store, const struct turn *turn)
{
    EACH (decision, turn->decisions) {
        if (decision->record) {
            write_on_record(store, decision);
        } else if (decision->kind == DECISION_MOVE_JOB) {
            store->jobs.items[decision->move.job - 1]->state = decision->move.to;
        } else if (decision->kind == DECISION_FOLLOW_UP) {
            add_job(store, &decision->follow_up.route, (int)decision->job->package - 1)
                ->avoid_device = decision->follow_up.avoid_device;
        } else if (decision->kind == DECISION_CHECK_DEVICE && !store->campaign->trusting) {
            store->campaign->spot_checks += decision->check.route.purpose == PURPOSE_SPOT_CHECK;
            add_job(store, &decision->check.route,
                    (int)store->jobs.items[decision->check.job - 1]->package - 1);
        } else if (decision->kind == DECISION_INQUIRE) {
            *LIST_ADD(&store->inquiries) = decision->inquiry;
        } else if (decision->kind == DECISION_RAISE_DOUBT) {
            review_covered(store, &decision->doubt.doubt);
        } else if (decision->kind == DECISION_SET_DEVICE && decision->device.proven_now) {
            review_covered(store,
                           &(struct doubt){DOUBT_DEVICE, .key = decision->device.state->hash});
        }
    }
}

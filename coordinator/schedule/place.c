/* The part of the step that gives jobs to slots. docs/reference/scheduling.md has its rules. */
#include <limits.h>

#include "coordinator/ranking/rounds.h"
#include "coordinator/schedule/grant.h"
#include "coordinator/schedule/take_back.h"
#include "coordinator/schedule/trust.h"

enum {
    DEMAND_MAX = 256,
    CHECKS_READ_MIN = 8,
    PROOF_RECORDS_AT_ONCE = 2, /* So that a proof has several peers, and ends once it can. */
};

/* A lane with its jobs that are ready, oldest first. */
struct ready_lane {
    struct lane *lane;
    struct lane_placement *state;
    LIST(struct job *) jobs;
    size_t next;
    size_t unread; /* How many vacancies to keep for jobs that the next turn will read. */
    size_t granted;
    int nearest; /* One more than the least distance of any slot's software; 0 until it is asked. */
    bool through; /* With the round under way. */
};

struct placement {
    struct turn *turn;
    struct fleet *fleet;
    struct vacancies vacancies;
    LIST(struct ready_lane) lines;
};

static size_t count_room(const struct vacancy_list *list, const struct placement_request *request,
                         size_t room)
{
    for (size_t i = 0; i < list->count && room < DEMAND_MAX; i++)
        if (vacancy_serves(&list->items[i], request))
            room += (size_t)vacancy_cleared(&list->items[i], request).room;
    return room;
}

size_t turn_demand(const struct turn *turn, const struct fleet *fleet, const struct lane *lane)
{
    AUTO(vacancies_free) struct vacancies vacancies = {0};
    const struct placement_request request = {placement_lane(turn->placing, lane)};

    vacancies_survey(&vacancies, turn, fleet);

    size_t room = count_room(&vacancies.idle, &request, 0);
    room = count_room(&vacancies.ahead, &request, room);
    if (request.lane->share->priority > vacancies.lowest_priority)
        room = count_room(&vacancies.full, &request, room);
    /* A check or a round that no slot fits any more is read, so that it can be dropped. */
    if (room == 0 &&
        (lane_route_checks_a_device(&lane->route) || rounds_may_drop_jobs(turn, fleet, lane)))
        return CHECKS_READ_MIN;
    return room > 0 ? room + lane->passed_over : 0;
}

static bool is_ready(const struct job *job)
{
    if (!job->lane->open || !job->at_head || job->state != JOB_QUEUED)
        return false;
    EACH (record, job->records)
        if (record->state->leased_now)
            return false;
    return true;
}

/* Leaves out the records that need no rerun, which takes no slot. */
static void prune(struct turn *turn, struct job *job)
{
    turn_route_records(turn, job, true, &job->avoid_device);
    EACH (record, job->records)
        if (record->open)
            return;
    turn_move_job(turn, job, EVENT_NOTHING_LEFT);
}

static void form_lines(struct placement *placement)
{
    struct turn *turn = placement->turn;

    EACH (lane, turn->lanes) {
        struct ready_lane line = {*lane, placement_lane(turn->placing, *lane),
                                  .unread =
                                      (*lane)->has_unread_jobs ? DEMAND_MAX : (*lane)->follow_ups};

        EACH (job, turn->jobs)
            if ((*job)->lane == *lane && is_ready(*job))
                *LIST_ADD(&line.jobs) = *job;
        *LIST_ADD(&placement->lines) = line;
    }
}

/* So that a job whose package nobody has leaves these vacancies to the jobs that come after it. */
static void mark_wanted(const struct turn *turn, const struct vacancy_list *list)
{
    EACH (vacancy, *list) {
        if (vacancy > list->items && vacancy[-1].worker == vacancy->worker) {
            vacancy->wanted = vacancy[-1].wanted;
            continue;
        }
        for (size_t i = 0; i < turn->jobs.count && !vacancy->wanted; i++)
            vacancy->wanted = turn->jobs.items[i]->state == JOB_QUEUED &&
                              placement_has_package(vacancy->state, turn->jobs.items[i]->package);
    }
}

static bool goes_before(const struct ready_lane *a, const struct ready_lane *b)
{
    if (a->lane->priority != b->lane->priority)
        return a->lane->priority > b->lane->priority;
    return share_clock_ms(a->state->share) < share_clock_ms(b->state->share);
}

static int nearest_distance(const struct placement *placement, struct ready_lane *line)
{
    if (line->nearest > 0)
        return line->nearest - 1;
    line->nearest = INT_MAX;
    EACH (worker, placement->fleet->workers) {
        const struct worker_placement *state = placement_worker(placement->turn->placing, *worker);

        EACH (slot, (*worker)->slots) {
            if (!placement_suits(line->state, state, *worker, slot))
                continue;

            const int distance = placement_distance(line->state, state, slot);
            line->nearest = distance < line->nearest ? distance + 1 : line->nearest;
            break;
        }
    }
    return line->nearest - 1;
}

/* Least for a line that can have the software that it prefers, then for one that prefers none. A
 * budget may not last for all, so there a line stands back only for a slot with nearer software. */
static int software_rank(const struct placement *placement, const struct vacancy_list *list,
                         struct ready_lane *line)
{
    if (versions_count(line->lane->need.prefers) == 0)
        return 1;

    const struct vacancy *vacancy = vacancy_choose(list, &(struct placement_request){line->state});
    if (!vacancy)
        return INT_MAX;

    const int distance = placement_distance(line->state, vacancy->state, vacancy->slot);
    return line->lane->budget_ms && (distance == 0 || distance <= nearest_distance(placement, line))
               ? 1
               : 2 * distance;
}

/* A campaign's jobs are numbered by their records' claimed ranks. */
static int64_t next_job(const struct ready_lane *line)
{
    if (line->next < line->jobs.count)
        return line->jobs.items[line->next]->id;
    return line->lane->has_unread_jobs && line->jobs.count == 0 ? line->lane->first_job : INT64_MAX;
}

/* Priorities and shares choose the campaign. Of its lines, repeats, checks and rounds go first,
 * since the sooner a sick device is found, the less it spoils; then the software of the vacancies
 * decides, and with a budget or rounds the older job. */
static struct ready_lane *next_line(const struct placement *placement,
                                    const struct vacancy_list *list)
{
    struct ready_lane *first = NULL;
    struct ready_lane *best = NULL;
    int best_rank = INT_MAX;

    EACH (line, placement->lines)
        if (!line->through && (!first || goes_before(line, first)))
            first = line;
    if (!first)
        return NULL;
    EACH (line, placement->lines) {
        if (line->through || line->state->share != first->state->share)
            continue;

        const struct lane *lane = line->lane;
        const int rank =
            lane->route.purpose == PURPOSE_WORK || lane_route_opens_rounds(&lane->route)
                ? software_rank(placement, list, line)
                : -1;
        if (!best || rank < best_rank ||
            (rank == best_rank && (lane->budget_ms || lane->paired) &&
             next_job(line) < next_job(best))) {
            best = line;
            best_rank = rank;
        }
    }
    return best;
}

static struct vacancy *find_vacancy(struct placement *placement, const struct ready_lane *line,
                                    struct placement_request request, bool ahead)
{
    struct vacancies *vacancies = &placement->vacancies;

    if (!ahead)
        return vacancy_choose(&vacancies->idle, &request);
    request.even_reserved = true;
    if (vacancy_choose(&vacancies->idle, &request) ||
        !shares_have_budget(&placement->turn->placing->shares, line->lane))
        return NULL;
    request.even_reserved = false;
    return vacancy_choose_ahead(vacancies, &request);
}

/* The records that are left out stay open, and get a follow-up. */
static void choose_records(struct turn *turn, struct job *job, const struct vacancy *vacancy,
                           size_t most)
{
    size_t proofs = 0;

    EACH (record, job->records) {
        const struct next *next = record->next;

        record->chosen =
            record->open && most > 0 &&
            (!next || fleet_slot_may_rerun(vacancy->worker, vacancy->slot, &job->lane->need, next));
        if (record->chosen && next && next->repeats && *next->unproven.text) {
            record->chosen = proofs++ < PROOF_RECORDS_AT_ONCE;
            if (record->chosen)
                trust_note_peer(turn, &next->unproven, &vacancy->slot->device);
        }
        most -= record->chosen;
    }
}

/* What room the slot has left becomes a new vacancy. */
static void lease_job(struct placement *placement, struct job *job, struct vacancy *vacancy,
                      const struct placement_request *request)
{
    struct vacancy behind = vacancy_cleared(vacancy, request);

    take_back_displaced(placement->turn, vacancy, request->lane->share);
    vacancy->taken = true;
    behind.deadline_ms = grant_job(placement->turn, placement->fleet, job, &behind);
    trust_note_lease(placement->turn, behind.slot->state, &job->lane->need);
    behind.waiting.count = 0;
    behind.free_in_ms += request->lane->share->typical_ms;
    behind.left_ms -= request->duration_ms;
    if (--behind.room > 0)
        *LIST_ADD(&placement->vacancies.ahead) = behind;
}

/* Others must not take the slots that the lane's new jobs are due. */
static void reserve(const struct vacancy_list *list, struct ready_lane *line)
{
    const struct placement_request request = {line->state};

    for (size_t i = 0; i < list->count && line->unread > 0; i++) {
        if (vacancy_serves(&list->items[i], &request)) {
            list->items[i].reserved = true;
            line->unread--;
        }
    }
}

/* 0 unless it matters. */
static int64_t estimate_ms(const struct placement *placement, const struct ready_lane *line,
                           const struct job *job)
{
    if (placement->fleet->leaving == 0)
        return 0;
    return duration_estimate_ms(&line->state->durations, job_count_cases(job), &job->past_duration,
                                placement->turn->now_ms);
}

/* Whether a job that found no vacancy leaves an idle one, which a shorter job could have. */
static bool leaves_idle_vacancy(const struct placement *placement, const struct ready_lane *line)
{
    return placement->fleet->leaving > 0 &&
           vacancy_choose(&placement->vacancies.idle, &(struct placement_request){line->state});
}

/* Each job counts twice, so that every turn looks twice as far. */
static void look_further(struct ready_lane *line, bool ahead)
{
    if (ahead && line->lane->passed_over < DEMAND_MAX)
        line->lane->passed_over += 2;
}

/* A job that is ready has one. It decides where the job may run. */
static struct job_record *first_open(const struct job *job)
{
    struct job_record *record = job->records.items;

    while (!record->open)
        record++;
    return record;
}

/* Deals with the line's next job. */
static void serve(struct placement *placement, struct ready_lane *line, bool ahead)
{
    if (line->next == line->jobs.count) {
        reserve(ahead ? &placement->vacancies.ahead : &placement->vacancies.idle, line);
        line->through = true;
        return;
    }

    struct job *job = line->jobs.items[line->next++];
    if (!is_ready(job))
        return;

    struct turn *turn = placement->turn;
    const size_t allowance =
        job->lane->route.purpose == PURPOSE_WORK
            ? problem_allowance(placement_problem(turn->placing, &job->problem_key))
            : SIZE_MAX;
    if (allowance == 0) {
        look_further(line, ahead);
        return;
    }

    const int64_t duration_ms = estimate_ms(placement, line, job);
    struct job_record *first = first_open(job);
    const struct next *next = first->next = trust_spread_peers(turn, job, first->next);
    const struct placement_request request = {line->state,
                                              vacancies_shun(turn->placing, placement->fleet,
                                                             line->state, &job->culprits, next,
                                                             duration_ms),
                                              job->package,
                                              *job->avoid_device.text ? &job->avoid_device : NULL,
                                              .next = next,
                                              .duration_ms = duration_ms};
    struct vacancy *vacancy = find_vacancy(placement, line, request, ahead);
    if (vacancy) {
        choose_records(turn, job, vacancy, allowance);
        lease_job(placement, job, vacancy, &request);
        line->granted++;
    } else if (request.shunned.workers[0]) {
        line->lane->passed_over += ahead;
    } else if (next) {
        line->lane->passed_over += ahead && line->lane->passed_over < DEMAND_MAX;
    } else if (leaves_idle_vacancy(placement, line)) {
        look_further(line, ahead);
    } else {
        line->through = true;
    }
}

static void deal(struct placement *placement, bool ahead)
{
    const struct vacancy_list *list =
        ahead ? &placement->vacancies.ahead : &placement->vacancies.idle;

    mark_wanted(placement->turn, list);
    EACH (line, placement->lines) {
        line->next = 0;
        line->through = false;
    }
    for (struct ready_lane *line; (line = next_line(placement, list));)
        serve(placement, line, ahead);
}

/* Keeps only the vacancies that have nothing to do: each was idle when this turn asked for jobs,
 * and no lane that it suits may have more than were asked for. */
static void find_spare(struct placement *placement)
{
    EACH (line, placement->lines) {
        line->unread = line->granted >= DEMAND_MAX ? SIZE_MAX : 0;
        reserve(&placement->vacancies.idle, line);
    }
    EACH (vacancy, placement->vacancies.idle)
        if (vacancy->silent || !(vacancy->state->idle >> vacancy->slot->info.index & 1))
            vacancy->reserved = true;
}

static void remember_idle(const struct placement *placement)
{
    for (struct worker_placement *state = placement->turn->placing->workers; state;
         state = state->hh.next)
        state->idle = 0;
    EACH (vacancy, placement->vacancies.idle)
        if (!vacancy->taken)
            vacancy->state->idle |= UINT64_C(1) << vacancy->slot->info.index;
}

void place_jobs(struct turn *turn, struct fleet *fleet)
{
    struct placement placement = {turn, fleet};

    EACH (job, turn->jobs)
        if ((*job)->state == JOB_QUEUED)
            prune(turn, *job);
    form_lines(&placement);
    placement_sum(turn->placing);
    vacancies_survey(&placement.vacancies, turn, fleet);
    take_back_unwanted(turn, &placement.vacancies);
    deal(&placement, false);
    deal(&placement, true);
    find_spare(&placement);
    take_back_for_others(turn, &placement.vacancies);
    remember_idle(&placement);

    EACH (line, placement.lines)
        free(line->jobs.items);
    free(placement.lines.items);
    vacancies_free(&placement.vacancies);
}

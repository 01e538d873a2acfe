/* The part of the step that gives jobs to slots. docs/scheduling.md has its rules. */
#include <limits.h>

#include "coordinator/schedule/grant.h"

enum {
    DEMAND_MAX = 256
};

/* A lane with its jobs that are ready, oldest first. */
struct line {
    struct lane *lane;
    struct lane_note *note;
    LIST(struct job *) jobs;
    size_t next;
    size_t unread; /* How many seats to keep for jobs that the next turn will read. */
    size_t granted;
    bool through; /* With the round under way. */
};

struct placement {
    struct turn *turn;
    struct fleet *fleet;
    struct seating seating;
    LIST(struct line) lines;
};

static size_t count_room(const struct seats *seats, const struct wish *wish, bool idle, size_t room)
{
    for (size_t i = 0; i < seats->count && room < DEMAND_MAX; i++)
        if (seat_serves(&seats->items[i], wish))
            room += idle && seat_takes_ahead(&seats->items[i]) ? 2 : 1;
    return room;
}

size_t turn_demand(const struct turn *turn, const struct fleet *fleet, const struct lane *lane)
{
    AUTO(seating_free) struct seating seating = {0};
    const struct wish wish = {notes_lane(turn->notes, lane)};

    seating_survey(&seating, turn, fleet);

    size_t room = count_room(&seating.idle, &wish, true, 0);
    room = count_room(&seating.ahead, &wish, false, room);
    room = count_room(&seating.full, &wish, false, room);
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
        struct line line = {*lane, notes_lane(turn->notes, *lane),
                            .unread = (*lane)->has_unread_jobs ? DEMAND_MAX : (*lane)->follow_ups};

        EACH (job, turn->jobs)
            if ((*job)->lane == *lane && is_ready(*job))
                *LIST_ADD(&line.jobs) = *job;
        *LIST_ADD(&placement->lines) = line;
    }
}

/* So that a job whose package nobody has leaves these seats to the jobs that come after it. */
static void mark_wanted(const struct turn *turn, const struct seats *seats)
{
    EACH (seat, *seats) {
        if (seat > seats->items && seat[-1].worker == seat->worker) {
            seat->wanted = seat[-1].wanted;
            continue;
        }
        for (size_t i = 0; i < turn->jobs.count && !seat->wanted; i++)
            seat->wanted = turn->jobs.items[i]->state == JOB_QUEUED &&
                           notes_has_package(seat->note, turn->jobs.items[i]->package);
    }
}

static bool goes_before(const struct line *a, const struct line *b)
{
    if (a->lane->priority != b->lane->priority)
        return a->lane->priority > b->lane->priority;
    return share_clock_ms(a->note->share) < share_clock_ms(b->note->share);
}

/* Least for a line that can have the software that it prefers, then for one that prefers none. */
static int software_rank(const struct seats *seats, const struct line *line)
{
    if (!line->note->prefers)
        return 1;

    const struct seat *seat = seats_choose(seats, &(struct wish){line->note});
    return seat ? 2 * notes_distance(line->note, seat->note, seat->slot) : INT_MAX;
}

/* Priorities and shares choose the campaign, and the software of the seats one of its lines. */
static struct line *next_line(const struct placement *placement, const struct seats *seats)
{
    struct line *first = NULL;
    struct line *best = NULL;
    int best_rank = INT_MAX;

    EACH (line, placement->lines)
        if (!line->through && (!first || goes_before(line, first)))
            first = line;
    EACH (line, placement->lines) {
        if (line->through || line->note->share != first->note->share)
            continue;

        const int rank = software_rank(seats, line);
        if (!best || rank < best_rank) {
            best = line;
            best_rank = rank;
        }
    }
    return best;
}

static struct seat *find_seat(struct placement *placement, const struct line *line,
                              struct wish wish, bool ahead)
{
    struct seating *seating = &placement->seating;

    if (!ahead)
        return seats_choose(&seating->idle, &wish);
    wish.even_reserved = true;
    if (seats_choose(&seating->idle, &wish) ||
        !shares_have_budget(&placement->turn->notes->shares, line->lane))
        return NULL;
    wish.even_reserved = false;

    struct seat *seat = seats_choose(&seating->ahead, &wish);
    return seat ? seat : seats_choose(&seating->full, &wish);
}

static void seat_job(struct placement *placement, struct job *job, struct seat *seat,
                     int64_t length_ms)
{
    struct seat behind = *seat;

    if (seat->waiting)
        retry_take_back(placement->turn, seat->worker, seat->waiting->attempt,
                        "a job of higher priority takes its place");
    behind.deadline_ms = grant_job(placement->turn, placement->fleet, job, seat);
    seat->taken = true;
    if (seat->deadline_ms == 0 && seat_takes_ahead(seat)) {
        behind.free_in_ms = notes_lane(placement->turn->notes, job->lane)->share->typical_ms;
        behind.left_ms -= length_ms;
        *LIST_ADD(&placement->seating.ahead) = behind;
    }
}

/* Others must not take the slots that the lane's new jobs are due. */
static void reserve(const struct seats *seats, struct line *line)
{
    const struct wish wish = {line->note};

    for (size_t i = 0; i < seats->count && line->unread > 0; i++) {
        if (seat_serves(&seats->items[i], &wish)) {
            seats->items[i].reserved = true;
            line->unread--;
        }
    }
}

/* 0 unless it matters. */
static int64_t estimate_ms(const struct placement *placement, const struct line *line,
                           const struct job *job)
{
    if (placement->fleet->leaving == 0)
        return 0;
    return length_estimate_ms(&line->note->lengths, job_count_cases(job), &job->past,
                              placement->turn->now_ms);
}

/* Whether a job that found no seat leaves an idle one, which a shorter job could have. */
static bool leaves_idle_seat(const struct placement *placement, const struct line *line)
{
    return placement->fleet->leaving > 0 &&
           seats_choose(&placement->seating.idle, &(struct wish){line->note});
}

/* Deals with the line's next job. */
static void serve(struct placement *placement, struct line *line, bool ahead)
{
    if (line->next == line->jobs.count) {
        reserve(ahead ? &placement->seating.ahead : &placement->seating.idle, line);
        line->through = true;
        return;
    }

    struct job *job = line->jobs.items[line->next++];
    if (!is_ready(job))
        return;

    const int64_t length_ms = estimate_ms(placement, line, job);
    const struct wish wish = {line->note,
                              seating_shun(placement->turn->notes, placement->fleet, line->note,
                                           &job->culprits, length_ms),
                              job->package, *job->avoid_device.text ? &job->avoid_device : NULL,
                              .length_ms = length_ms};
    struct seat *seat = find_seat(placement, line, wish, ahead);
    if (seat) {
        seat_job(placement, job, seat, length_ms);
        line->granted++;
    } else if (wish.shunned.workers[0]) {
        line->lane->passed_over += ahead;
    } else if (leaves_idle_seat(placement, line)) {
        /* Each counts twice, so that every turn looks twice as far. */
        if (ahead && line->lane->passed_over < DEMAND_MAX)
            line->lane->passed_over += 2;
    } else {
        line->through = true;
    }
}

static void deal(struct placement *placement, bool ahead)
{
    const struct seats *seats = ahead ? &placement->seating.ahead : &placement->seating.idle;

    mark_wanted(placement->turn, seats);
    EACH (line, placement->lines) {
        line->next = 0;
        line->through = false;
    }
    for (struct line *line; (line = next_line(placement, seats));)
        serve(placement, line, ahead);
}

static void take_back(struct turn *turn, struct seat *seat, const char *why)
{
    retry_take_back(turn, seat->worker, seat->waiting->attempt, why);
    seat->taken = true;
}

static void take_back_stopped(struct placement *placement)
{
    EACH (seat, placement->seating.full)
        EACH (campaign, placement->turn->stopped)
            if (!seat->taken && seat->waiting->lane->lane.campaign == *campaign)
                take_back(placement->turn, seat, "its campaign has stopped");
}

/* The job before it has taken longer than was thought. */
static void take_back_late(struct placement *placement)
{
    EACH (seat, placement->seating.full)
        if (!seat->taken && seat->leaves &&
            !seat_has_time(seat, notes_length_ms(placement->turn->notes, seat->waiting)))
            take_back(placement->turn, seat, "its worker would leave before it is done");
}

/* Keeps only the seats that have nothing to do: each was idle when this turn asked for jobs, and
 * no lane that it suits may have more than were asked for. */
static void find_spare(struct placement *placement)
{
    EACH (line, placement->lines) {
        line->unread = line->granted >= DEMAND_MAX ? SIZE_MAX : 0;
        reserve(&placement->seating.idle, line);
    }
    EACH (seat, placement->seating.idle)
        if (seat->silent || !(seat->note->idle >> seat->slot->info.index & 1))
            seat->reserved = true;
}

static void take_back_for_idle(struct placement *placement)
{
    struct turn *turn = placement->turn;

    find_spare(placement);
    EACH (seat, placement->seating.full) {
        if (seat->taken || seat->waiting->lane->unseated)
            continue;

        struct lane_note *lane = seat->waiting->lane;
        const int64_t length_ms =
            placement->fleet->leaving > 0 ? notes_length_ms(turn->notes, seat->waiting) : 0;
        const struct wish wish = {
            lane,
            seating_shun(turn->notes, placement->fleet, lane, &seat->waiting->culprits, length_ms),
            .length_ms = length_ms};
        struct seat *spare = seats_choose(&placement->seating.idle, &wish);

        if (spare) {
            spare->reserved = true;
            take_back(turn, seat, "another slot is idle");
        } else {
            lane->unseated =
                !wish.shunned.workers[0] &&
                (length_ms == 0 || !seats_choose(&placement->seating.idle, &(struct wish){lane}));
        }
    }
}

static void note_idle(const struct placement *placement)
{
    for (struct worker_note *note = placement->turn->notes->workers; note; note = note->hh.next)
        note->idle = 0;
    EACH (seat, placement->seating.idle)
        if (!seat->taken)
            seat->note->idle |= UINT64_C(1) << seat->slot->info.index;
}

void place_jobs(struct turn *turn, struct fleet *fleet)
{
    struct placement placement = {turn, fleet};

    EACH (job, turn->jobs)
        if ((*job)->state == JOB_QUEUED)
            prune(turn, *job);
    form_lines(&placement);
    notes_sum(turn->notes);
    seating_survey(&placement.seating, turn, fleet);
    take_back_stopped(&placement);
    if (fleet->leaving > 0)
        take_back_late(&placement);
    deal(&placement, false);
    deal(&placement, true);
    take_back_for_idle(&placement);
    note_idle(&placement);

    EACH (line, placement.lines)
        free(line->jobs.items);
    free(placement.lines.items);
    seating_free(&placement.seating);
}

#include "coordinator/schedule/take_back.h"

#define DISPLACED "a job of higher priority takes its place"

static void take_back(struct turn *turn, struct waiting_attempt *waiting, const char *why)
{
    retry_take_back(turn, waiting->worker, waiting->attempt, why);
    waiting->state = NULL;
    waiting->movable = false;
}

/* Or NULL. `left_ms` is the time that its worker would have left after it, and `behind` the highest
 * priority that waits behind it, or NULL. */
static const char *why_unwanted(const struct turn *turn, const struct waiting_attempt *waiting,
                                int64_t left_ms, const struct share *behind)
{
    /* Its campaign is not known, so neither a pause nor a priority could reach it. */
    if (!waiting->state)
        return "a new leader deals it anew";
    EACH (campaign, turn->stopped)
        if (waiting->state->lane->lane.campaign == *campaign)
            return "its campaign has stopped";
    if (waiting->worker->doubted || waiting->slot->state->doubted)
        return "its slot is in doubt";
    /* The jobs before it have taken longer than was thought. */
    if (waiting->worker->leaves_ms && left_ms < 0)
        return "its worker would leave before it is done";
    return behind && waiting_gives_way(waiting, behind) ? DISPLACED : NULL;
}

static void sift(struct turn *turn, struct vacancy *vacancy)
{
    const struct share *behind = NULL;
    int64_t left_ms = vacancy->left_ms;

    for (size_t i = vacancy->waiting.count; i-- > 0;) {
        struct waiting_attempt *waiting = &vacancy->waiting.items[i];
        const char *why = waiting->movable ? why_unwanted(turn, waiting, left_ms, behind) : NULL;

        left_ms += waiting->duration_ms;
        if (why) {
            take_back(turn, waiting, why);
            vacancy->taken = true;
        } else if (waiting->state &&
                   (!behind || waiting->state->lane->share->priority > behind->priority)) {
            behind = waiting->state->lane->share;
        }
    }
}

void take_back_unwanted(struct turn *turn, struct vacancies *vacancies)
{
    EACH (vacancy, vacancies->ahead)
        sift(turn, vacancy);
    EACH (vacancy, vacancies->full)
        sift(turn, vacancy);
}

void take_back_displaced(struct turn *turn, const struct vacancy *vacancy,
                         const struct share *share)
{
    EACH (waiting, vacancy->waiting)
        if (waiting_gives_way(waiting, share))
            take_back(turn, waiting, DISPLACED);
}

static struct placement_request request_for(const struct turn *turn,
                                            const struct attempt_placement *state)
{
    const int64_t duration_ms =
        turn->fleet->leaving > 0 ? placement_duration_ms(turn->placing, state) : 0;

    return (struct placement_request){state->lane,
                                      vacancies_shun(turn->placing, turn->fleet, state->lane,
                                                     &state->culprits, state->next, duration_ms),
                                      .next = state->next, .duration_ms = duration_ms};
}

static void offer_to_idle(struct turn *turn, const struct vacancy_list *idle,
                          struct waiting_attempt *waiting)
{
    const struct placement_request request = request_for(turn, waiting->state);
    struct vacancy *spare = vacancy_choose(idle, &request);

    if (spare) {
        spare->reserved = true;
        take_back(turn, waiting, "another slot is idle");
        return;
    }
    request.lane->no_vacancy = !request.shunned.workers[0] && !request.next &&
                               (request.duration_ms == 0 ||
                                !vacancy_choose(idle, &(struct placement_request){request.lane}));
}

/* If it finds no such slot, neither will those of its lane that wait less. */
static void offer_to_busy(struct turn *turn, const struct vacancies *vacancies,
                          struct waiting_attempt *waiting)
{
    const struct placement_request request = request_for(turn, waiting->state);
    struct vacancy *other = vacancy_choose_sooner(vacancies, waiting, &request);

    request.lane->none_sooner = !other;
    if (other) {
        other->reserved = true;
        take_back(turn, waiting, "another slot would run a lower priority before it");
    }
}

static bool may_go_to_busy(const struct vacancies *vacancies, const struct waiting_attempt *waiting)
{
    return waiting->place > 1 && waiting->state->lane->share->priority > vacancies->lowest_priority;
}

/* The highest priority first, and of that the longest wait. */
static int compare_urgency(const void *first, const void *second)
{
    const struct waiting_attempt *a = *(struct waiting_attempt *const *)first;
    const struct waiting_attempt *b = *(struct waiting_attempt *const *)second;

    if (a->state->lane->share->priority != b->state->lane->share->priority)
        return a->state->lane->share->priority > b->state->lane->share->priority ? -1 : 1;
    if (a->wait_ms != b->wait_ms)
        return a->wait_ms > b->wait_ms ? -1 : 1;
    return (a->attempt < b->attempt) - (a->attempt > b->attempt);
}

/* Whether a slot that has nothing to do suits the lane; asked once in a turn. */
static bool may_go_to_idle(const struct vacancies *vacancies, struct lane_placement *lane)
{
    if (!lane->no_vacancy && !lane->has_vacancy) {
        lane->has_vacancy = vacancy_choose(&vacancies->idle, &(struct placement_request){lane});
        lane->no_vacancy = !lane->has_vacancy;
    }
    return !lane->no_vacancy;
}

void take_back_for_others(struct turn *turn, struct vacancies *vacancies)
{
    LIST(struct waiting_attempt *) offers = {0};

    EACH (waiting, vacancies->waiting)
        if (waiting->movable &&
            (may_go_to_idle(vacancies, waiting->state->lane) || may_go_to_busy(vacancies, waiting)))
            *LIST_ADD(&offers) = waiting;
    if (offers.count > 1)
        qsort(offers.items, offers.count, sizeof(*offers.items), compare_urgency);
    EACH (offer, offers) {
        const struct lane_placement *lane = (*offer)->state->lane;

        if (!lane->no_vacancy)
            offer_to_idle(turn, &vacancies->idle, *offer);
        if ((*offer)->movable && !lane->none_sooner && may_go_to_busy(vacancies, *offer))
            offer_to_busy(turn, vacancies, *offer);
    }
    free(offers.items);
}

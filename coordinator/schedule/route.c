/* The part of the step that says where a job's records go next. */
#include "coordinator/ranking/rounds.h"
#include "coordinator/schedule/trust.h"

/* What a has_slot is asked about. */
struct slot_search {
    const struct turn *turn;
    const struct need *need;
};

static bool has_slot(const void *context, const struct next *next)
{
    const struct slot_search *search = context;

    return fleet_has_slot(search->turn->fleet, search->need, next, search->turn->now_ms);
}

/* The follow-up that this turn makes for the job, started if there is none like it. */
static struct decision *follow_up(struct turn *turn, const struct job *job,
                                  const struct lane_route *route, const struct digest *avoid_device)
{
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_FOLLOW_UP && decision->job == job &&
            lane_route_equal(&decision->follow_up.route, route) &&
            text_equal(decision->follow_up.avoid_device.text, avoid_device->text))
            return decision;
    job->lane->follow_ups++;
    return turn_add(turn, (struct decision){DECISION_FOLLOW_UP, .job = job,
                                            .follow_up = {{0}, *route, *avoid_device}});
}

/* Why the job may not rerun the record, whatever its reruns say; or NULL. */
static const char *bar_of(const struct job *job, const struct job_record *record)
{
    if (record->state->withdrawn)
        return "withdrawn";
    if (job->removed)
        return "removed";
    return record->contradicted ? "contradicted" : NULL;
}

static bool is_in_doubt(const struct turn *turn, const struct job *job)
{
    return doubts_have_problem(&turn->fleet->doubts, &job->problem_key, job->package);
}

static void keep_record(struct turn *turn, struct job_record *record, const struct next *next)
{
    record->next =
        next->right_software || next->shuns_landlock || !exclusion_is_empty(&next->exclusion)
            ? arena_take(&turn->arena, xmemdup(next, sizeof(*next)))
            : NULL;
}

/* Unproven devices disagree on the record. One whose peers have all left may yet be found lone. */
static void note_those_left_alone(struct turn *turn, const struct slot_search *search,
                                  const struct history *history, int64_t campaign)
{
    EACH (rerun, history->reruns) {
        struct next elsewhere = {STEP_RERUN};

        exclusion_add_device(&elsewhere.exclusion, &rerun->witness.device);
        if (rerun->unproven && !has_slot(search, &elsewhere))
            trust_note_stranded(turn, &rerun->witness.device, campaign);
    }
}

/* A record stays in its lane's environment until a rerun there has decided something. */
static struct digest environment_for(const struct job *job, const struct history *history,
                                     bool keep)
{
    const size_t count = history->reruns.count;
    const bool decided = !keep && count > 0 &&
                         verdict_weight(history->reruns.items[count - 1].verdict) != WEIGHT_NOTHING;

    return decided ? (struct digest){0} : job->lane->route.environment;
}

static void route_record(struct turn *turn, struct job *job, struct job_record *record, bool keep,
                         const struct digest *avoid_device)
{
    const struct history *history = &record->state->history;
    const struct slot_search search = {turn, &job->lane->need};
    const struct next next = next_step_of(
        history,
        &(struct outlook){job->lane->campaign, job->lane->target, is_in_doubt(turn, job), has_slot,
                          &search, job->lane->paired, environment_for(job, history, keep)});
    const struct lane_route route = {next.repeats ? PURPOSE_REPEAT : PURPOSE_WORK, next.unlike,
                                     .environment = next.environment};
    const char *outcome =
        next.step == STEP_RERUN ? bar_of(job, record) : next_step_names[next.step];

    if (next.step == STEP_UNPROVEN)
        note_those_left_alone(turn, &search, history, job->lane->campaign);
    /* A miss counts against its problem once its record ends, and after rounds no result asks. */
    if (job->lane->paired && outcome && next.step != STEP_TARGET && next.step != STEP_DOUBTED)
        trust_ask_about_problem(turn, job);
    if (outcome) {
        turn_add(turn, (struct decision){DECISION_CLOSE_RECORD, .job = job, .record = record->state,
                                         .text = outcome});
        record->open = false;
        return;
    }
    if (*next.unproven.text && !has_slot(&search, &next))
        trust_note_stranded(turn, &next.unproven, job->lane->campaign);
    if (keep && lane_route_equal(&route, &job->lane->route)) {
        keep_record(turn, record, &next);
        return;
    }

    /* One that was only left out of an attempt is best off where its package has been built. */
    struct decision *decision = follow_up(
        turn, job, &route, history->reruns.count > 0 ? avoid_device : &(struct digest){0});
    *LIST_ADD(&decision->follow_up.records) = record->order;
    record->open = false;
}

/* A check of a device has no follow-up, and is dropped once it cannot tell anything. */
static void route_check(struct turn *turn, const struct job *job, struct job_record *record,
                        bool keep)
{
    struct next next;

    record->open = keep && !bar_of(job, record) && !is_in_doubt(turn, job) &&
                   trust_wants_check(turn, job->lane, &record->state->history, &next);
    if (record->open)
        keep_record(turn, record, &next);
}

/* A job of a round reruns its record whatever the level. What follows is for its pairing to say. */
static void route_round(struct turn *turn, const struct job *job, struct job_record *record,
                        bool keep)
{
    const char *outcome =
        is_in_doubt(turn, job) ? next_step_names[STEP_DOUBTED] : bar_of(job, record);

    record->open = keep && !outcome && !rounds_drop_job(turn, job);
    if (outcome)
        turn_add(turn, (struct decision){DECISION_CLOSE_RECORD, .job = job, .record = record->state,
                                         .text = outcome});
    if (!record->open)
        rounds_note_end(turn, job, record);
}

void turn_route_records(struct turn *turn, struct job *job, bool keep,
                        const struct digest *avoid_device)
{
    EACH (record, job->records) {
        if (!record->open)
            continue;
        if (lane_route_checks_a_device(&job->lane->route))
            route_check(turn, job, record, keep);
        else if (job->lane->route.purpose == PURPOSE_PAIRED)
            route_round(turn, job, record, keep);
        else
            route_record(turn, job, record, keep, avoid_device);
    }
}

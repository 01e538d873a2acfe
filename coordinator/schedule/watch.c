/* What results are compared with, and which questions they raise. */
#include <inttypes.h>

#include "coordinator/schedule/trust.h"

enum {
    /* Of one attempt, so that no single job fills all that an inquiry looks at. */
    TIMINGS_COMPARED_MAX = 6,
    FAILURES_COMPARED_MAX = 2,

    BIAS_EVERY = 8, /* A device that gives no cause is asked about at every so many comparisons. */
    PROBLEM_WATCHED_RECORDS = 32, /* Later misses hold nothing up before they are looked into. */
    STRANDED_AGAIN_MS = 10000,
};

static void inquire(struct turn *turn, struct inquiry inquiry)
{
    EACH (decision, turn->decisions) {
        struct inquiry *asked = &decision->inquiry;

        if (decision->kind == DECISION_INQUIRE && asked->kind == inquiry.kind &&
            asked->worker == inquiry.worker && asked->campaign == inquiry.campaign &&
            text_equal(asked->key.text, inquiry.key.text)) {
            asked->stranded |= inquiry.stranded;
            return;
        }
    }
    turn_add(turn, (struct decision){DECISION_INQUIRE, .inquiry = inquiry});
}

static const struct evidence *newest(const struct record_state *record)
{
    return &record->history.reruns.items[record->history.reruns.count - 1];
}

static bool is_telling(const struct evidence *rerun)
{
    return rerun->valid && !rerun->doubted && rerun->verdict != VERDICT_INCOMPARABLE &&
           rerun->verdict != VERDICT_UNCLEAN;
}

/* Two workers may share a device, and a failure is the worker's. */
static bool can_be_compared(const struct evidence *a, const struct evidence *b)
{
    const bool failed = a->verdict == VERDICT_FAILED || b->verdict == VERDICT_FAILED;

    return is_telling(a) && is_telling(b) &&
           (!digest_equal(&a->witness.device, &b->witness.device) ||
            (failed && a->witness.worker != b->witness.worker));
}

/* Notes that `own` can be held against `other`, for the inquiries about its device and worker. */
static void note_side(struct turn *turn, const struct record_state *record,
                      const struct evidence *own, const struct evidence *other)
{
    struct device_state *device = devices_find(turn->fleet->devices, &own->witness.device);
    const int64_t campaign = newest(record)->campaign;

    if (own->verdict == VERDICT_FAILED)
        inquire(turn, (struct inquiry){DOUBT_WORKER, .worker = own->witness.worker, campaign});
    if (!device)
        return;
    device->probe_after_ms = 0;
    if (device->comparisons++ % BIAS_EVERY == 0 || device->trust < TRUST_AGREED ||
        inquiry_is_called_for(own, other))
        inquire(turn, (struct inquiry){DOUBT_DEVICE, device->hash, .campaign = campaign});
}

static void note_comparison(struct turn *turn, const struct record_state *record,
                            const struct evidence *rerun)
{
    turn_add(turn, (struct decision){DECISION_NOTE_COMPARISON, .attempt = newest(record)->attempt,
                                     .record = record,
                                     .comparison = {rerun->witness.device, rerun->witness.worker}});
}

/* Whether its device had timed the record before, in the same campaign. */
static bool is_repetition(const struct record_state *record, const struct evidence *rerun)
{
    for (const struct evidence *earlier = record->history.reruns.items; earlier < rerun; earlier++)
        if (earlier->campaign == rerun->campaign && is_telling(earlier) &&
            verdict_is_timed(earlier->verdict) && verdict_is_timed(rerun->verdict) &&
            digest_equal(&earlier->witness.device, &rerun->witness.device))
            return true;
    return false;
}

/* `room` has what is left of the two limits. */
static void compare(struct turn *turn, const struct record_state *record, int room[2])
{
    const struct evidence *rerun = newest(record);
    bool compared = false;
    bool timed = verdict_is_timed(rerun->verdict);

    EACH (other, record->history.reruns) {
        compared |= can_be_compared(rerun, other);
        timed &= !can_be_compared(rerun, other) || verdict_is_timed(other->verdict);
    }
    if (!compared || room[timed]-- <= 0)
        return;
    note_comparison(turn, record, rerun);
    EACH (other, record->history.reruns) {
        if (!can_be_compared(rerun, other))
            continue;
        if (!is_repetition(record, other))
            note_comparison(turn, record, other);
        note_side(turn, record, rerun, other);
        note_side(turn, record, other, rerun);
    }
}

void trust_ask_about_problem(struct turn *turn, const struct job *job)
{
    inquire(turn,
            (struct inquiry){DOUBT_PROBLEM, job->problem_key, .campaign = job->lane->campaign});
}

static void watch_problem(struct turn *turn, const struct job *job,
                          const struct record_states *records)
{
    struct problem_placement *problem = placement_problem(turn->placing, &job->problem_key);
    bool ask = problem->missed > 0;

    EACH (record, *records) {
        const struct evidence *rerun = newest(*record);

        if (!is_telling(rerun) || rerun->problem_doubted || level_is_excused(rerun))
            continue;

        const bool misses =
            rerun->verdict != VERDICT_MATCH && rerun->verdict != VERDICT_INCONCLUSIVE;
        ask |= misses;
        if (problem->tried < PROBLEM_WATCHED_RECORDS) {
            problem->tried++;
            problem->missed += misses;
        }
    }
    if (ask)
        trust_ask_about_problem(turn, job);
}

/* No worker can know the turn's seed. */
static bool draws_spot_check(const struct turn *turn, int64_t attempt)
{
    char purpose[40];

    TEXT_FORMAT(purpose, "spot check %" PRId64, attempt);

    const struct digest drawn = order_salted(&turn->seed, purpose);
    return strtoull(digest_short(drawn.text).text, NULL, 16) % SPOT_CHECK_ONE_IN == 0;
}

/* Whether one device alone confirms the record, and another is there to repeat that. */
static bool can_spot_check(const struct turn *turn, const struct need *need,
                           const struct history *history, struct next *next)
{
    const struct standing standing = level_derive(history);

    *next = (struct next){STEP_RERUN};
    EACH (rerun, history->reruns)
        if (is_telling(rerun))
            exclusion_add_device(&next->exclusion, &rerun->witness.device);
    return standing.level == LEVEL_VERIFIED && standing.confirming == 1 &&
           fleet_has_slot(turn->fleet, need, next, turn->now_ms);
}

static void spot_check(struct turn *turn, const struct job *job,
                       const struct record_states *records)
{
    json_t *digests = arena_take_json(&turn->arena, json_array());
    struct next next;

    EACH (record, *records)
        if (json_array_size(digests) < PROOF_RECORDS &&
            can_spot_check(turn, &job->lane->need, &(*record)->history, &next))
            json_array_append_new(digests, json_string((*record)->digest.text));
    if (json_array_size(digests) > 0)
        turn_add(turn, (struct decision){
                           DECISION_CHECK_DEVICE,
                           .check = {job->lane->campaign, job->id, {PURPOSE_SPOT_CHECK}, digests}});
}

void trust_hear_result(struct turn *turn, const struct job *job,
                       const struct record_states *records)
{
    int room[] = {FAILURES_COMPARED_MAX, TIMINGS_COMPARED_MAX};

    if (records->count == 0)
        return;

    const struct evidence *first = newest(records->items[0]);
    struct device_state *device = devices_find(turn->fleet->devices, &first->witness.device);

    EACH (record, *records) {
        if (device && newest(*record)->valid && verdict_is_timed(newest(*record)->verdict))
            trust_note_measurement(turn, device);
        /* Or a few records' rounds would fill all that an inquiry looks at. */
        if (job->lane->route.purpose != PURPOSE_PAIRED || !is_repetition(*record, newest(*record)))
            compare(turn, *record, room);
    }
    watch_problem(turn, job, records);
    if (!device || job->lane->route.purpose != PURPOSE_WORK || job->lane->target != LEVEL_VERIFIED)
        return;
    if (device->results < SPOT_CHECK_AFTER)
        device->results++;
    else if (draws_spot_check(turn, first->attempt))
        spot_check(turn, job, records);
}

void trust_note_stranded(struct turn *turn, const struct digest *device, int64_t campaign)
{
    struct device_state *state = devices_find(turn->fleet->devices, device);

    if (!state || turn->now_ms < state->probe_after_ms)
        return;
    state->probe_after_ms = turn->now_ms + STRANDED_AGAIN_MS;
    inquire(turn, (struct inquiry){DOUBT_DEVICE, *device, .campaign = campaign, .stranded = true});
}

bool trust_wants_check(const struct turn *turn, const struct lane *lane,
                       const struct history *history, struct next *next)
{
    if (lane->route.purpose == PURPOSE_SPOT_CHECK)
        return can_spot_check(turn, &lane->need, history, next);
    *next = (struct next){STEP_RERUN};
    EACH (worker, turn->fleet->workers)
        EACH (slot, (*worker)->slots)
            if (fleet_slot_suits(*worker, slot, lane))
                return slot->state->trust == TRUST_UNPROVEN;
    return false;
}

/* Excludes the workers on the hosts of the excluded devices. False if no such host has another. */
static bool exclude_hosts(const struct fleet *fleet, struct exclusion *exclusion)
{
    const struct exclusion given = *exclusion;
    bool has_neighbour = false;

    EACH (worker, fleet->workers) {
        EACH (slot, (*worker)->slots) {
            if (!exclusion_has(&given, -1, &slot->device))
                continue;

            const struct witness own = fleet_witness(*worker, slot);
            EACH (other, fleet->workers) {
                if ((*other)->slots.count == 0)
                    continue;

                const struct witness theirs = fleet_witness(*other, (*other)->slots.items);
                if (!witness_share_host(&own, &theirs))
                    continue;
                exclusion_add_worker(exclusion, (*other)->id);
                has_neighbour |= *other != *worker || (*other)->slots.count > 1;
            }
        }
    }
    return has_neighbour;
}

const struct next *trust_spread_peers(struct turn *turn, const struct job *job,
                                      const struct next *next)
{
    const struct need *need = &job->lane->need;
    struct next elsewhere = next ? *next : (struct next){0};

    /* The only other host may be the one on which the job keeps getting lost. */
    if (next && job->faults == 0 && exclude_hosts(turn->fleet, &elsewhere.exclusion) &&
        fleet_has_slot(turn->fleet, need, &elsewhere, INT64_MAX))
        next = arena_take(&turn->arena, xmemdup(&elsewhere, sizeof(elsewhere)));

    const struct device_state *device =
        next && *next->unproven.text ? devices_find(turn->fleet->devices, &next->unproven) : NULL;

    for (size_t i = 0; device && i < COUNT_OF(device->peers) && *device->peers[i].text; i++) {
        struct next stricter = *next;

        exclusion_add_device(&stricter.exclusion, &device->peers[i]);
        if (fleet_has_slot(turn->fleet, need, &stricter, INT64_MAX))
            next = arena_take(&turn->arena, xmemdup(&stricter, sizeof(stricter)));
    }
    return next;
}

void trust_note_peer(struct turn *turn, const struct digest *device, const struct digest *peer)
{
    struct device_state *state = devices_find(turn->fleet->devices, device);

    if (!state || digest_equal(&state->peers[0], peer))
        return;
    state->peers[1] = state->peers[0];
    state->peers[0] = *peer;
}

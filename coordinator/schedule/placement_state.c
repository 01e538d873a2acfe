#include "coordinator/schedule/placement_state.h"

#include <assert.h>
#include <string.h>

static_assert(SLOTS_MAX <= 64, "a set of slots is 64 bits");

static void free_lane(struct notes *notes, struct lane_note *note)
{
    shares_release(&notes->shares, note->share);
    json_decref(note->lane.need.document);
    free(note->misfits.items);
    free(note->distances.items);
    free(note);
}

void notes_clear(struct notes *notes)
{
    struct attempt_note *attempt = notes->attempts;
    struct worker_note *worker = notes->workers;
    struct lane_note *lane = notes->lanes;
    void *next;

    HASH_CLEAR(hh, notes->attempts);
    HASH_CLEAR(hh, notes->workers);
    HASH_CLEAR(hh, notes->lanes);
    for (; attempt; attempt = next) {
        next = attempt->hh.next;
        free(attempt);
    }
    for (; worker; worker = next) {
        next = worker->hh.next;
        json_decref(worker->slots_document);
        free(worker);
    }
    for (; lane; lane = next) {
        next = lane->hh.next;
        free_lane(notes, lane);
    }
    free(notes->shares.items);
    *notes = (struct notes){0};
}

/* One in a turn is enough, as no turn ends many more lanes than that. */
static void drop_a_stale_lane(struct notes *notes)
{
    for (struct lane_note *lane = notes->lanes; lane; lane = lane->hh.next) {
        if (notes->now_ms - lane->seen_ms > LANE_NOTE_MS) {
            HASH_DEL(notes->lanes, lane);
            free_lane(notes, lane);
            return;
        }
    }
}

void notes_advance(struct notes *notes, const struct fleet *fleet, int64_t now_ms)
{
    const int64_t passed_ms = now_ms - notes->now_ms;

    notes->now_ms = now_ms;
    for (struct attempt_note *note = notes->attempts; note; note = note->hh.next) {
        struct share *share = note->lane->share;

        note->lane->seen_ms = now_ms;
        if (!note->first)
            continue;
        note->ran_ms += passed_ms;
        share->used_ms += passed_ms;
        if (!share->measured && note->ran_ms > share->typical_ms)
            share->typical_ms = note->ran_ms;
    }
    drop_a_stale_lane(notes);
    EACH (worker, fleet->workers)
        if ((*worker)->leases.count > 0 && notes->attempts &&
            (passed_ms > SILENT_MS || now_ms - (*worker)->heard_ms > SILENT_MS))
            notes_worker(notes, *worker)->doubt_until_ms = now_ms + DOUBT_MS;
}

void notes_sum(struct notes *notes)
{
    EACH (share, notes->shares)
        (*share)->ran_ms = (*share)->rest_ms = 0;
    for (struct attempt_note *note = notes->attempts; note; note = note->hh.next) {
        note->lane->share->ran_ms += note->ran_ms;
        note->lane->share->rest_ms += share_rest_ms(note->lane->share, note->ran_ms);
    }
    for (struct lane_note *lane = notes->lanes; lane; lane = lane->hh.next)
        lane->unseated = false;
    shares_catch_up(&notes->shares);
}

struct lane_note *notes_lane(struct notes *notes, const struct lane *lane)
{
    struct lane_note *note = NULL;

    HASH_FIND(hh, notes->lanes, &lane->id, sizeof(lane->id), note);
    if (!note) {
        note = xcalloc(1, sizeof(*note));
        note->lane =
            (struct lane){lane->id, lane->campaign, .need = lane->need, .unlike = lane->unlike};
        json_incref(lane->need.document);
        note->prefers = doc_at(lane->need.document, "prefers") != NULL;
        note->share = shares_hold(&notes->shares, lane);
        HASH_ADD(hh, notes->lanes, lane.id, sizeof(lane->id), note);
    }
    note->share->priority = lane->priority;
    note->seen_ms = notes->now_ms;
    return note;
}

struct worker_note *notes_worker(struct notes *notes, const struct worker *worker)
{
    struct worker_note *note = NULL;

    HASH_FIND(hh, notes->workers, &worker->id, sizeof(worker->id), note);
    if (!note) {
        note = xcalloc(1, sizeof(*note));
        note->worker = worker->id;
        note->index = HASH_COUNT(notes->workers);
        HASH_ADD(hh, notes->workers, worker, sizeof(worker->id), note);
    }
    if (note->slots_document == worker->slots_document)
        return note;

    /* The reference keeps a later document from having the same address. */
    json_decref(note->slots_document);
    note->slots_document = json_incref(worker->slots_document);
    note->ahead = note->idle = 0;
    EACH (slot, worker->slots)
        if (doc_integer(slot->info.document, "ahead", 0) >= 1)
            note->ahead |= UINT64_C(1) << slot->info.index;
    for (struct lane_note *lane = notes->lanes; lane; lane = lane->hh.next) {
        if (note->index < lane->misfits.count)
            lane->misfits.items[note->index] = 0;
        if (note->index < lane->distances.count)
            lane->distances.items[note->index] = 0;
    }
    return note;
}

struct attempt_note *notes_attempt(const struct notes *notes, int64_t attempt)
{
    struct attempt_note *note = NULL;

    HASH_FIND(hh, notes->attempts, &attempt, sizeof(attempt), note);
    return note;
}

struct attempt_note *notes_lease(struct notes *notes, const struct worker *worker,
                                 const struct job *job, int64_t attempt)
{
    struct attempt_note *note = xcalloc(1, sizeof(*note));
    int64_t *packages = notes_worker(notes, worker)->packages;
    size_t place = 0;

    *note = (struct attempt_note){attempt, notes_lane(notes, job->lane), job->culprits};
    HASH_ADD(hh, notes->attempts, attempt, sizeof(attempt), note);
    share_serve(note->lane->share);
    while (place < NOTED_PACKAGES_MAX - 1 && packages[place] != job->package)
        place++;
    memmove(packages + 1, packages, place * sizeof(*packages));
    packages[0] = job->package;
    return note;
}

int64_t notes_length_ms(const struct notes *notes, const struct attempt_note *note)
{
    return length_estimate_ms(&note->lane->lengths, note->cases, &note->past, notes->now_ms);
}

void notes_start(struct notes *notes, int64_t attempt)
{
    struct attempt_note *note = notes_attempt(notes, attempt);

    if (note)
        note->started = true;
}

void notes_end(struct notes *notes, int64_t attempt, enum ending ending)
{
    struct attempt_note *note = notes_attempt(notes, attempt);

    if (!note)
        return;
    if (ending == ENDING_RESULT && note->first)
        share_measure(note->lane->share, note->ran_ms);
    /* One that was cut short counts too, if it shows the estimate to be too low. */
    if (note->first && (ending == ENDING_RESULT ||
                        (ending == ENDING_RELEASED && note->ran_ms > notes_length_ms(notes, note))))
        lengths_add(&note->lane->lengths, note->cases, note->ran_ms, notes->now_ms);
    HASH_DEL(notes->attempts, note);
    free(note);
}

bool notes_suits(struct lane_note *lane, const struct worker_note *note,
                 const struct worker *worker, const struct slot *slot)
{
    const uint64_t bit = UINT64_C(1) << slot->info.index;

    while (lane->misfits.count <= note->index)
        *LIST_ADD(&lane->misfits) = 0;
    if (lane->misfits.items[note->index] & bit)
        return false;
    if (fleet_slot_suits(worker, slot, &lane->lane))
        return true;
    if (!need_fits(&lane->lane.need, &slot->info, NULL))
        lane->misfits.items[note->index] |= bit;
    return false;
}

int notes_distance(struct lane_note *lane, const struct worker_note *note, const struct slot *slot)
{
    if (!lane->prefers)
        return 0;
    while (lane->distances.count <= note->index)
        *LIST_ADD(&lane->distances) = 0;

    int *known = &lane->distances.items[note->index];
    if (*known == 0)
        *known = 1 + need_distance(&lane->lane.need, &slot->info);
    return *known - 1;
}

bool notes_has_package(const struct worker_note *note, int64_t package)
{
    for (size_t i = 0; i < NOTED_PACKAGES_MAX; i++)
        if (note->packages[i] == package)
            return true;
    return false;
}

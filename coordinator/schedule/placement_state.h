/* What placement remembers from turn to turn. It only guides choices, so none of it is stored: a
 * new leader starts with empty notes, and knows nothing about the attempts that it inherits. */
#pragma once

#include "coordinator/schedule/duration.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/share.h"

enum {
    NOTED_PACKAGES_MAX = 16,
    SILENT_MS = 2500, /* Two heartbeats are missing. */
    DOUBT_MS = 4000,  /* By then a worker that was cut off has repeated its results. */
    LANE_NOTE_MS = 10 * 60 * 1000,
};

struct lane_note {
    struct lane lane; /* Only what says which slots suit it. */
    struct share *share;
    int64_t seen_ms;
    LIST(uint64_t) misfits; /* By the index of a worker's note: slots that lack its need. */
    bool prefers;           /* Its need prefers certain versions. */
    LIST(int) distances;    /* By the index of a worker's note: 1 + need_distance(), or 0. */
    bool unseated;          /* In this turn, no idle slot is left for it. */
    struct lengths lengths;
    UT_hash_handle hh;
};

struct attempt_note {
    int64_t attempt;
    struct lane_note *lane;
    struct culprits culprits;
    int64_t allowed_ms; /* From its start to its deadline. */
    int64_t ran_ms;
    bool first;   /* In its slot, so that its time runs. */
    bool started; /* Its worker has said so. */
    size_t cases;
    struct past past;
    UT_hash_handle hh;
};

/* A set of slots has a bit for each index. */
struct worker_note {
    int64_t worker;
    size_t index;
    json_t *slots_document;               /* Of which `ahead` and the misfits speak. */
    uint64_t ahead;                       /* The slots that take a job ahead. */
    uint64_t idle;                        /* Those that the last turn left idle. */
    int64_t doubt_until_ms;               /* It may have moved on to a job held ahead, unheard. */
    int64_t packages[NOTED_PACKAGES_MAX]; /* The latest first. */
    UT_hash_handle hh;
};

/* Empty when zeroed. */
struct notes {
    int64_t now_ms;
    struct shares shares;
    struct lane_note *lanes;
    struct attempt_note *attempts;
    struct worker_note *workers;
};

void notes_clear(struct notes *notes);

/* Starts a turn: charges the time since the last one to the shares. */
void notes_advance(struct notes *notes, const struct fleet *fleet, int64_t now_ms);

/* Sums the shares' live attempts, once the turn's endings are through. */
void notes_sum(struct notes *notes);

/* These two make the note if there is none, and bring it up to date. */
struct lane_note *notes_lane(struct notes *notes, const struct lane *lane);
struct worker_note *notes_worker(struct notes *notes, const struct worker *worker);
struct attempt_note *notes_attempt(const struct notes *notes, int64_t attempt); /* Or NULL. */

struct attempt_note *notes_lease(struct notes *notes, const struct worker *worker,
                                 const struct job *job, int64_t attempt);
int64_t notes_length_ms(const struct notes *notes,
                        const struct attempt_note *note); /* Estimated. */
void notes_start(struct notes *notes, int64_t attempt);
void notes_end(struct notes *notes, int64_t attempt, enum ending ending);

/* fleet_slot_suits(), which reads no document twice to find that a slot does not fit. */
bool notes_suits(struct lane_note *lane, const struct worker_note *note,
                 const struct worker *worker, const struct slot *slot);

/* need_distance(), for a slot that suits. It is worked out once for each worker, whose slots of one
 * kind share their software. */
int notes_distance(struct lane_note *lane, const struct worker_note *note, const struct slot *slot);
bool notes_has_package(const struct worker_note *note, int64_t package);

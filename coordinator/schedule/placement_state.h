/* What placement remembers from turn to turn. It only guides choices, so none of it is stored: a
 * new leader starts with an empty state, and knows nothing about the attempts that it inherits. */
#pragma once

#include "coordinator/schedule/duration.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/share.h"

enum {
    KNOWN_PACKAGES_MAX = 16,
    SILENT_MS = 2500, /* Two heartbeats are missing. */
    DOUBT_MS = 4000,  /* By then a worker that was cut off has repeated its results. */
    LANE_KEPT_MS = 10 * 60 * 1000,
    PROBLEM_FIRST_RECORDS = 8, /* So many are tried before the rest, */
    PROBLEM_CLEARED_BY = 3,    /* unless so many have run and show no pattern. */
};

struct lane_placement {
    struct lane lane; /* Only what says which slots suit it. */
    struct share *share;
    int64_t seen_ms;
    int64_t unsuited_ms;    /* For rounds: since when no slot has suited it, or 0; */
    size_t unsuited_slots;  /* how many of its product were in service then; */
    int64_t dropped_up_to;  /* and the last of its opening jobs that is dropped for that, or 0. */
    LIST(uint64_t) misfits; /* By the index of a worker's state: slots that lack its need. */
    LIST(int) distances;    /* By the index of a worker's state: 1 + need_distance(), or 0. */
    bool has_vacancy;       /* In this turn, an idle slot was left for it, */
    bool no_vacancy;        /* or none is any more. */
    bool none_sooner;       /* Nor would a busy one run its jobs sooner. */
    struct durations durations;
    UT_hash_handle hh;
};

/* How the first records of a problem have fared; see problem_allowance(). */
struct problem_placement {
    struct digest key;
    int tried;
    int missed; /* Alike, so that a doubt may follow. */
    size_t running;
    UT_hash_handle hh;
};

struct attempt_placement {
    int64_t attempt;
    struct lane_placement *lane;
    struct culprits culprits;
    int64_t ran_ms;
    bool first;   /* In its slot, so that its time runs. */
    bool ahead;   /* It was given behind another. */
    bool started; /* Its worker has said so. */
    size_t cases;
    struct past_duration past_duration;
    struct problem_placement *problem;
    size_t records;
    struct next *next; /* Says where else it could run; NULL for anywhere. */
    UT_hash_handle hh;
};

/* A set of slots has a bit for each index. */
struct worker_placement {
    int64_t worker;
    size_t index;
    json_t *slots_document;               /* Of which the misfits speak. */
    uint64_t idle;                        /* The slots that the last turn left idle. */
    int64_t doubt_until_ms;               /* It may have moved on to a job held ahead, unheard. */
    int64_t packages[KNOWN_PACKAGES_MAX]; /* The latest first. */
    UT_hash_handle hh;
};

enum idle_cause {
    IDLE_BUILD,
    IDLE_NO_JOB,
    IDLE_OUT_OF_SERVICE,
    IDLE_CAUSE_COUNT
};

/* For how long the slots with one kind of device have stood idle. */
struct idle_count {
    int64_t campaign; /* Or 0 for the whole fleet. */
    char *device_name;
    int64_t ms[IDLE_CAUSE_COUNT];
};

struct idle_counts {
    struct idle_count *items;
    size_t count;
};

void idle_counts_free(struct idle_counts *counts);

/* Empty when zeroed. */
struct placement_state {
    int64_t now_ms;
    struct shares shares;
    struct lane_placement *lanes;
    struct attempt_placement *attempts;
    struct worker_placement *workers;
    struct problem_placement *problems;
    struct idle_counts idle; /* Not yet handed to a turn. */
    int64_t idle_due_ms;
};

void placement_clear(struct placement_state *placing);

/* Starts a turn: charges the time since the last one to the shares. */
void placement_advance(struct placement_state *placing, const struct fleet *fleet, int64_t now_ms);

/* Sums the shares' live attempts, once the turn's endings are through. */
void placement_sum(struct placement_state *placing);

/* These three make the state if there is none, and bring it up to date. */
struct lane_placement *placement_lane(struct placement_state *placing, const struct lane *lane);
struct worker_placement *placement_worker(struct placement_state *placing,
                                          const struct fleet_worker *worker);
struct problem_placement *placement_problem(struct placement_state *placing,
                                            const struct digest *key);

/* How many more of its records may be tried at once. */
size_t problem_allowance(const struct problem_placement *problem);

struct attempt_placement *placement_lease(struct placement_state *placing,
                                          const struct fleet_worker *worker, const struct job *job,
                                          int64_t attempt);
int64_t placement_duration_ms(const struct placement_state *placing,
                              const struct attempt_placement *state); /* Estimated. */
void placement_start(struct placement_state *placing, int64_t attempt);
void placement_end(struct placement_state *placing, int64_t attempt, enum ending ending);

/* fleet_slot_suits(), which reads no document twice to find that a slot does not fit. */
bool placement_suits(struct lane_placement *lane, const struct worker_placement *state,
                     const struct fleet_worker *worker, const struct slot *slot);

/* need_distance(), for a slot that suits. It is worked out once for each worker, whose slots of one
 * kind share their software. */
int placement_distance(struct lane_placement *lane, const struct worker_placement *state,
                       const struct slot *slot);
bool placement_has_package(const struct worker_placement *state, int64_t package);

/* The slots that have room in a turn, or could be given some, and the choice between them. */
#pragma once

#include "coordinator/schedule/turn.h"

enum {
    LONG_WAIT_MS = 5000 /* A job that typically takes less is not taken back for another. */
};

struct seat {
    struct worker *worker;
    struct worker_note *note;
    const struct slot *slot;
    int64_t free_in_ms;                 /* When its first attempt is expected to end. */
    int64_t deadline_ms;                /* When that must have ended. */
    const struct attempt_note *waiting; /* What it holds ahead. */
    bool silent;
    bool wanted;     /* Its worker has the package of a job that is ready. */
    bool taken;      /* In this turn. */
    bool reserved;   /* For a job that the next turn will read. */
    bool leaves;     /* Its worker does, at a known time. */
    int64_t left_ms; /* Until then, for one more job. */
};

struct seats {
    struct seat *items;
    size_t count;
};

/* Empty when zeroed. */
struct seating {
    struct seats idle;
    struct seats ahead; /* They run a job, and take another ahead. */
    struct seats full;  /* They hold one ahead that can be taken back. */
};

/* As the fleet will be once the turn's results and endings are through. */
void seating_survey(struct seating *seating, const struct turn *turn, const struct fleet *fleet);
void seating_free(struct seating *seating);

/* What is looked for. */
struct wish {
    struct lane_note *lane;
    struct culprits shunned;
    int64_t package;                   /* Or 0. */
    const struct digest *avoid_device; /* Or NULL. */
    bool even_reserved;
    int64_t length_ms; /* Estimated, while any worker leaves at a known time. */
};

/* The culprits if any other worker that is present could run the job, busy or not; else nobody. */
struct culprits seating_shun(struct notes *notes, const struct fleet *fleet, struct lane_note *lane,
                             const struct culprits *culprits, int64_t length_ms);

bool seat_takes_ahead(const struct seat *seat);
bool seat_has_time(const struct seat *seat, int64_t length_ms);
bool seat_serves(const struct seat *seat, const struct wish *wish);
struct seat *seats_choose(const struct seats *seats, const struct wish *wish); /* Or NULL. */

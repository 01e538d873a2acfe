/* The slots that have room in a turn, or could be given some, and the choice between them. */
#pragma once

#include "coordinator/schedule/turn.h"

enum {
    LONG_WAIT_MS = 5000 /* A job that typically takes less is not taken back for another. */
};

struct vacancy {
    struct fleet_worker *worker;
    struct worker_placement *state;
    const struct slot *slot;
    int64_t free_in_ms;                      /* When its first attempt is expected to end. */
    int64_t deadline_ms;                     /* When that must have ended. */
    const struct attempt_placement *waiting; /* What it holds ahead. */
    bool silent;
    bool wanted;     /* Its worker has the package of a job that is ready. */
    bool taken;      /* In this turn. */
    bool reserved;   /* For a job that the next turn will read. */
    bool leaves;     /* Its worker does, at a known time. */
    int64_t left_ms; /* Until then, for one more job. */
};

struct vacancy_list {
    struct vacancy *items;
    size_t count;
};

/* Empty when zeroed. */
struct vacancies {
    struct vacancy_list idle;
    struct vacancy_list ahead; /* They run a job, and take another ahead. */
    struct vacancy_list full;  /* They hold one ahead that can be taken back. */
};

/* As the fleet will be once the turn's results and endings are through. */
void vacancies_survey(struct vacancies *vacancies, const struct turn *turn,
                      const struct fleet *fleet);
void vacancies_free(struct vacancies *vacancies);

/* What is looked for. */
struct placement_request {
    struct lane_placement *lane;
    struct culprits shunned;
    int64_t package;                   /* Or 0. */
    const struct digest *avoid_device; /* Or NULL. */
    bool even_reserved;
    const struct next *next; /* Or NULL. */
    int64_t duration_ms;     /* Estimated, while any worker leaves at a known time. */
};

/* The culprits if any other worker that is present could run the job, busy or not; else nobody. */
struct culprits vacancies_shun(struct placement_state *placing, const struct fleet *fleet,
                               struct lane_placement *lane, const struct culprits *culprits,
                               const struct next *next, int64_t duration_ms);

bool vacancy_takes_ahead(const struct vacancy *vacancy);
bool vacancy_has_time(const struct vacancy *vacancy, int64_t duration_ms);
bool vacancy_serves(const struct vacancy *vacancy, const struct placement_request *request);
struct vacancy *vacancy_choose(const struct vacancy_list *list,
                               const struct placement_request *request); /* Or NULL. */

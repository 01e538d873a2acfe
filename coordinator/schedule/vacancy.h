/* The slots that have room in a turn, or could be given some, and the choice between them. */
#pragma once

#include "coordinator/schedule/turn.h"

enum {
    LONG_WAIT_MS = 5000 /* One job that typically takes less may stay before a higher priority. */
};

/* An attempt that a slot holds behind its first. */
struct waiting_attempt {
    struct fleet_worker *worker;
    struct worker_placement *worker_state;
    const struct slot *slot;
    int64_t attempt;
    const struct attempt_placement
        *state;          /* NULL if a former leader gave it, or once it is gone. */
    size_t place;        /* 1 for the next in line. */
    int64_t wait_ms;     /* Expected, until its turn. */
    int64_t duration_ms; /* Estimated, if its worker leaves at a known time. */
    bool movable;        /* It can be taken back. */
};

struct waiting_list {
    struct waiting_attempt *items;
    size_t count;
};

struct vacancy {
    struct fleet_worker *worker;
    struct worker_placement *state;
    const struct slot *slot;
    struct waiting_list waiting; /* In their order; a part of the vacancies' list. */
    int room;            /* For so many more jobs; below 0 if it asks for fewer than it has. */
    int64_t free_in_ms;  /* When its attempts are expected to have ended. */
    int64_t deadline_ms; /* When they must have; 0 without any. */
    int64_t left_ms;     /* From then until its worker leaves. */
    bool silent;
    bool wanted;   /* Its worker has the package of a job that is ready. */
    bool taken;    /* In this turn. */
    bool reserved; /* For a job that the next turn will read. */
    bool leaves;   /* Its worker does, at a known time. */
};

struct vacancy_list {
    struct vacancy *items;
    size_t count;
};

/* Empty when zeroed. */
struct vacancies {
    struct vacancy_list idle;
    struct vacancy_list ahead; /* They have a job, and room for another. */
    struct vacancy_list full;  /* They have room only for a job that displaces one. */
    struct waiting_list waiting;
    int lowest_priority; /* Of those that wait and can be taken back. */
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

/* Whether a job of this share goes before the attempt, which must then be taken back. */
bool waiting_gives_way(const struct waiting_attempt *waiting, const struct share *share);

/* The vacancy as it would be without the attempts that give way to the request. */
struct vacancy vacancy_cleared(const struct vacancy *vacancy,
                               const struct placement_request *request);

bool vacancy_serves(const struct vacancy *vacancy, const struct placement_request *request);

/* The best of the list, or of the slots that have a job; or NULL. */
struct vacancy *vacancy_choose(const struct vacancy_list *list,
                               const struct placement_request *request);
struct vacancy *vacancy_choose_ahead(const struct vacancies *vacancies,
                                     const struct placement_request *request);

/* A slot where the attempt would displace a lower priority, and have its turn much sooner. */
struct vacancy *vacancy_choose_sooner(const struct vacancies *vacancies,
                                      const struct waiting_attempt *waiting,
                                      const struct placement_request *request);

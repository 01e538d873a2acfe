/* From the rounds of a group's records on one device to their measured order.
 * docs/reference/ranks.md has the rules. */
#pragma once

#include "coordinator/evidence/level.h"

enum {
    ROUNDS_MIN = 4,
    ROUNDS_ASSUMED = 8,                /* By an estimate of the cost. */
    ROUNDS_MAX = 24,                   /* On one device. */
    ROUND_NUMBER_MAX = 3 * ROUNDS_MAX, /* On all devices that a group is tried on. */
    ENTRANTS_MAX = 256,
};

enum measured_order {
    ORDER_HOLDS,
    ORDER_TIED,
    ORDER_REVERSED,
    ORDER_UNKNOWN
};

extern const char *const measured_order_names[];

/* Where a record has ended up. The ratio is of its time to that of the best measured claim. */
struct measured_place {
    int64_t rank; /* 0 for none; the others are then NAN. */
    double ratio, low, high;
};

struct entrant {
    const char *record;
    double claimed_ns;
    bool out; /* It has failed, been withdrawn, or had a refusal. */

    /* Set by ranking_hear(). */
    double log_ns[ROUND_NUMBER_MAX]; /* NAN for a round that gave no time. */
    int timed;
    int untimed;

    struct measured_place place; /* Set by ranking_decide(). */
};

/* Empty when zeroed, but for the device. */
struct ranking {
    struct digest device;
    LIST(struct entrant) entrants;
    bool held[ROUND_NUMBER_MAX];
    int rounds;                      /* That have a rerun on the device. */
    double limits[ROUND_NUMBER_MAX]; /* Of t, by the degrees of freedom; 0 until it is needed. */
    enum measured_order order;       /* Set by ranking_decide(). */
};

/* Borrows the digest. The entrant moves when the next is added. */
struct entrant *ranking_add(struct ranking *ranking, const char *record, double claimed_ns,
                            bool withdrawn);

/* Rounds count from 1. Of two reruns in one round, the first that has a time is taken. */
void ranking_hear(struct ranking *ranking, struct entrant *entrant, int round,
                  const struct evidence *rerun);

/* These two come after all entrants and reruns. */
void ranking_decide(struct ranking *ranking);
bool ranking_is_settled(struct ranking *ranking, const struct entrant *a, const struct entrant *b);

void ranking_free(struct ranking *ranking);

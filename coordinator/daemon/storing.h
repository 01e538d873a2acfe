/* Whether the leader's turns can be stored. On a full disk a coordinator still connects, is elected
 * and commits empty turns, so none of that shows health. The leader's row carries the failure from
 * one election to the next, and to the standbys and `reprise status`. */
#pragma once

#include "coordinator/schedule/turn.h"

/* All is well when zeroed. */
struct storing {
    struct error shared; /* As the leader's row has it. Its text is empty unless storing fails. */
    struct error own;    /* Of our last turn that failed, or empty once a result has been stored. */
    int64_t quiet_ms;    /* Without another failure until then, it is over. */
    bool repeated;       /* Ours was not the first, and the row does not have it yet. */
    bool lease_will_do;  /* It held no result, so storing a lease shows that it is over. */
};

void storing_note_failure(struct storing *storing, const struct turn *turn, const struct error *err,
                          int64_t now_ms);

/* What an election is to write into the row, or NULL. One failure alone may be an accident. */
const char *storing_news(const struct storing *storing);

/* What the row says, or NULL, after we have stood for election. */
void storing_learn(struct storing *storing, const char *failure, int64_t now_ms);

/* Whether this turn's commit ends a failure that the row has. */
bool storing_recovers(const struct storing *storing, const struct turn *turn);
void storing_note_commit(struct storing *storing, const struct turn *turn);

/* A job's trial processes but for the one that runs: the next one, which is held before it touches
 * the device or loads package code, and those that are on their way out. */
#pragma once

#include "worker/compile/preparation.h"

/* Empty when zeroed but for the preparation, which must outlive it. */
struct reserve {
    struct preparation *preparation;
    struct child *held;
    struct case_list cases; /* Of the held one. */
    LIST(struct child *) leaving;
};

/* Starts a process for these cases, and holds it. A failure shows at the release. */
void reserve_hold(struct reserve *reserve, const struct case_list *cases);

/* Lets a trial of these cases go: the held process if it has them, or else a new one. */
struct child *reserve_release(struct reserve *reserve, const struct case_list *cases,
                              struct error *err);

void reserve_dismiss(struct reserve *reserve); /* Ends the held process, if there is one. */
void reserve_retire_take(struct reserve *reserve, struct child *trial); /* Once it is over. */

void reserve_advance(struct reserve *reserve, struct loop *loop);
bool reserve_is_empty(const struct reserve *reserve);
void reserve_free(struct reserve *reserve);

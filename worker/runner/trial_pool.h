/* A job's trial processes but for the one that runs: the next one, which is held before it touches
 * the device or loads package code, and those that are on their way out. */
#pragma once

#include "worker/compile/preparation.h"

/* Empty when zeroed but for its role and the preparation, which must outlive it. */
struct trial_pool {
    struct preparation *preparation;
    enum role role; /* Of its processes: the checker has a pool of its own. */
    struct child *held;
    LIST(struct child *) leaving;
};

/* Starts a process and holds it, unless one is held. A failure shows at the release. */
void trial_pool_hold(struct trial_pool *pool);

/* Lets a trial go: the held process, or else a new one. */
struct child *trial_pool_release(struct trial_pool *pool, const struct trial_order *order,
                                 struct error *err);

void trial_pool_dismiss(struct trial_pool *pool); /* Ends the held process, if there is one. */
void trial_pool_retire_take(struct trial_pool *pool, struct child *trial); /* Once it is over. */

void trial_pool_advance(struct trial_pool *pool, struct loop *loop);
bool trial_pool_is_empty(const struct trial_pool *pool);
void trial_pool_free(struct trial_pool *pool);

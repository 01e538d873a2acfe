#include "worker/runner/trial_pool.h"

void trial_pool_hold(struct trial_pool *pool)
{
    struct error ignored;

    if (!pool->held)
        pool->held = preparation_start_child(pool->preparation, pool->role, &ignored);
}

struct child *trial_pool_release(struct trial_pool *pool, const struct trial_order *order,
                                 struct error *err)
{
    if (!pool->held)
        pool->held = preparation_start_child(pool->preparation, pool->role, err);

    struct child *trial = pool->held;
    if (!trial || preparation_release_trial(pool->preparation, pool->role, order, trial, err) < 0)
        return NULL;
    pool->held = NULL;
    return trial;
}

void trial_pool_dismiss(struct trial_pool *pool)
{
    if (!pool->held)
        return;
    child_kill(pool->held);
    trial_pool_retire_take(pool, pool->held);
    pool->held = NULL;
}

void trial_pool_retire_take(struct trial_pool *pool, struct child *trial)
{
    *LIST_ADD(&pool->leaving) = trial;
}

void trial_pool_advance(struct trial_pool *pool, struct loop *loop)
{
    size_t kept = 0;

    if (pool->held && (child_advance(pool->held, loop) || pool->held->is_over))
        trial_pool_dismiss(pool);
    EACH (child, pool->leaving) {
        if (child_advance(*child, loop))
            preparation_end_trial(pool->preparation, *child);
        else
            pool->leaving.items[kept++] = *child;
    }
    pool->leaving.count = kept;
}

bool trial_pool_is_empty(const struct trial_pool *pool)
{
    return !pool->held && pool->leaving.count == 0;
}

void trial_pool_free(struct trial_pool *pool)
{
    child_destroy(pool->held);
    EACH (child, pool->leaving)
        child_destroy(*child);
    free(pool->leaving.items);
    *pool = (struct trial_pool){0};
}

#include "worker/runner/trial_pool.h"

#include <string.h>

static int start(struct trial_pool *pool, const struct case_list *cases, struct error *err)
{
    trial_pool_dismiss(pool);
    pool->cases.count = 0;
    EACH (index, *cases)
        *LIST_ADD(&pool->cases) = *index;
    pool->held = preparation_start_child(pool->preparation, pool->role, cases, err);
    return pool->held ? 0 : -1;
}

void trial_pool_hold(struct trial_pool *pool, const struct case_list *cases)
{
    struct error ignored;

    (void)start(pool, cases, &ignored);
}

static bool holds(const struct trial_pool *pool, const struct case_list *cases)
{
    return pool->held && pool->cases.count == cases->count &&
           memcmp(pool->cases.items, cases->items, cases->count * sizeof(*cases->items)) == 0;
}

struct child *trial_pool_release(struct trial_pool *pool, const struct case_list *cases,
                                 struct error *err)
{
    if (!holds(pool, cases) && start(pool, cases, err) < 0)
        return NULL;

    struct child *trial = pool->held;
    pool->held = NULL;
    preparation_release_trial(pool->preparation, trial);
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
    free(pool->cases.items);
    *pool = (struct trial_pool){0};
}

#include "worker/runner/trial_pool.h"

#include <string.h>

static int start(struct reserve *reserve, const struct case_list *cases, struct error *err)
{
    reserve_dismiss(reserve);
    reserve->cases.count = 0;
    EACH (index, *cases)
        *LIST_ADD(&reserve->cases) = *index;
    reserve->held = preparation_start_trial(reserve->preparation, cases, err);
    return reserve->held ? 0 : -1;
}

void reserve_hold(struct reserve *reserve, const struct case_list *cases)
{
    struct error ignored;

    (void)start(reserve, cases, &ignored);
}

static bool holds(const struct reserve *reserve, const struct case_list *cases)
{
    return reserve->held && reserve->cases.count == cases->count &&
           memcmp(reserve->cases.items, cases->items, cases->count * sizeof(*cases->items)) == 0;
}

struct child *reserve_release(struct reserve *reserve, const struct case_list *cases,
                              struct error *err)
{
    if (!holds(reserve, cases) && start(reserve, cases, err) < 0)
        return NULL;

    struct child *trial = reserve->held;
    reserve->held = NULL;
    preparation_release_trial(reserve->preparation, trial);
    return trial;
}

void reserve_dismiss(struct reserve *reserve)
{
    if (!reserve->held)
        return;
    child_kill(reserve->held);
    reserve_retire_take(reserve, reserve->held);
    reserve->held = NULL;
}

void reserve_retire_take(struct reserve *reserve, struct child *trial)
{
    *LIST_ADD(&reserve->leaving) = trial;
}

void reserve_advance(struct reserve *reserve, struct loop *loop)
{
    size_t kept = 0;

    if (reserve->held && (child_advance(reserve->held, loop) || reserve->held->is_over))
        reserve_dismiss(reserve);
    EACH (child, reserve->leaving) {
        if (child_advance(*child, loop))
            preparation_end_trial(reserve->preparation, *child);
        else
            reserve->leaving.items[kept++] = *child;
    }
    reserve->leaving.count = kept;
}

bool reserve_is_empty(const struct reserve *reserve)
{
    return !reserve->held && reserve->leaving.count == 0;
}

void reserve_free(struct reserve *reserve)
{
    child_destroy(reserve->held);
    EACH (child, reserve->leaving)
        child_destroy(*child);
    free(reserve->leaving.items);
    free(reserve->cases.items);
    *reserve = (struct reserve){0};
}

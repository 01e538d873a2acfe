#include "coordinator/schedule/share.h"

enum {
    GUESS_MS = 1000,
    MEASURE_WEIGHT = 4 /* The newest job counts for one part in this many. */
};

struct share *shares_hold(struct shares *shares, const struct lane *lane)
{
    struct share *share = NULL;

    EACH (known, *shares)
        if ((*known)->campaign == lane->campaign &&
            text_equal((*known)->product, lane->need.product))
            share = *known;
    if (!share) {
        share = xcalloc(1, sizeof(*share));
        *share = (struct share){lane->campaign, xstrdup(lane->need.product), lane->priority,
                                .typical_ms = GUESS_MS};
        *LIST_ADD(shares) = share;
    }
    share->lanes++;
    return share;
}

void shares_release(struct shares *shares, struct share *share)
{
    if (--share->lanes > 0)
        return;
    EACH (known, *shares)
        if (*known == share)
            *known = shares->items[--shares->count];
    free(share->product);
    free(share);
}

void shares_set_priority(const struct shares *shares, int64_t campaign, int priority)
{
    EACH (share, *shares)
        if ((*share)->campaign == campaign)
            (*share)->priority = priority;
}

void shares_catch_up(const struct shares *shares)
{
    EACH (share, *shares) {
        EACH (rival, *shares) {
            const int64_t lag_ms = (*rival)->served_ms - share_clock_ms(*share);

            if (lag_ms > 0 && *rival != *share && (*rival)->priority == (*share)->priority &&
                text_equal((*rival)->product, (*share)->product))
                (*share)->used_ms += lag_ms;
        }
    }
}

bool shares_have_budget(const struct shares *shares, const struct lane *lane)
{
    int64_t expected_ms = lane->spent_ms;

    if (lane->budget_ms == 0)
        return true;
    EACH (share, *shares) {
        if ((*share)->campaign != lane->campaign)
            continue;
        if (!(*share)->measured && (*share)->ran_ms + (*share)->rest_ms > 0)
            return false;
        expected_ms += (*share)->ran_ms + (*share)->rest_ms;
    }
    return !budget_is_spent(lane->budget_ms, expected_ms);
}

int64_t share_clock_ms(const struct share *share)
{
    return share->used_ms + share->rest_ms;
}

int64_t share_rest_ms(const struct share *share, int64_t ran_ms)
{
    return ran_ms < share->typical_ms ? share->typical_ms - ran_ms : 0;
}

void share_serve(struct share *share)
{
    share->served_ms = share_clock_ms(share);
    share->rest_ms += share->typical_ms;
}

void share_measure(struct share *share, int64_t job_ms)
{
    share->typical_ms += (job_ms - share->typical_ms) / (share->measured ? MEASURE_WEIGHT : 1);
    if (share->typical_ms < 1)
        share->typical_ms = 1;
    share->measured = true;
}

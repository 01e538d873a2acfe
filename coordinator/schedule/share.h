/* Fair shares of device time. Each campaign has a clock for each product, which runs while its
 * attempts do. Of equal priorities, the clock that is furthest behind gets the next slot. */
#pragma once

#include "coordinator/schedule/job.h"

struct share {
    int64_t campaign;
    char *product;
    int priority;
    int64_t used_ms;
    int64_t served_ms;  /* What the clock read when the campaign last got a slot. */
    int64_t typical_ms; /* Of one job. */
    bool measured;      /* A job has ended, so typical_ms is more than a guess. */

    /* Of its live attempts, summed anew in each turn. */
    int64_t ran_ms;
    int64_t rest_ms; /* Expected. */
    size_t lanes;    /* That refer to it. */
};

struct shares {
    struct share **items;
    size_t count;
};

/* The lane's share, made if need be. It lasts until every call has had its shares_release(). */
struct share *shares_hold(struct shares *shares, const struct lane *lane);
void shares_release(struct shares *shares, struct share *share);

void shares_set_priority(const struct shares *shares, int64_t campaign, int priority);

/* Moves every clock up to where its rivals were last served. So a campaign that is new, or could
 * not use its share, has no credit with which to starve the others. */
void shares_catch_up(const struct shares *shares);

/* Whether the budget is expected to outlast all the campaign's live attempts. */
bool shares_have_budget(const struct shares *shares, const struct lane *lane);

/* Counts what is promised as used, so that the slots of one turn are dealt out in turns. */
int64_t share_clock_ms(const struct share *share);
int64_t share_rest_ms(const struct share *share, int64_t ran_ms); /* Expected, of one attempt. */
void share_serve(struct share *share);
void share_measure(struct share *share, int64_t job_ms);

/* Sorts a paired campaign's plans into groups, and stores those. */
#pragma once

#include "coordinator/campaign/campaign.h"

struct paired_groups {
    LIST(struct plans) groups; /* Each has two runnable plans or more, the best claim first. */
    struct plans others;       /* They run as in any campaign, or are blocked. */
};

/* The plans come by rank. Fails without any group, and for one that is too large. The caller frees
 * the groups either way. */
MUST_CHECK int paired_sort(const struct plans *plans, struct paired_groups *sorted,
                           struct error *err);

/* For the campaign that the batch has just added, after its other lanes. */
void paired_write(struct batch *batch, const struct paired_groups *sorted);
void paired_groups_free(struct paired_groups *sorted);

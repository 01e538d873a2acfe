#include "coordinator/campaign/paired.h"

#include "coordinator/ranking/ranking.h"

struct group_count {
    size_t plans;
    size_t number; /* From 1, once it has a list. */
};

/* NULL for a plan that cannot be paired. */
static struct group_count *count_of(struct memo *counts, const struct plan *plan)
{
    if (!plan->runnable || !plan->record->claimed_rank)
        return NULL;
    return memo_at_text(counts, plan->record->group, sizeof(struct group_count));
}

int paired_sort(const struct plans *plans, struct paired_groups *sorted, struct error *err)
{
    AUTO(memo_free) struct memo counts = {0};

    EACH (plan, *plans) {
        struct group_count *count = count_of(&counts, plan);

        if (count && ++count->plans > ENTRANTS_MAX)
            return FAIL(err,
                        "at most %d records of a group can be paired, and the group %s has "
                        "more; choose among them with --top N",
                        ENTRANTS_MAX, digest_short(plan->record->group).text);
    }
    EACH (plan, *plans) {
        struct group_count *count = count_of(&counts, plan);
        struct plans *list = &sorted->others;

        if (count && count->plans > 1) {
            if (count->number == 0) {
                *LIST_ADD(&sorted->groups) = (struct plans){0};
                count->number = sorted->groups.count;
            }
            list = &sorted->groups.items[count->number - 1];
        }
        *LIST_ADD(list) = *plan;
    }
    if (sorted->groups.count == 0)
        return FAIL(err, "no two runnable records of the selection share a group, so there is "
                         "nothing to pair; widen it, or leave out --paired");
    return 0;
}

static json_t *member_of(const struct plan *plan)
{
    /* clang-format off */
    return json_pack("{ss ss ss sO sI ss so}",
        "record", plan->record->digest,
        "level", level_names[plan->record->level],
        "profile", plan->profile->digest.text,
        "need", plan->need.document,
        "package", (json_int_t)plan->package,
        "binding", binding_names[plan->order.binding],
        "cases", case_list_encode(&plan->order.cases));
    /* clang-format on */
}

void paired_write(struct batch *batch, const struct paired_groups *sorted)
{
    AUTO(memo_free) struct memo lanes = {0};

    EACH (group, sorted->groups) {
        json_auto_t *members = json_array();

        EACH (plan, *group) {
            const void *const key[] = {plan->profile, plan->need.document};
            bool *added = memo_at(&lanes, key, sizeof(key), sizeof(*added));

            if (!*added)
                batch_add(batch, SQL_CAMPAIGN_LANE_ADD, P_TEXT(plan->profile->digest.text),
                          P_JSON(plan->profile->document), P_JSON(plan->need.document));
            *added = true;
            json_array_append_new(members, member_of(plan));
        }
        batch_add(batch, SQL_PAIRING_ADD, P_TEXT(group->items->record->group), P_JSON(members));
        batch_add(batch, SQL_PAIRING_OPEN, P_TEXT(group->items->record->digest));
    }
}

void paired_groups_free(struct paired_groups *sorted)
{
    EACH (group, sorted->groups)
        free(group->items);
    free(sorted->groups.items);
    free(sorted->others.items);
}

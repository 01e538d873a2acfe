#include "coordinator/campaign/demand.h"

#include <inttypes.h>
#include <string.h>

/* Plans that ask the same of the fleet. */
struct kind {
    const struct plan *plan;
    int64_t records;
};

/* What the plans of a group have in common, for the caller to free; NULL if it asks for no such
 * part. */
static char *key_of(const struct plan *plan, enum demand_part part)
{
    const struct need *need = &plan->need;

    if (part == DEMAND_NEED && plan->runnable)
        return xasprintf("need %s", json_doc_digest(need->document).text);
    if (part == DEMAND_ENVIRONMENT &&
        text_list_count(need->toolchains) + versions_count(need->libraries) > 0)
        return xasprintf("environment %s %s %s", need->product,
                         json_doc_digest(need->toolchains.list).text,
                         json_doc_digest(need->libraries.object).text);
    if (part == DEMAND_CLOCKS && device_traits[need->kind]->has_clocks)
        return xasprintf("clocks %s %s", need->product, clocks_describe(&need->clocks).text);
    if (part == DEMAND_INPUTS && need->inputs.list)
        return xasprintf("inputs %s %s %s", need->product, plan->problem->name,
                         json_doc_digest(need->inputs.list).text);
    return NULL;
}

/* What the fleet lacks for the part, on the need's device, for the caller to free; or NULL. */
static char *lack_of(const struct online_slots *slots, const struct need *need,
                     enum demand_part part)
{
    struct need asked = {.kind = need->kind, .product = need->product, .devices = need->devices};

    if (part == DEMAND_NEED)
        return waiting_reason(slots, need, NULL);
    if (part == DEMAND_CLOCKS) {
        asked.clocks = need->clocks;
        return waiting_reason(slots, &asked, NULL);
    }
    if (part == DEMAND_INPUTS) {
        asked.inputs = need->inputs;
    } else {
        asked.toolchains = need->toolchains;
        asked.libraries = need->libraries;
    }

    /* Clocks are asked about apart. */
    AUTO_FREE struct online_slot *unlocked =
        xmemdup(slots->items, slots->count * sizeof(*unlocked));
    for (size_t i = 0; i < slots->count; i++)
        unlocked[i].info.clocks = (struct clocks){0};
    return waiting_reason(&(struct online_slots){unlocked, slots->count}, &asked, NULL);
}

static void list_files(struct demand_group *group, const struct online_slots *slots)
{
    const struct need *need = &group->example->need;

    EACH (file, group->example->problem->input_files) {
        const struct label mark = slot_input_mark(&file->digest);
        bool in_fleet = false;

        if (file->place != INPUT_OUTSIDE || !text_list_has(need->inputs, mark.text))
            continue;
        EACH (slot, *slots)
            in_fleet |= text_list_has(need->devices, slot->info.name) &&
                        slot_has_input(&slot->info, mark.text);
        *LIST_ADD(&group->files) =
            (struct demanded_file){file->path, file->digest, file->bytes, in_fleet};
        group->bytes += file->bytes;
    }
}

static void count_in_group(struct demand *demand, enum demand_part part, const struct kind *kind,
                           const struct online_slots *slots)
{
    AUTO_FREE char *key = key_of(kind->plan, part);

    if (!key)
        return;

    struct demand_group *group = memo_at_text(&demand->by_key, key, sizeof(*group));
    group->records += kind->records;
    group->runnable += kind->plan->runnable ? kind->records : 0;
    if (group->example)
        return;

    AUTO_FREE char *lack = lack_of(slots, &kind->plan->need, part);
    group->example = kind->plan;
    group->lacks = lack ? arena_take(&demand->arena, text_clean(lack, strlen(lack), "\n\t")) : NULL;
    if (part == DEMAND_INPUTS)
        list_files(group, slots);
    arena_take(&demand->arena, group->files.items);
    *LIST_ADD(&demand->groups[part]) = group;
}

/* Of two that are as large, the one whose first record comes first. */
static int by_records(const void *a, const void *b)
{
    const struct demand_group *left = *(struct demand_group *const *)a;
    const struct demand_group *right = *(struct demand_group *const *)b;

    if (left->records != right->records)
        return left->records > right->records ? -1 : 1;
    return left->example < right->example ? -1 : left->example > right->example;
}

static void count_ties(struct demand *demand, const struct plan *plan)
{
    size_t ties = 0;

    for (enum tie tie = 0; plan->candidate && tie < TIE_COUNT; tie++)
        ties += text_list_count(plan->candidate->traits->ties[tie]);
    if (ties == 0)
        return;

    AUTO_FREE char *key = xasprintf("package %" PRId64, plan->package);
    struct tied_package *package = memo_at_text(&demand->by_key, key, sizeof(*package));
    if (package->records++ == 0) {
        package->example = plan;
        *LIST_ADD(&demand->tied) = package;
    }
}

void demand_count(struct demand *demand, const struct plans *plans,
                  const struct online_slots *slots)
{
    AUTO(memo_free) struct memo seen = {0};
    LIST(struct kind *) kinds = {0};

    EACH (plan, *plans) {
        demand->records++;
        demand->runnable += plan->runnable;
        demand->levels[plan->record->level]++;
        for (size_t i = 0; i < BLOCK_COUNT; i++)
            demand->blocked[i] += plan->causes[i] != NULL;
        if (!plan->has_need)
            continue;
        count_ties(demand, plan);

        const uintptr_t key[] = {(uintptr_t)plan->need.document, (uintptr_t)plan->problem,
                                 plan->runnable};
        struct kind *kind = memo_at(&seen, key, sizeof(key), sizeof(*kind));
        if (kind->records++ == 0) {
            kind->plan = plan;
            *LIST_ADD(&kinds) = kind;
        }
    }
    for (enum demand_part part = 0; part < DEMAND_PART_COUNT; part++) {
        EACH (kind, kinds)
            count_in_group(demand, part, *kind, slots);
        if (arena_take(&demand->arena, demand->groups[part].items))
            qsort(demand->groups[part].items, demand->groups[part].count,
                  sizeof(struct demand_group *), by_records);
    }
    free(kinds.items);
}

void demand_free(struct demand *demand)
{
    free(demand->tied.items);
    memo_free(&demand->by_key);
    arena_clear(&demand->arena);
}

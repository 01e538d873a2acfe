#include "coordinator/sync/revisit.h"

/* A slot that fits a need, with what a rerun on it would state. */
struct fitting_slot {
    const struct online_slot *slot;
    struct digest environment;
    const json_t *python;
    struct digest key;
};

struct fitting_slots {
    struct fitting_slot *items;
    size_t count;
    const struct need *need;
};

void revisitor_free(struct revisitor *revisitor)
{
    memo_free(&revisitor->fitting);
    arena_clear(&revisitor->arena);
}

static const struct fitting_slots *find_fitting(struct revisitor *revisitor,
                                                const struct need *need)
{
    const void *const key[] = {need->document};
    struct fitting_slots *found = memo_at(&revisitor->fitting, key, sizeof(key), sizeof(*found));

    if (found->need)
        return found;
    found->need = arena_take(&revisitor->arena, xmemdup(need, sizeof(*need)));
    EACH (slot, revisitor->slots) {
        AUTO_FREE char *lack = waiting_reason(&(struct online_slots){slot, 1}, need, NULL);
        struct slot_info narrowed = {0};
        struct error ignored;

        if (lack)
            continue;

        const struct slot_python python =
            need_is_python(need) ? need_choose_python(need, &slot->info) : (struct slot_python){0};
        if (slot_narrow(&slot->info, python.name, (struct text_list){0}, &narrowed, &ignored) == 0)
            *LIST_ADD(found) =
                (struct fitting_slot){slot, narrowed.environment.digest, python.document,
                                      need_environment_key(need, &slot->info)};
        json_decref(narrowed.document);
    }
    arena_take(&revisitor->arena, found->items);
    return found;
}

bool revisit_has_online(struct revisitor *revisitor, const struct need *need, const char *key)
{
    EACH (fitting, *find_fitting(revisitor, need))
        if (fitting->slot->online && text_equal(fitting->key.text, key))
            return true;
    return false;
}

/* A job waits for its environment, but for no second device that has left. */
static bool has_slot(const void *context, const struct next *next)
{
    const struct fitting_slots *slots = context;

    EACH (fitting, *slots) {
        const struct online_slot *slot = fitting->slot;

        if ((slot->online || *next->environment.text) &&
            (!next->unlike.worker || witness_independent(&slot->witness, &next->unlike)) &&
            next_allows_slot(next, slot->witness.worker, &slot->witness.device, slots->need,
                             &slot->info))
            return true;
    }
    return false;
}

/* A rerun may state its Python's libraries in its environment, or only beside it. */
static bool has_software(const struct fitting_slot *fitting, const struct rerun_conditions *ran)
{
    return text_equal(ran->environment, fitting->environment.text) ||
           (text_equal(ran->environment, fitting->slot->info.environment.digest.text) &&
            json_equal(json_doc_at(ran->python, "software"),
                       json_doc_at(fitting->python, "software")));
}

static bool decided_nothing(const struct evidence *rerun)
{
    return rerun->valid && verdict_weight(rerun->verdict) == WEIGHT_NOTHING;
}

static bool ran_plan(const struct plan *plan, const struct evidence *rerun,
                     const struct rerun_conditions *ran)
{
    return rerun->package == plan->package && text_equal(ran->profile, plan->profile->digest.text);
}

/* Outdated reruns count here, so that going back to earlier software is no change. */
static bool was_tried(const struct fitting_slot *fitting, const struct plan *plan,
                      const struct record_past *past)
{
    for (size_t i = 0; i < past->history.reruns.count; i++)
        if (past->history.reruns.items[i].valid &&
            ran_plan(plan, &past->history.reruns.items[i], &past->conditions[i]) &&
            has_software(fitting, &past->conditions[i]))
            return true;
    return strings_has(&past->abandoned_in, fitting->key.text);
}

/* Returns whether something stands against the plan that another environment might mend. */
static bool hold_against(const struct revisitor *revisitor, const struct plan *plan,
                         struct record_past *past)
{
    struct history *history = &past->history;
    bool decided_since = false;
    bool undecided = past->abandoned;

    for (size_t i = history->reruns.count; i-- > 0;) {
        struct evidence *rerun = &history->reruns.items[i];
        const bool same = ran_plan(plan, rerun, &past->conditions[i]);

        /* One that a new environment outdated counts again if that has not helped. */
        rerun->outdated = !rerun->valid ||
                          (decided_nothing(rerun) && (!same || (rerun->outdated && decided_since)));
        decided_since |= rerun->valid && !decided_nothing(rerun);
        rerun->retried = false;
        if (decided_nothing(rerun) || level_set_aside(history, rerun) == ASIDE_OTHER_SOFTWARE)
            rerun->campaign = revisitor->campaign;
        undecided |= decided_nothing(rerun) && !rerun->outdated;
    }
    return undecided;
}

static void outdate_undecided(struct history *history)
{
    EACH (rerun, history->reruns)
        rerun->outdated |= decided_nothing(rerun);
}

/* The key of the first new environment in which a rerun could decide something, or NULL. */
static const char *find_untried(const struct fitting_slots *slots, const struct plan *plan,
                                const struct record_past *past, struct outlook outlook)
{
    struct history afresh = past->history;
    AUTO_FREE struct evidence *copy =
        xmemdup(afresh.reruns.items, afresh.reruns.count * sizeof(*copy));

    afresh.reruns.items = copy;
    outdate_undecided(&afresh);
    EACH (fitting, *slots) {
        if (was_tried(fitting, plan, past))
            continue;
        outlook.environment = fitting->key;

        const struct next next = next_step_of(&afresh, &outlook);
        if (next.step == STEP_RERUN && has_slot(slots, &next))
            return fitting->key.text;
    }
    return NULL;
}

struct revisit revisit_record(struct revisitor *revisitor, const struct plan *plan,
                              struct record_past *past)
{
    const struct fitting_slots *slots = find_fitting(revisitor, &plan->need);
    const struct outlook outlook = {revisitor->campaign, revisitor->target, .has_slot = has_slot,
                                    .context = slots};
    const char *untried =
        hold_against(revisitor, plan, past) ? find_untried(slots, plan, past, outlook) : NULL;

    if (untried) {
        outdate_undecided(&past->history);
        return (struct revisit){.only_in = untried};
    }
    if (past->abandoned)
        return (struct revisit){"abandoned"};

    const enum next_step step = next_step_of(&past->history, &outlook).step;
    return (struct revisit){step == STEP_RERUN ? NULL : next_step_names[step]};
}

#include "coordinator/sync/revisit.h"

/* A slot that fits a need, with what a rerun on it would state. */
struct fitting_slot {
    const struct online_slot *slot;
    struct digest environment;
    const json_t *python;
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
                (struct fitting_slot){slot, narrowed.environment.digest, python.document};
        json_decref(narrowed.document);
    }
    arena_take(&revisitor->arena, found->items);
    return found;
}

static bool has_slot(const void *context, const struct next *next)
{
    const struct fitting_slots *slots = context;

    EACH (fitting, *slots) {
        const struct online_slot *slot = fitting->slot;

        if ((!next->unlike.worker || witness_independent(&slot->witness, &next->unlike)) &&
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
static bool has_untried_software(const struct fitting_slots *slots, const struct plan *plan,
                                 const struct history *history,
                                 const struct rerun_conditions *conditions)
{
    EACH (fitting, *slots) {
        bool tried = false;

        for (size_t i = 0; i < history->reruns.count; i++)
            tried |= history->reruns.items[i].valid &&
                     ran_plan(plan, &history->reruns.items[i], &conditions[i]) &&
                     has_software(fitting, &conditions[i]);
        if (!tried)
            return true;
    }
    return false;
}

static bool could_recur(const struct fitting_slots *slots, const struct evidence *rerun,
                        const struct rerun_conditions *ran)
{
    EACH (fitting, *slots)
        if (fitting->slot->witness.worker == rerun->witness.worker && has_software(fitting, ran))
            return true;
    return false;
}

struct revisit revisit_record(struct revisitor *revisitor, const struct plan *plan,
                              struct history *history, const struct rerun_conditions *conditions)
{
    const struct fitting_slots *slots = find_fitting(revisitor, &plan->need);
    const bool new_software = has_untried_software(slots, plan, history, conditions);

    EACH (rerun, history->reruns) {
        const struct rerun_conditions *ran = &conditions[rerun - history->reruns.items];
        const bool changed =
            !ran_plan(plan, rerun, ran) || (new_software && !could_recur(slots, rerun, ran));

        rerun->outdated |= !rerun->valid || (decided_nothing(rerun) && changed);
        rerun->retried = new_software;
        if (decided_nothing(rerun) || level_set_aside(history, rerun) == ASIDE_OTHER_SOFTWARE)
            rerun->campaign = revisitor->campaign;
    }

    const struct outlook outlook = {revisitor->campaign, revisitor->target, .has_slot = has_slot,
                                    .context = slots};
    return (struct revisit){next_step_of(history, &outlook).step, new_software};
}

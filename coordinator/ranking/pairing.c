#include "coordinator/ranking/pairing.h"

#include <assert.h>

void pairing_rank(const struct pairing *pairing, const struct digest *device,
                  struct ranking *ranking)
{
    ranking->device = *device;
    EACH (member, pairing->members) {
        struct entrant *entrant =
            ranking_add(ranking, member->record.text, member->claimed_ns, member->withdrawn);

        EACH (rerun, member->reruns)
            ranking_hear(ranking, entrant, rerun->round,
                         &member->history.reruns.items[rerun->place]);
    }
    ranking_decide(ranking);
}

/* NULL unless the device is in service. */
static const struct slot *slot_of(const struct fleet *fleet, const struct digest *device)
{
    EACH (worker, fleet->workers)
        EACH (slot, (*worker)->slots)
            if (digest_equal(&slot->device, device) && fleet_slot_is_in_service(*worker, slot))
                return slot;
    return NULL;
}

/* A device that is away is taken to be as it was. */
static bool fits(const struct pairing_member *member, const struct slot *slot)
{
    return !slot || need_fits(&member->need, &slot->info, NULL);
}

static size_t count_fitting(const struct pairing *pairing, const struct slot *slot)
{
    size_t count = 0;

    EACH (member, pairing->members)
        count += fits(member, slot);
    return count;
}

/* The one that the opening job went to, unless another can run more of the members. */
static struct digest choose_device(const struct pairing *pairing, const struct fleet *fleet,
                                   struct digest device)
{
    size_t most = count_fitting(pairing, slot_of(fleet, &device));

    EACH (worker, fleet->workers) {
        EACH (slot, (*worker)->slots) {
            if (most == pairing->members.count || !fleet_slot_is_in_service(*worker, slot))
                continue;

            const size_t count = count_fitting(pairing, slot);
            if (count > most) {
                most = count;
                device = slot->device;
            }
        }
    }
    return device;
}

/* Its rerun in the newest round, or NULL. */
static const struct evidence *newest_rerun(const struct pairing *pairing,
                                           const struct pairing_member *member)
{
    EACH (rerun, member->reruns)
        if (rerun->round == pairing->round)
            return &member->history.reruns.items[rerun->place];
    return NULL;
}

static bool is_worth_a_round(const struct pairing_member *member, const struct entrant *entrant)
{
    EACH (rerun, member->history.reruns)
        if (rerun->problem_doubted || level_weight(&member->history, rerun) == WEIGHT_VETO)
            return false;
    return !member->barred && !entrant->out &&
           (entrant->untimed < ROUNDS_MIN || entrant->untimed <= entrant->timed);
}

/* Lists those that have yet to be told apart from another, or found alike. */
static void add_unsettled(const struct pairing *pairing, struct ranking *ranking,
                          const struct slot *slot, bool all, struct next_round *next)
{
    const struct pairing_member *members = pairing->members.items;
    const struct entrant *entrants = ranking->entrants.items;
    const size_t count = pairing->members.count;
    AUTO_FREE bool *able = xcalloc(count, sizeof(bool));

    assert(members && entrants);
    for (size_t i = 0; i < count; i++)
        able[i] = is_worth_a_round(&members[i], &entrants[i]) && fits(&members[i], slot);
    for (size_t i = 0; i < count; i++) {
        bool wanted = false;

        for (size_t j = 0; j < count && able[i] && !wanted; j++)
            wanted = j != i && able[j] &&
                     (all || !ranking_is_settled(ranking, &entrants[i], &entrants[j]));
        if (wanted)
            *LIST_ADD(&next->members) = &members[i];
    }
}

/* Every second round mirrors the one before, so that a steady drift of the device cancels. The next
 * two start one member further on. */
static void rotate(struct next_round *next, size_t rounds_before)
{
    const size_t count = next->members.count;
    AUTO_FREE const struct pairing_member **plain =
        xmemdup(next->members.items, count * sizeof(*next->members.items));

    for (size_t i = 0; i < count; i++)
        next->members.items[rounds_before % 2 ? count - 1 - i : i] =
            plain[(i + rounds_before / 2) % count];
}

static void leave_out(struct next_round *next, const struct pairing_member *member)
{
    size_t kept = 0;

    EACH (entry, next->members)
        if (*entry != member)
            next->members.items[kept++] = *entry;
    next->members.count = kept;
}

/* The first that a slot can run together with a rival, or NULL. */
static const struct pairing_member *find_opener(const struct next_round *next,
                                                const struct fleet *fleet)
{
    const struct pairing_member *opener = NULL;

    EACH (worker, fleet->workers) {
        EACH (slot, (*worker)->slots) {
            const struct pairing_member *first = NULL;

            EACH (member, next->members) {
                if (!fleet_slot_is_in_service(*worker, slot) || !fits(*member, slot))
                    continue;
                if (first && (!opener || first < opener))
                    opener = first;
                first = first ?: *member;
            }
            if (opener == next->members.items[0])
                return opener;
        }
    }
    return opener;
}

/* The fleet may have no slot for the best claim. With none for any, the job waits for one. */
static void open_rounds(struct next_round *next, const struct pairing *pairing,
                        const struct fleet *fleet)
{
    const struct pairing_member *opener = find_opener(next, fleet);

    if (opener)
        next->members.items[0] = opener;
    else if (pairing->opening && pairing->dropped &&
             !fleet_has_slot(fleet, &next->members.items[0]->need, &(struct next){STEP_RERUN},
                             INT64_MAX))
        next->number = pairing->round;
    next->members.count = 1;
}

struct next_round pairing_next_round(const struct pairing *pairing, const struct fleet *fleet,
                                     struct ranking *ranking)
{
    struct next_round next = {pairing->device, pairing->round + 1, pairing->opening};
    const struct pairing_member *opener = NULL;

    EACH (member, pairing->members) {
        const struct evidence *rerun = next.opening ? newest_rerun(pairing, member) : NULL;

        if (!rerun)
            continue;
        next.opening = false;
        next.device = choose_device(pairing, fleet, rerun->witness.device);
        opener = digest_equal(&next.device, &rerun->witness.device) ? member : NULL;
    }
    pairing_rank(pairing, &next.device, ranking);

    const struct device_state *state = devices_find(fleet->devices, &next.device);
    const struct slot *slot = slot_of(fleet, &next.device);
    const bool doubted = state && state->doubted;

    add_unsettled(pairing, ranking, next.opening ? NULL : slot, doubted, &next);
    next.opening |= doubted || (pairing->dropped && !slot);
    if (next.members.count == 0 || next.number > ROUND_NUMBER_MAX) {
        next.members.count = 0;
    } else if (next.opening) {
        open_rounds(&next, pairing, fleet);
    } else if (opener) {
        next.number = pairing->round;
        leave_out(&next, opener);
    } else {
        rotate(&next, (size_t)ranking->rounds);
    }
    return next;
}

void pairing_free(struct pairing *pairing)
{
    EACH (member, pairing->members) {
        free(member->history.reruns.items);
        free(member->reruns.items);
    }
    free(pairing->members.items);
}

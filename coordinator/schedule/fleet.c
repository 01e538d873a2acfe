#include "coordinator/schedule/fleet.h"

#include <assert.h>

const char *const ending_names[] = {"",        "result",   "lost",       "overdue",  "fault",
                                    "refused", "released", "superseded", "cancelled"};

static void clear_invitations(struct fleet *fleet)
{
    struct fleet_invitation *invitation = fleet->invitations;

    HASH_CLEAR(hh, fleet->invitations);
    while (invitation) {
        struct fleet_invitation *next = invitation->hh.next;

        free(invitation->link_key);
        free(invitation);
        invitation = next;
    }
}

void fleet_clear(struct fleet *fleet)
{
    clear_invitations(fleet);
    HASH_CLEAR(hh, fleet->by_key);
    EACH (entry, fleet->workers) {
        struct fleet_worker *worker = *entry;

        fleet_leave(fleet, worker);
        while (worker->leases.count > 0)
            lease_remove(worker, &worker->leases.items[0]);
        free(worker->leases.items);
        free(worker->slots.items);
        strings_free(&worker->device_names);
        free(worker->last_session);
        free(worker->name);
        free(worker->link_key);
        free(worker);
    }
    free(fleet->workers.items);
    json_decref(fleet->slot_parts);
    devices_clear(&fleet->devices);
    free(fleet->doubts.items);
    *fleet = (struct fleet){0};
}

struct fleet_worker *fleet_find(const struct fleet *fleet, const char *link_key)
{
    struct fleet_worker *worker = NULL;

    HASH_FIND_STR(fleet->by_key, link_key, worker);
    return worker;
}

struct fleet_worker *fleet_enrol(struct fleet *fleet, int64_t id, const char *name,
                                 const char *link_key)
{
    struct fleet_worker *worker = fleet_find(fleet, link_key);

    if (worker)
        return worker;
    EACH (known, fleet->workers)
        if ((*known)->id == id)
            worker = *known;
    if (worker) {
        fleet_dismiss(fleet, worker, "the worker's keys were rotated");
        assert(fleet->by_key);
        HASH_DEL(fleet->by_key, worker);
        free(worker->link_key);
    } else {
        worker = xcalloc(1, sizeof(*worker));
        worker->id = id;
        worker->name = xstrdup(name);
        *LIST_ADD(&fleet->workers) = worker;
    }
    worker->link_key = xstrdup(link_key);
    HASH_ADD_KEYPTR(hh, fleet->by_key, worker->link_key, strlen(link_key), worker);
    return worker;
}

struct fleet_invitation *fleet_find_invitation(const struct fleet *fleet, const char *link_key)
{
    struct fleet_invitation *invitation = NULL;

    HASH_FIND_STR(fleet->invitations, link_key, invitation);
    return invitation;
}

void fleet_add_invitation(struct fleet *fleet, int64_t id, const char *link_key)
{
    if (fleet_find_invitation(fleet, link_key))
        return;

    struct fleet_invitation *invitation = xcalloc(1, sizeof(*invitation));
    *invitation = (struct fleet_invitation){id, xstrdup(link_key)};
    HASH_ADD_KEYPTR(hh, fleet->invitations, invitation->link_key, strlen(link_key), invitation);
}

/* A fleet has few kinds of slot, so equal parts of their documents are held once. */
static void share_parts(struct fleet *fleet, json_t *slot)
{
    const char *name;
    json_t *part;

    json_object_foreach (slot, name, part) {
        if (!json_is_object(part) && !json_is_array(part))
            continue;

        AUTO_FREE char *text = json_doc_canonical_text(part);
        const struct digest key = digest_of(text, strlen(text));
        json_t *known = json_object_get(fleet->slot_parts, key.text);
        if (json_equal(known, part))
            json_object_iter_set(slot, json_object_key_to_iter(name), known);
        else
            json_object_set(fleet->slot_parts, key.text, part);
    }
}

static void share_slots(struct fleet *fleet, json_t *slots)
{
    const char *key;
    json_t *part;
    void *next;

    if (!fleet->slot_parts)
        fleet->slot_parts = json_object();
    json_object_foreach_safe (fleet->slot_parts, next, key, part)
        if (part->refcount == 1)
            json_object_del(fleet->slot_parts, key);
    for (size_t i = 0; i < json_array_size(slots); i++)
        share_parts(fleet, json_array_get(slots, i));
}

static int decode_slots(const struct fleet *fleet, json_t *list, struct slot *slots,
                        struct error *err)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (slot_decode(json_array_get(list, i), &slots[i].info, err) < 0)
            return FAIL_WRAP(err, "slots[%zu]", i);
        if (slots[i].info.index != (int)i || !slots[i].info.id)
            return FAIL(err, "slots[%zu]: needs an id, and its place in the list as its index", i);
        slots[i].device = order_salted(&fleet->salt, slots[i].info.id);
    }
    return 0;
}

int fleet_join(struct fleet *fleet, struct fleet_worker *worker, const char *session,
               const char *host, json_t *slots, struct error *err)
{
    struct slot decoded[SLOTS_MAX] = {0};

    if (json_array_size(slots) > SLOTS_MAX)
        return FAIL(err, "slots: more than the limit of %d", SLOTS_MAX);
    share_slots(fleet, slots);
    if (decode_slots(fleet, slots, decoded, err) < 0)
        return -1;
    fleet_leave(fleet, worker);
    worker->session = xstrdup(session);
    worker->awaited = false;
    free(worker->last_session);
    worker->last_session = xstrdup(session);
    worker->host = order_salted(&fleet->salt, host);
    worker->slots_document = json_incref(slots);
    for (size_t i = 0; i < json_array_size(slots); i++) {
        decoded[i].state = devices_enrol(&fleet->devices, &decoded[i].device, decoded[i].info.name);
        fleet_set_ahead(&decoded[i], 1);
        *LIST_ADD(&worker->slots) = decoded[i];
    }
    return 0;
}

void fleet_leave(struct fleet *fleet, struct fleet_worker *worker)
{
    EACH (slot, worker->slots)
        free(slot->reason);
    free(worker->session);
    json_decref(worker->slots_document);
    worker->session = NULL;
    worker->slots_document = NULL;
    worker->slots.count = 0;
    fleet->leaving -= worker->leaves_ms != 0;
    worker->leaves_ms = 0;
    worker->stopping = false;
    fleet->presence_changed = true;
}

void fleet_dismiss(struct fleet *fleet, struct fleet_worker *worker, const char *why)
{
    worker->dismissal = why;
    fleet_leave(fleet, worker);
    EACH (lease, worker->leases)
        lease_mark(lease, ENDING_RELEASED, why);
}

void fleet_expire(struct fleet *fleet, int64_t now_ms)
{
    EACH (entry, fleet->workers) {
        struct fleet_worker *worker = *entry;

        if (worker->session && (!worker->admitted || now_ms - worker->heard_ms > fleet->lease_ms))
            fleet_leave(fleet, worker);
        EACH (lease, worker->leases) {
            if (!worker->admitted)
                lease_mark(lease, ENDING_RELEASED, "the worker is no longer admitted");
            else if (now_ms >= lease->expires_ms)
                lease_mark(lease, ENDING_LOST, "no heartbeat renewed the lease");
            else if (now_ms >= lease->deadline_ms)
                lease_mark(lease, ENDING_OVERDUE, "it passed its deadline");
        }
    }
}

static void put_off(int64_t *at_ms, int64_t until_ms)
{
    if (*at_ms < until_ms)
        *at_ms = until_ms;
}

void fleet_excuse_absence(struct fleet *fleet, int64_t now_ms)
{
    fleet->found_ms = now_ms + FLEET_FINDING_MS;
    EACH (worker, fleet->workers) {
        (*worker)->heard_ms = now_ms;
        EACH (lease, (*worker)->leases) {
            put_off(&lease->expires_ms, now_ms + fleet->lease_ms);
            put_off(&lease->expires_ms, now_ms + FLEET_FINDING_MS);
            put_off(&lease->deadline_ms, now_ms + FLEET_DELIVERY_MS);
            lease->unwatched = true;
        }
    }
}

void fleet_note_end(struct fleet *fleet, struct fleet_worker *worker, int64_t leaves_ms,
                    bool stopping)
{
    fleet->presence_changed |= stopping != worker->stopping;
    worker->stopping = stopping;
    /* A message that was slow to come makes the end seem later than it is. */
    if (leaves_ms == 0 || (worker->leaves_ms != 0 && worker->leaves_ms <= leaves_ms))
        return;
    fleet->leaving += worker->leaves_ms == 0;
    worker->leaves_ms = leaves_ms;
}

void fleet_pause_slot(struct fleet *fleet, struct slot *slot, bool paused, const char *reason)
{
    char *clean = paused && reason && *reason ? text_clean(reason, strlen(reason), "") : NULL;

    fleet->presence_changed |=
        paused != slot->paused || ((clean || slot->reason) && !text_equal(clean, slot->reason));
    free(slot->reason);
    slot->paused = paused;
    slot->reason = clean;
}

void fleet_set_ahead(struct slot *slot, int64_t asked)
{
    slot->ahead = slot->info.takes_ahead;
    if (slot->info.takes_ahead && asked > 1)
        slot->ahead = asked < SLOT_AHEAD_MAX ? (int)asked : SLOT_AHEAD_MAX;
}

struct witness fleet_witness(const struct fleet_worker *worker, const struct slot *slot)
{
    return (struct witness){worker->id, worker->host, slot->device, .boot = worker->boot,
                            .owner = worker->owner};
}

bool fleet_accepts_sandbox(const struct fleet_worker *worker, const struct slot_info *slot)
{
    return !slot->is_unsandboxed || worker->may_lack_sandbox;
}

bool fleet_slot_is_approved(const struct fleet_worker *worker, const struct slot *slot)
{
    return strings_has(&worker->device_names, slot->info.name) &&
           fleet_accepts_sandbox(worker, &slot->info);
}

bool fleet_slot_is_in_service(const struct fleet_worker *worker, const struct slot *slot)
{
    return worker->takes_jobs && !worker->doubted && !slot->paused && !slot->state->doubted &&
           fleet_slot_is_approved(worker, slot);
}

static bool serves(const struct fleet_worker *worker, const struct slot *slot,
                   const struct witness *unlike)
{
    if (!fleet_slot_is_in_service(worker, slot))
        return false;
    if (!unlike->worker)
        return true;

    const struct witness witness = fleet_witness(worker, slot);
    return witness_independent(&witness, unlike);
}

bool fleet_slot_suits(const struct fleet_worker *worker, const struct slot *slot,
                      const struct lane *lane)
{
    const struct lane_route *route = &lane->route;

    return (!*route->device.text || digest_equal(&slot->device, &route->device)) &&
           serves(worker, slot, &route->unlike) && need_fits(&lane->need, &slot->info, NULL) &&
           need_meets_environment(&lane->need, &slot->info, &route->environment);
}

bool fleet_suits(const struct fleet *fleet, const struct lane *lane)
{
    EACH (worker, fleet->workers)
        EACH (slot, (*worker)->slots)
            if (fleet_slot_suits(*worker, slot, lane))
                return true;
    return false;
}

bool fleet_slot_may_rerun(const struct fleet_worker *worker, const struct slot *slot,
                          const struct need *need, const struct next *next)
{
    return next_allows_slot(next, worker->id, &slot->device, need, &slot->info);
}

/* A worker that was here under the last leader, and has not been heard by this one. */
static bool may_return(const struct fleet_worker *worker, const struct need *need)
{
    if (!worker->awaited || !worker->takes_jobs || worker->doubted)
        return false;
    EACH (name, worker->device_names)
        if (text_list_has(need->devices, *name))
            return true;
    return false;
}

bool fleet_has_slot(const struct fleet *fleet, const struct need *need, const struct next *next,
                    int64_t now_ms)
{
    EACH (entry, fleet->workers) {
        const struct fleet_worker *worker = *entry;

        if (now_ms < fleet->found_ms && may_return(worker, need))
            return true;
        EACH (slot, worker->slots)
            if (serves(worker, slot, &next->unlike) &&
                fleet_slot_may_rerun(worker, slot, need, next) &&
                need_fits(need, &slot->info, NULL))
                return true;
    }
    return false;
}

void fleet_apply_doubts(struct fleet *fleet)
{
    for (struct device_state *device = fleet->devices; device; device = device->hh.next)
        device->doubted = false;
    EACH (worker, fleet->workers)
        (*worker)->doubted = false;
    EACH (doubt, fleet->doubts) {
        if (doubt->lifted || doubt->kind == DOUBT_PROBLEM)
            continue;

        struct device_state *device = devices_find(fleet->devices, &doubt->key);
        if (device)
            device->doubted = true;
        EACH (worker, fleet->workers)
            (*worker)->doubted |= (*worker)->id == doubt->worker;
    }
}

void fleet_mark_history(const struct fleet *fleet, struct history *history)
{
    EACH (rerun, history->reruns) {
        const struct device_state *device = devices_find(fleet->devices, &rerun->witness.device);

        rerun->unproven = !device || device->trust == TRUST_UNPROVEN;
        doubts_mark(&fleet->doubts, rerun);
    }
}

bool fleet_slot_is_leased(const struct fleet_worker *worker, const struct slot *slot)
{
    EACH (lease, worker->leases)
        if (lease->slot == slot->info.index)
            return true;
    return false;
}

bool fleet_has_endings(const struct fleet *fleet)
{
    EACH (worker, fleet->workers)
        EACH (lease, (*worker)->leases)
            if (lease->ending != ENDING_NONE)
                return true;
    return false;
}

struct lease *lease_find(const struct fleet_worker *worker, int64_t attempt)
{
    EACH (lease, worker->leases)
        if (lease->attempt == attempt)
            return lease;
    return NULL;
}

struct lease *lease_first(const struct fleet_worker *worker, int slot)
{
    struct lease *first = NULL;

    EACH (lease, worker->leases)
        if (lease->slot == slot && (!first || lease->attempt < first->attempt))
            first = lease;
    return first;
}

void lease_renew(struct lease *lease, int64_t until_ms)
{
    lease->expires_ms = until_ms;
    json_decref(lease->offer);
    lease->offer = NULL;
}

void lease_mark(struct lease *lease, enum ending ending, const char *detail)
{
    if (lease->ending != ENDING_NONE)
        return;
    lease->ending = ending;
    lease->detail = xstrdup(detail);
}

void lease_remove(struct fleet_worker *worker, struct lease *lease)
{
    json_decref(lease->offer);
    free(lease->detail);
    leased_job_destroy(lease->facts);
    *lease = worker->leases.items[--worker->leases.count];
}

#include "coordinator/campaign/waiting.h"

static const struct field slot_fields[] =
    TABLE_OF(FIELD(online_slot, worker), FIELD_AS("worker_id", online_slot, witness.worker),
             FIELD_AS("owner_id", online_slot, witness.owner),
             FIELD_AS("host_hash", online_slot, witness.host),
             FIELD_AS("boot_hash", online_slot, witness.boot),
             FIELD_AS("device_hash", online_slot, witness.device), FIELD(online_slot, device_names),
             FIELD(online_slot, doubted), FIELD(online_slot, unproven), FIELD(online_slot, online),
             FIELD(online_slot, lacks_sandbox), FIELD_AS("info", online_slot, info.document));

static int read_slots(struct store *store, struct arena *arena, bool also_recent,
                      struct online_slots *slots, struct error *err)
{
    size_t kept = 0;

    if (store_read(store, ALL_ROWS(arena, slot_fields, slots), err, SQL_SLOTS_ONLINE,
                   P_FLAG(also_recent)) < 0)
        return -1;
    /* A slot that cannot be decoded gets no work. */
    EACH (slot, *slots)
        if (slot_decode(slot->info.document, &slot->info, err) == 0)
            slots->items[kept++] = *slot;
    slots->count = kept;
    return 0;
}

int waiting_read_slots(struct store *store, struct arena *arena, struct online_slots *slots,
                       struct error *err)
{
    return read_slots(store, arena, false, slots, err);
}

int waiting_read_recent_slots(struct store *store, struct arena *arena, struct online_slots *slots,
                              struct error *err)
{
    return read_slots(store, arena, true, slots, err);
}

char *waiting_reason(const struct online_slots *slots, const struct need *need,
                     const struct lane_route *route)
{
    const struct witness *unlike = route && route->unlike.worker ? &route->unlike : NULL;
    AUTO(buffer_free) struct buffer nearest = {0};

    EACH (slot, *slots) {
        AUTO(buffer_free) struct buffer lack = {0};

        if (slot->info.kind != need->kind || !text_list_has(need->devices, slot->info.name))
            continue;
        if (!strings_has(&slot->device_names, slot->info.name))
            buffer_puts(&lack, "the worker is not approved for this device");
        else if (slot->lacks_sandbox)
            buffer_puts(&lack, "it has no sandbox");
        else if (unlike && witness_share_owner(&slot->witness, unlike))
            buffer_puts(&lack, "replication needs a worker of another owner");
        else if (unlike && !witness_independent(&slot->witness, unlike))
            buffer_puts(&lack, "replication needs another worker, host and device");
        else if (route && !need_meets_environment(need, &slot->info, &route->environment))
            buffer_puts(&lack, "`reprise sync` queued this for another environment");
        else if (need_fits(need, &slot->info, &lack) && !slot->doubted)
            return NULL;
        /* No slot is nearer than one that fits but for a doubt. */
        if (lack.size == 0) {
            buffer_free(&nearest);
            buffer_puts(&lack, "it is in doubt; see `reprise doubts`");
        }
        if (nearest.size == 0)
            buffer_printf(&nearest, "%s/%d does not fit: %s", slot->worker, slot->info.index,
                          lack.data);
    }
    return nearest.size ? buffer_release(&nearest)
                        : xstrdup("no worker with this device is online");
}

bool waiting_for_second_device(const struct online_slots *slots, const struct need *need)
{
    size_t fitting = 0;
    bool unproven = false;

    EACH (slot, *slots) {
        AUTO_FREE char *lack = waiting_reason(&(struct online_slots){slot, 1}, need, NULL);

        fitting += !lack;
        unproven |= !lack && slot->unproven;
    }
    return fitting == 1 && unproven;
}

#include "coordinator/store/turn/trust_read.h"

#include "coordinator/store/stored_pairing.h"
#include "coordinator/store/turn/history.h"

void trust_read_devices(const struct rows *rows, struct fleet *fleet)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        const struct digest hash = rows_digest(rows, row, "hash");
        struct device_state *device =
            devices_enrol(&fleet->devices, &hash, rows_text(rows, row, "name"));

        device->trust = (enum trust)text_index(trust_names, rows_text(rows, row, "trust"));
        device->first_attempt = rows_integer(rows, row, "first_attempt");
        device->measured = rows_flag(rows, row, "measured");
        fleet->last_device = rows_integer(rows, row, "id");
    }
}

void trust_read_doubts(const struct rows *rows, struct fleet *fleet)
{
    fleet->doubts.count = 0;
    for (size_t row = 0; row < rows_count(rows); row++)
        *LIST_ADD(&fleet->doubts) = (struct doubt){
            .kind = (enum doubt_kind)text_index(doubt_kind_names, rows_text(rows, row, "kind")),
            .cause = (enum doubt_cause)text_index(doubt_cause_names, rows_text(rows, row, "cause")),
            .key = rows_digest(rows, row, "key"),
            .worker = rows_integer(rows, row, "worker_id"),
            .package = rows_integer(rows, row, "package_id"),
            .lifted = rows_flag(rows, row, "lifted"),
            .lifted_after = rows_integer(rows, row, "after_rerun"),
        };
    fleet_apply_doubts(fleet);
}

static void read_records(const json_t *list, struct inquiry *inquiry)
{
    size_t index;
    json_t *entry;

    json_array_foreach (list, index, entry) {
        struct inquiry_record *record = LIST_ADD(&inquiry->records);

        record->claimed_ns = json_number_value(built_member(entry, "claimed_ns"));
        record->pending = json_is_true(built_member(entry, "pending"));
        history_decode(built_member(entry, "history"), &record->history);
    }
}

static void read_probes(const json_t *list, struct inquiry *inquiry)
{
    size_t index;
    json_t *entry;

    json_array_foreach (list, index, entry) {
        struct probe probe = {built_integer(entry, "job"),
                              digest_from_text(built_text(entry, "record")),
                              digest_from_text(built_text(entry, "device"))};
        struct error ignored;

        if (need_decode(json_object_get(entry, "need"), &probe.need, &ignored) == 0)
            *LIST_ADD(&inquiry->probes) = probe;
    }
}

static struct inquiry read_pairing(const struct rows *rows, size_t row, struct turn *turn)
{
    json_t *facts = rows_json(rows, row, "pairing");
    struct pairing *pairing = facts ? pairing_decode_take(facts, &turn->arena) : NULL;

    if (pairing)
        pairing->due = text_equal(rows_text(rows, row, "kind"), "round");
    return (struct inquiry){.of_pairing = true, .pairing = pairing};
}

void trust_read_inquiries(const struct rows *rows, struct turn *turn)
{
    for (size_t row = 0; row < rows_count(rows); row++) {
        const int kind = text_index(doubt_kind_names, rows_text(rows, row, "kind"));

        if (kind < 0) {
            *LIST_ADD(&turn->inquiries) = read_pairing(rows, row, turn);
            continue;
        }

        json_auto_t *records = rows_json(rows, row, "records");
        struct inquiry inquiry = {
            .kind = (enum doubt_kind)kind,
            .key = rows_digest(rows, row, "key"),
            .worker = rows_integer(rows, row, "worker_id"),
            .campaign = rows_integer(rows, row, "campaign_id"),
            .stranded = rows_flag(rows, row, "stranded"),
            .probing = rows_flag(rows, row, "probing"),
        };

        read_records(records, &inquiry);
        read_probes(arena_take_json(&turn->arena, rows_json(rows, row, "probes")), &inquiry);
        *LIST_ADD(&turn->inquiries) = inquiry;
    }
}

#include "coordinator/store/stored_pairing.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/store/turn/history.h"

static void destroy_pairing(void *pairing)
{
    pairing_free(pairing);
    free(pairing);
}

static void decode_member(const json_t *entry, struct pairing_member *member)
{
    struct error ignored;

    *member = (struct pairing_member){digest_from_text(built_text(entry, "record")),
                                      json_number_value(built_member(entry, "claimed_ns")),
                                      json_is_true(built_member(entry, "withdrawn")),
                                      json_is_true(built_member(entry, "barred"))};
    member->barred |= need_decode(json_object_get(entry, "need"), &member->need, &ignored) < 0;
    history_decode(built_member(entry, "history"), &member->history);
    EACH (rerun, member->history.reruns) {
        char attempt[24];

        TEXT_FORMAT(attempt, "%" PRId64, rerun->attempt);

        const int64_t round = json_doc_integer(built_member(entry, "rounds"), attempt, 0);
        if (round >= 1 && round <= ROUND_NUMBER_MAX)
            *LIST_ADD(&member->reruns) =
                (struct paired_rerun){(size_t)(rerun - member->history.reruns.items), (int)round};
    }
}

struct pairing *pairing_decode_take(json_t *facts, struct arena *arena)
{
    struct pairing *pairing = arena_take_with(arena, xcalloc(1, sizeof(*pairing)), destroy_pairing);
    size_t index;
    json_t *entry;

    arena_take_json(arena, facts);
    *pairing = (struct pairing){built_integer(facts, "id"),
                                built_text(facts, "campaign"),
                                digest_from_text(built_text(facts, "group")),
                                digest_from_text(built_text(facts, "device")),
                                (int)built_integer(facts, "round"),
                                json_is_true(built_member(facts, "opening")),
                                json_is_true(built_member(facts, "dropped"))};
    json_array_foreach (built_member(facts, "members"), index, entry)
        decode_member(entry, LIST_ADD(&pairing->members));
    return pairing;
}

struct pairings pairings_read(const struct rows *rows, struct arena *arena)
{
    const struct pairings pairings = {arena_calloc(arena, rows_count(rows), sizeof(struct pairing)),
                                      rows_count(rows)};

    for (size_t row = 0; row < pairings.count; row++)
        pairings.items[row] = *pairing_decode_take(rows_json(rows, row, "facts"), arena);
    return pairings;
}

static json_t *number_or_null(double value)
{
    return isnan(value) ? json_null() : json_real(value);
}

json_t *measured_place_encode(const struct measured_place *place)
{
    return json_pack("{so? so so so}", "measured_rank",
                     place->rank ? json_integer(place->rank) : NULL, "ratio",
                     number_or_null(place->ratio), "low", number_or_null(place->low), "high",
                     number_or_null(place->high));
}

json_t *ranking_encode(const struct ranking *ranking)
{
    json_t *records = json_array();

    EACH (entrant, ranking->entrants) {
        json_t *record =
            json_pack("{ss sf}", "run_digest", entrant->record, "claimed_ns", entrant->claimed_ns);

        json_object_update_new(record, measured_place_encode(&entrant->place));
        json_array_append_new(records, record);
    }
    return json_pack("{ss si ss? so}", "order", measured_order_names[ranking->order], "rounds",
                     ranking->rounds, "device", *ranking->device.text ? ranking->device.text : NULL,
                     "records", records);
}

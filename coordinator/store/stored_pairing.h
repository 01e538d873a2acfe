/* Pairings as the database has them, and their places as JSON. */
#pragma once

#include "coordinator/ranking/pairing.h"
#include "coordinator/store/batch.h"

struct pairings {
    struct pairing *items;
    size_t count;
};

/* From what pairing_facts() returns. The arena takes the facts, and owns the pairing. */
struct pairing *pairing_decode_take(json_t *facts, struct arena *arena);

/* From the column `facts` of each row. The arena owns the list. */
struct pairings pairings_read(const struct rows *rows, struct arena *arena);

/* {measured_rank, ratio, low, high}, with nulls for what is not known. */
json_t *measured_place_encode(const struct measured_place *place);

/* {order, rounds, device, records}. A record has its run_digest and claimed_ns, and its place. */
json_t *ranking_encode(const struct ranking *ranking);

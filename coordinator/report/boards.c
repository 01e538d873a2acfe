#include "coordinator/report/boards.h"

#include "coordinator/store/stored_pairing.h"

json_t *boards_read(struct store *store, const char *campaign, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_PAIRINGS_OF_CAMPAIGN, P_TEXT(campaign));

    if (store_run(store, batch, err) < 0)
        return NULL;

    const struct pairings pairings = pairings_read(rows, &arena);
    json_t *boards = json_array();
    EACH (pairing, pairings) {
        AUTO(ranking_free) struct ranking ranking = {0};

        pairing_rank(pairing, &pairing->device, &ranking);

        json_t *board = ranking_encode(&ranking);
        json_object_set_new(board, "group", json_string(pairing->group.text));
        json_array_append_new(boards, board);
    }
    return boards;
}

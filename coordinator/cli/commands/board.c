#include <math.h>
#include <string.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/board_view.h"
#include "coordinator/store/array.h"
#include "coordinator/store/stored_pairing.h"

static void boards_free(struct group_boards *boards)
{
    EACH (board, *boards)
        free(board->rows.items);
    free(boards->items);
}

/* The memo has each group's place, from 1. */
static struct group_board *board_of(struct group_boards *boards, struct memo *places,
                                    const char *group)
{
    size_t *number = memo_at_text(places, group, sizeof(*number));

    if (*number == 0) {
        *LIST_ADD(boards) = (struct group_board){group, .order = ORDER_UNKNOWN};
        *number = boards->count;
    }
    return &boards->items[*number - 1];
}

/* From the reruns as they stand now, which a coordinator may have yet to look at. */
static void add_order(struct group_board *board, const struct pairing *pairing)
{
    AUTO(ranking_free) struct ranking ranking = {0};

    pairing_rank(pairing, &pairing->device, &ranking);
    board->campaign = pairing->campaign;
    board->order = ranking.order;
    board->rounds = ranking.rounds;
    board->paired = ranking.entrants.count;
    EACH (entrant, ranking.entrants)
        EACH (row, board->rows)
            if (text_equal(row->record->digest, entrant->record))
                *row = (struct board_row){row->record, entrant->place, true};
}

static int compare_boards(const void *first, const void *second)
{
    const struct group_board *a = first;
    const struct group_board *b = second;
    const int by_name =
        strcmp(a->rows.items->record->operation ?: "", b->rows.items->record->operation ?: "");

    return by_name ?: strcmp(a->group, b->group);
}

static int read_boards(struct catalog *catalog, const struct records *records,
                       struct group_boards *boards, struct error *err)
{
    AUTO(memo_free) struct memo places = {0};
    AUTO(array_free) struct array groups = {0};
    AUTO_BATCH(batch);

    EACH (record, *records) {
        struct group_board *board = record->group ? board_of(boards, &places, record->group) : NULL;

        if (board)
            *LIST_ADD(&board->rows) = (struct board_row){record, {0, NAN, NAN, NAN}};
    }
    EACH (board, *boards)
        array_add_text(&groups, board->group);

    const struct rows *rows = batch_add(batch, SQL_PAIRINGS_OF_GROUPS, array_texts(&groups));
    if (store_run(catalog->store, batch, err) < 0)
        return -1;

    const struct pairings pairings = pairings_read(rows, &catalog->arena);
    EACH (pairing, pairings)
        add_order(board_of(boards, &places, pairing->group.text), pairing);
    if (boards->count > 1)
        qsort(boards->items, boards->count, sizeof(*boards->items), compare_boards);
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(records_free) struct records records = {0};
    AUTO(boards_free) struct group_boards boards = {0};

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_select(arguments, &catalog, &records, err) < 0 ||
        read_boards(&catalog, &records, &boards, err) < 0)
        return -1;
    if (argument_flag(arguments, "json"))
        return cli_print_take(board_view_json(&boards));
    board_view_print(&boards);
    return EXIT_DONE;
}

const struct command board_command = {
    .name = "board",
    .operands = "",
    .summary = "Show each group's claimed order against the measured one",
    .details =
        "`reprise enqueue NAME --paired` measures the order. A ratio is a record's time over\n"
        "that of the best claim. Records that cannot be told apart share a rank, as in =1.",
    .options = {cli_selector_options, cli_database_option, command_json_option},
    .run = run,
};

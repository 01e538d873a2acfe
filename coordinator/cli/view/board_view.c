#include "coordinator/cli/view/board_view.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "coordinator/cli/cli.h"
#include "coordinator/store/stored_pairing.h"

enum {
    UNPAIRED_SHOWN_MAX = 5, /* More groups without rounds are only counted. */
    BAR_COLUMNS = 21,
    BAR_TERMINAL_MIN = 100,
};

#define SCALE_MIN 1.01

static const char *const order_words[] = {
    [ORDER_HOLDS] = "the claimed order holds",
    [ORDER_TIED] = "no claim is overtaken, but some cannot be told apart",
    [ORDER_REVERSED] = "the claimed order is reversed",
    [ORDER_UNKNOWN] = "the order is not known",
};

/* The logarithms at the two ends of a group's bars. They show the ratios, and may cut intervals. */
struct bar_scale {
    double low, high;
};

static struct bar_scale scale_of(const struct group_board *board)
{
    struct bar_scale scale = {0, 0};

    EACH (row, board->rows) {
        scale.low = fmin(scale.low, log(row->place.ratio));
        scale.high = fmax(scale.high, log(row->place.ratio));
    }

    const double room = fmax((scale.high - scale.low) / 4, log(SCALE_MIN));
    return (struct bar_scale){scale.low - room, scale.high + room};
}

static long column_at(struct bar_scale scale, double ratio)
{
    const double share = (log(ratio) - scale.low) / (scale.high - scale.low);

    return lround(fmin(fmax(share, 0), 1) * (BAR_COLUMNS - 1));
}

static void add_bar(struct table *table, struct bar_scale scale, const struct measured_place *place)
{
    AUTO(buffer_free) struct buffer bar = {0};

    for (long column = 0; column < BAR_COLUMNS && !isnan(place->ratio); column++) {
        const bool covered =
            column >= column_at(scale, place->low) && column <= column_at(scale, place->high);

        buffer_puts(&bar, column == column_at(scale, place->ratio) ? "●"
                          : covered                                ? "━"
                          : column == column_at(scale, 1)          ? "|"
                                                                   : "·");
    }
    table_cell(table, "%s", buffer_text(&bar));
}

static void add_ranks(struct table *table, const struct group_board *board,
                      const struct board_row *row)
{
    bool shared = false;
    bool overtaken = false;

    EACH (other, board->rows) {
        shared |= other != row && other->place.rank == row->place.rank;
        overtaken |= other->place.rank && other->place.rank < row->place.rank &&
                     other->record->claimed_ns > row->record->claimed_ns;
    }
    if (row->record->claimed_rank)
        table_cell(table, "%" PRId64, row->record->claimed_rank);
    else
        table_cell(table, "-");
    if (row->place.rank)
        table_cell(table, "%s%" PRId64, shared ? "=" : "", row->place.rank);
    else
        table_cell(table, "-");
    if (overtaken)
        table_tone(table, TONE_BAD);
}

static void add_ratio(struct table *table, const struct board_row *row)
{
    const struct measured_place *place = &row->place;

    if (isnan(place->ratio)) {
        table_cell(table, "-");
        table_cell(table, "%s", row->paired ? "not measured" : "not paired");
        return;
    }
    table_cell(table, "%.3f", place->ratio);
    table_cell(table, "%.3f–%.3f", place->low, place->high);
}

static void print_heading(const struct group_board *board)
{
    const struct record *first = board->rows.items->record;
    size_t shown = 0;

    EACH (row, board->rows)
        shown += row->paired;
    command_say("", "Group %s: %s on %s", digest_short(board->group).text,
                first->operation ?: "an unknown operation", first->hardware ?: "unknown hardware");
    if (!board->campaign) {
        command_say("", "No campaign has paired it.");
        return;
    }
    command_say("", "After %d round%s of the campaign %s, %s.", board->rounds,
                text_plural(board->rounds), board->campaign, order_words[board->order]);
    if (shown < board->paired)
        command_say("", "That is of %zu paired records, and the selection has %zu of them.",
                    board->paired, shown);
}

static void print_board(const struct group_board *board)
{
    const size_t columns = terminal_of(STDOUT_FILENO).columns;
    const bool bars = columns == 0 || columns >= BAR_TERMINAL_MIN;
    const struct bar_scale scale = scale_of(board);
    struct table table;

    print_heading(board);
    table_start(&table,
                bars ? ">CLAIMED|>MEASURED|RECORD|~NAME|>CLAIM|>RATIO|INTERVAL|FASTER TO SLOWER"
                     : ">CLAIMED|>MEASURED|RECORD|~NAME|>CLAIM|>RATIO|INTERVAL");
    EACH (row, board->rows) {
        const struct record *record = row->record;

        add_ranks(&table, board, row);
        table_cell(&table, "%s", digest_short(record->digest).text);
        table_cell(&table, "%s%s", record->name, record->disputed ? " (disputed)" : "");
        table_cell(&table, "%s", cli_latency(record->claimed_ns ?: NAN).text);
        add_ratio(&table, row);
        if (bars)
            add_bar(&table, scale, &row->place);
    }
    table_finish(&table);
}

void board_view_print(const struct group_boards *boards)
{
    const char *gap = "";
    int64_t unpaired = 0;

    EACH (board, *boards)
        unpaired += !board->campaign;
    EACH (board, *boards) {
        if (!board->campaign && unpaired > UNPAIRED_SHOWN_MAX)
            continue;
        command_print("%s", gap);
        print_board(board);
        gap = "\n";
    }
    command_print("%s", unpaired > 0 ? gap : "");
    if (boards->count == 0)
        command_say("", "No selected record has a group.");
    if (unpaired > UNPAIRED_SHOWN_MAX)
        command_say("",
                    "%s groups have not been paired; --json or a narrower selection lists them.",
                    text_count(unpaired).text);
    if (unpaired > 0)
        command_say(
            "", "`reprise enqueue NAME --paired --top 3` measures the order of the best claims.");
}

json_t *board_view_json(const struct group_boards *boards)
{
    json_t *list = json_array();

    EACH (board, *boards) {
        const struct record *first = board->rows.items->record;
        json_t *records = json_array();

        EACH (row, board->rows) {
            const struct record *record = row->record;
            /* clang-format off */
            json_t *entry = json_pack("{ss ss so? so? sb sb}",
                "run_digest", record->digest,
                "name", record->name,
                "claimed_ns", record->claimed_ns > 0 ? json_real(record->claimed_ns) : NULL,
                "claimed_rank", record->claimed_rank ? json_integer(record->claimed_rank) : NULL,
                "disputed", record->disputed,
                "paired", row->paired);
            /* clang-format on */

            json_object_update_new(entry, measured_place_encode(&row->place));
            json_array_append_new(records, entry);
        }
        json_array_append_new(list, json_pack("{ss ss ss? ss? ss? si so}", "group", board->group,
                                              "order", measured_order_names[board->order],
                                              "operation", first->operation, "hardware",
                                              first->hardware, "campaign", board->campaign,
                                              "rounds", board->rounds, "records", records));
    }
    return list;
}

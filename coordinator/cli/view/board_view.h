/* What `reprise board` has found, and how it is printed. */
#pragma once

#include "coordinator/catalog/catalog.h"
#include "coordinator/ranking/ranking.h"

struct board_row {
    const struct record *record;
    struct measured_place place;
    bool paired;
};

struct group_board {
    const char *group;
    const char *campaign; /* NULL if none has paired the group. */
    enum measured_order order;
    int rounds;
    size_t paired;               /* Also those that are not selected. */
    LIST(struct board_row) rows; /* By claimed rank. */
};

struct group_boards {
    struct group_board *items;
    size_t count;
};

void board_view_print(const struct group_boards *boards);
json_t *board_view_json(const struct group_boards *boards);

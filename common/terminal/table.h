/* Columns of text. Empty when zeroed.
 *
 * In a pipe every row is one whole line. To fit a terminal, text is broken between words, and the
 * columns marked for it are shortened or left out. If that is not enough, each row becomes a list
 * of titles and values. A word of an unmarked column, or a right-aligned value, is never cut. */
#pragma once

#include "common/terminal/terminal.h"

enum {
    TABLE_COLUMNS_MAX = 16
};

struct table {
    struct strings cells;
    LIST(enum tone) tones;
    size_t columns;
    char marks[TABLE_COLUMNS_MAX];
};

/* Titles are separated by '|'. One that starts with '>' aligns its column to the right, and one
 * that starts with '~' is the least important. */
void table_start(struct table *table, const char *titles);

/* Fills the next cell, row by row. Control characters are masked. */
void table_cell(struct table *table, const char *format, ...) PRINTF(2, 3);
void table_tone(struct table *table, enum tone tone); /* Of the cell just filled. */

/* These append the table, or print it to standard output, unless it has no rows; and free it. */
void table_render(struct table *table, const struct terminal *terminal, struct buffer *out);
void table_finish(struct table *table);

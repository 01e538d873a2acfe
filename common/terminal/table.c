#include "common/terminal/table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    GAP_COLUMNS = 2,
    SHORT_COLUMNS = 24,   /* Below this, breaking other text does less harm than shortening. */
    TEXT_COLUMNS_MIN = 12 /* Less than this, shortened or broken, is not worth reading. */
};

struct table_layout {
    size_t widths[TABLE_COLUMNS_MAX]; /* 0 for a column that is left out. */
    size_t least[TABLE_COLUMNS_MAX];
    size_t total;
};

static void add_cell(struct table *table, const char *text, size_t size, enum tone tone)
{
    strings_add_take(&table->cells, text_clean(text, size, ""));
    *LIST_ADD(&table->tones) = tone;
}

void table_start(struct table *table, const char *titles)
{
    *table = (struct table){0};
    for (; *titles; titles += *titles == '|') {
        assert(table->columns < TABLE_COLUMNS_MAX);
        if (strchr(">~", *titles))
            table->marks[table->columns] = *titles++;

        const size_t length = strcspn(titles, "|");
        add_cell(table, titles, length, TONE_HEADING);
        table->columns++;
        titles += length;
    }
}

void table_cell(struct table *table, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    add_cell(table, text, (size_t)length, TONE_PLAIN);
}

void table_tone(struct table *table, enum tone tone)
{
    table->tones.items[table->tones.count - 1] = tone;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* A title is broken between words, whatever its column's mark. */
static char mark_of(const struct table *table, size_t cell)
{
    return (char)(cell < table->columns ? '\0' : table->marks[cell % table->columns]);
}

static size_t least_width(const struct table *table, size_t cell, size_t whole)
{
    AUTO(strings_free) struct strings words = {0};
    size_t least = cell < table->columns ? 0 : whole < TEXT_COLUMNS_MIN ? whole : TEXT_COLUMNS_MIN;

    if (mark_of(table, cell))
        return mark_of(table, cell) == '>' ? whole : least;
    terminal_break(table->cells.items[cell], 1, &words);
    EACH (word, words)
        least = larger(least, terminal_width(*word));
    return least;
}

static struct table_layout measure(const struct table *table)
{
    struct table_layout layout = {.total = GAP_COLUMNS * (table->columns - 1)};

    for (size_t cell = 0; cell < table->cells.count; cell++) {
        const size_t column = cell % table->columns;
        const size_t width = terminal_width(table->cells.items[cell]);

        layout.widths[column] = larger(layout.widths[column], width);
        layout.least[column] = larger(layout.least[column], least_width(table, cell, width));
    }
    for (size_t column = 0; column < table->columns; column++)
        layout.total += layout.widths[column];
    return layout;
}

/* Takes from the widest of the columns with this mark, until the table fits or none can give. */
static void narrow(const struct table *table, char mark, size_t floor, size_t room,
                   struct table_layout *layout)
{
    for (; layout->total > room; layout->total--) {
        size_t *widest = NULL;

        for (size_t column = 0; column < table->columns; column++)
            if (table->marks[column] == mark &&
                layout->widths[column] > larger(layout->least[column], floor) &&
                (!widest || layout->widths[column] > *widest))
                widest = &layout->widths[column];
        if (!widest)
            return;
        --*widest;
    }
}

static struct table_layout fit(const struct table *table, size_t room)
{
    const struct table_layout whole = measure(table);
    struct table_layout layout = whole;

    narrow(table, '~', SHORT_COLUMNS, room, &layout);
    narrow(table, '\0', 0, room, &layout);
    narrow(table, '>', 0, room, &layout);
    narrow(table, '~', 0, room, &layout);
    if (layout.total <= room)
        return layout;
    layout = whole;
    for (size_t column = 0; column < table->columns; column++) {
        if (table->marks[column] == '~') {
            layout.total -= layout.widths[column] + GAP_COLUMNS;
            layout.widths[column] = 0;
        }
    }
    narrow(table, '\0', 0, room, &layout);
    narrow(table, '>', 0, room, &layout);
    return layout;
}

static void fit_cell(const struct table *table, size_t cell, size_t width, struct strings *lines)
{
    struct buffer shortened = {0};

    if (mark_of(table, cell) != '~') {
        terminal_break(table->cells.items[cell], mark_of(table, cell) ? 0 : width, lines);
        return;
    }
    terminal_shorten(table->cells.items[cell], width, &shortened);
    strings_add_take(lines, buffer_release(&shortened));
}

static void render_row(const struct table *table, size_t first, const struct table_layout *layout,
                       const struct terminal *terminal, struct buffer *out)
{
    struct strings lines[TABLE_COLUMNS_MAX] = {{0}};
    size_t height = 0;

    for (size_t column = 0; column < table->columns; column++) {
        if (layout->widths[column] > 0)
            fit_cell(table, first + column, layout->widths[column], &lines[column]);
        height = larger(height, lines[column].count);
    }
    for (size_t line = 0; line < height; line++) {
        size_t owed = 0; /* Spaces, of which a line ends with none. */

        for (size_t column = 0; column < table->columns; column++) {
            if (layout->widths[column] == 0)
                continue;

            const char *text = line < lines[column].count ? lines[column].items[line] : "";
            const size_t padding = layout->widths[column] - terminal_width(text);
            const bool right = table->marks[column] == '>';

            owed += right ? padding : 0;
            if (*text) {
                buffer_printf(out, "%*s", (int)owed, "");
                terminal_paint(terminal, table->tones.items[first + column], text, out);
                owed = 0;
            }
            owed += GAP_COLUMNS + (right ? 0 : padding);
        }
        buffer_puts(out, "\n");
    }
    for (size_t column = 0; column < table->columns; column++)
        strings_free(&lines[column]);
}

static void render_as_lists(const struct table *table, const struct terminal *terminal,
                            struct buffer *out)
{
    size_t indent = 0;

    assert(table->columns > 0);
    for (size_t column = 0; column < table->columns; column++)
        indent = larger(indent, terminal_width(table->cells.items[column]) + GAP_COLUMNS);
    for (size_t cell = table->columns; cell < table->cells.count; cell++) {
        const size_t column = cell % table->columns;
        AUTO(strings_free) struct strings lines = {0};

        fit_cell(table, cell, larger(terminal->columns, indent + 1) - indent, &lines);
        buffer_puts(out, column == 0 && cell > table->columns ? "\n" : "");
        for (size_t line = 0; line < lines.count; line++) {
            const char *title = line ? "" : table->cells.items[column];

            terminal_paint(terminal, TONE_HEADING, title, out);
            buffer_printf(out, "%*s", (int)(indent - terminal_width(title)), "");
            terminal_paint(terminal, table->tones.items[cell], lines.items[line], out);
            buffer_puts(out, "\n");
        }
    }
}

void table_render(struct table *table, const struct terminal *terminal, struct buffer *out)
{
    const size_t room = terminal->columns ? terminal->columns : SIZE_MAX;
    const size_t rows = table->cells.count / table->columns;
    const struct table_layout layout = fit(table, room);

    if (layout.total > room)
        render_as_lists(table, terminal, out);
    for (size_t row = 0; layout.total <= room && rows > 1 && row < rows; row++)
        render_row(table, row * table->columns, &layout, terminal, out);
    strings_free(&table->cells);
    free(table->tones.items);
    *table = (struct table){0};
}

void table_finish(struct table *table)
{
    AUTO(buffer_free) struct buffer text = {0};
    const struct terminal terminal = terminal_of(STDOUT_FILENO);

    table_render(table, &terminal, &text);
    fputs(buffer_text(&text), stdout);
}

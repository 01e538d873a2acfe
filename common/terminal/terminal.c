#include "common/terminal/terminal.h"

#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

enum {
    COLUMNS_ASSUMED = 80,
    ROWS_ASSUMED = 24,
    FIRST_COMBINING_POINT = 0x300
};

struct terminal terminal_of(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    const bool redraws = !text_equal(getenv("TERM"), "dumb");
    struct winsize window = {0};

    if (ioctl(fd, TIOCGWINSZ, &window) < 0)
        return (struct terminal){0};
    return (struct terminal){window.ws_col ? window.ws_col : COLUMNS_ASSUMED,
                             window.ws_row ? window.ws_row : ROWS_ASSUMED, redraws,
                             redraws && !(no_colour && *no_colour)};
}

static size_t point_width(uint32_t point)
{
    if (point < FIRST_COMBINING_POINT)
        return 1;

    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!unicode)
        return 1;

    locale_t before = uselocale(unicode);
    const int width = wcwidth((wchar_t)point);
    uselocale(before);
    freelocale(unicode);
    return width < 0 ? 1 : (size_t)width;
}

/* Moves past one character, and returns its width. */
static size_t step(const char **text)
{
    const size_t length = text_sequence_length(*text, strnlen(*text, 4));
    const size_t width = length ? point_width(text_code_point(*text, length)) : 1;

    *text += length ? length : 1;
    return width;
}

size_t terminal_width(const char *text)
{
    size_t width = 0;

    while (*text)
        width += step(&text);
    return width;
}

/* Where the longest start of the text that fits ends. */
static const char *fitting_end(const char *text, size_t columns)
{
    size_t used = 0;

    for (const char *next = text; *next && (used += step(&next)) <= columns;)
        text = next;
    return text;
}

void terminal_shorten(const char *text, size_t columns, struct buffer *out)
{
    size_t left = terminal_width(text);

    if (left <= columns || columns == 0) {
        buffer_puts(out, columns ? text : "");
        return;
    }
    /* Names often differ only at their ends. */
    buffer_append(out, text, (size_t)(fitting_end(text, columns / 2) - text));
    while (left > (columns - 1) / 2)
        left -= step(&text);
    buffer_printf(out, "…%s", text);
}

void terminal_break(const char *text, size_t columns, struct strings *lines)
{
    do {
        const char *end = columns ? fitting_end(text, columns) : strchr(text, '\0');
        const char *gap = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : end;

        end = gap ? gap : strchrnul(end, ' ');
        strings_add_take(lines, xmemdup(text, (size_t)(end - text)));
        text = end + strspn(end, " ");
    } while (*text);
}

void terminal_paragraph(const struct terminal *terminal, const char *lead, const char *text,
                        struct buffer *out)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");
    AUTO(strings_free) struct strings lines = {0};
    const size_t indent = terminal_width(lead);

    terminal_break(clean, terminal->columns > indent ? terminal->columns - indent : 0, &lines);
    for (size_t i = 0; i < lines.count; i++)
        buffer_printf(out, "%*s%s\n", i ? (int)indent : 0, i ? "" : lead, lines.items[i]);
}

void terminal_paint(const struct terminal *terminal, enum tone tone, const char *text,
                    struct buffer *out)
{
    static const int codes[] = {
        [TONE_HEADING] = 1, [TONE_GOOD] = 32, [TONE_WARNING] = 33, [TONE_BAD] = 31};

    if (terminal->colours && tone != TONE_PLAIN && *text)
        buffer_printf(out, "\033[%dm%s\033[0m", codes[tone], text);
    else
        buffer_puts(out, text);
}

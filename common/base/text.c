#include "common/base/text.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/buffer.h"

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);

    while (length > 0 && is_continuation(from[length]))
        length--;
    memmove(to, from, length);
    to[length] = '\0';
}

void text_format(char *to, size_t size, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const int length = vsnprintf(to, size, format, arguments);
    va_end(arguments);
    assert(length >= 0 && (size_t)length < size);
}

bool text_equal(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text);

    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

bool text_made_of(const char *text, const char *characters)
{
    return *text && text[strspn(text, characters)] == '\0';
}

int text_index(const char *const *list, const char *text)
{
    for (int i = 0; list[i]; i++)
        if (text_equal(list[i], text))
            return i;
    return -1;
}

bool text_to_integer(const char *text, int64_t *value)
{
    if (!text_made_of(text + (*text == '-'), "0123456789"))
        return false;
    errno = 0;
    *value = strtoll(text, NULL, 10);
    return errno == 0;
}

bool text_to_span_ms(const char *text, int64_t *span_ms)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ms", 1}, {"min", 6e4}, {"s", 1e3}, {"m", 6e4}, {"h", 3.6e6}, {"d", 8.64e7}};
    double total_ms = 0;

    do {
        char *end;
        const double amount = strtod(text, &end);
        size_t unit = 0;

        if (!isdigit((unsigned char)*text) || end != text + strspn(text, "0123456789."))
            return false;
        while (unit < COUNT_OF(units) && !text_starts_with(end, units[unit].name))
            unit++;
        if (unit == COUNT_OF(units))
            return false;
        total_ms += amount * units[unit].ms;
        text = end + strlen(units[unit].name);
    } while (*text);
    if (total_ms < 1 || total_ms > 1e15)
        return false;
    *span_ms = llround(total_ms);
    return true;
}

uint32_t text_code_point(const char *data, size_t length)
{
    uint32_t point = (unsigned char)data[0] & (0x7FU >> length);

    for (size_t i = 1; i < length; i++)
        point = point << 6 | ((unsigned char)data[i] & 0x3FU);
    return point;
}

size_t text_sequence_length(const char *data, size_t size)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char first = (unsigned char)data[0];
    const size_t length = first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;

    if (first < 0xC0 || first > 0xF4 || length > size)
        return 0;
    for (size_t i = 1; i < length; i++)
        if (!is_continuation(data[i]))
            return 0;

    const uint32_t point = text_code_point(data, length);
    if (point < least[length] || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF))
        return 0;
    return length;
}

bool text_is_control(uint32_t point)
{
    return point < 0x20 || (point >= 0x7F && point < 0xA0) || point == 0x61C || point == 0x200E ||
           point == 0x200F || (point >= 0x2028 && point <= 0x202E) ||
           (point >= 0x2066 && point <= 0x2069);
}

char *text_clean(const char *data, size_t size, const char *keep)
{
    char *clean = xmemdup(data, size);

    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)clean[i];

        if (byte >= ' ' && byte < 0x7F)
            continue;

        const size_t length = text_sequence_length(clean + i, size - i);
        if (length > 0 && !text_is_control(text_code_point(clean + i, length)))
            i += length - 1;
        else if (byte == 0 || byte >= 0x7F || (byte < 0x20 && !strchr(keep, byte)))
            clean[i] = '?';
    }
    return clean;
}

size_t text_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += !is_continuation(*text);
    return count;
}

const char *text_next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

size_t text_line_number(const char *text, const char *at)
{
    size_t number = 1;

    for (; text < at; text++)
        number += *text == '\n';
    return number;
}

struct label text_latency(double ns)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    struct label label;
    size_t unit = 0;

    for (; ns >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        ns /= 1000;
    if (ns < 1e9)
        TEXT_FORMAT(label.text, "%.*f %s", ns < 9.995 ? 2 : ns < 99.95 ? 1 : 0, ns, units[unit]);
    else
        TEXT_FORMAT(label.text, "%.3g s", ns);
    return label;
}

struct label text_span(int64_t span_ms)
{
    const int64_t seconds = span_ms / 1000;
    struct label label;

    if (seconds < 60)
        TEXT_FORMAT(label.text, "%.1f s", (double)span_ms / 1000);
    else if (seconds < 3600)
        TEXT_FORMAT(label.text, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
    else
        TEXT_FORMAT(label.text, "%" PRId64 " h %" PRId64 " min", seconds / 3600, seconds / 60 % 60);
    return label;
}

struct label text_count(int64_t count)
{
    struct label label = {0};
    char digits[24];
    size_t length = 0;

    TEXT_FORMAT(digits, "%" PRId64, count);
    for (size_t i = 0, left = strlen(digits); left > 0; i++, left--) {
        if (i > 0 && left % 3 == 0 && digits[i - 1] != '-')
            label.text[length++] = ',';
        label.text[length++] = digits[i];
    }
    return label;
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

void strings_add_take(struct strings *list, char *text)
{
    list->items = xrealloc(list->items, (list->count + 2) * sizeof(char *));
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
    strings_add_take(list, xstrdup(text));
}

void strings_extend(struct strings *list, const struct strings *more)
{
    EACH (item, *more)
        strings_add(list, *item);
}

bool strings_has(const struct strings *list, const char *text)
{
    return list->count > 0 && text_index((const char *const *)list->items, text) >= 0;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *strings_join(const struct strings *list, const char *separator)
{
    struct buffer text = {0};

    EACH (item, *list)
        buffer_join(&text, separator, *item);
    return buffer_release(&text);
}

void strings_sort(struct strings *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(char *), compare_strings);
}

void strings_free(struct strings *list)
{
    EACH (item, *list)
        free(*item);
    free(list->items);
    *list = (struct strings){0};
}

#include "common/textfile/spaces.h"

#include <string.h>

#include "common/base/text.h"

static const struct odd_space {
    const char *bytes;
    const char *plain;
} odd_spaces[] = {
    {"\u00A0", " "}, {"\u2007", " "}, {"\u202F", " "}, {"\u200B", ""}, {"\uFEFF", ""},
};

static const struct odd_space *odd_space_at(const char *text)
{
    for (size_t i = 0; (*text & 0x80) && i < COUNT_OF(odd_spaces); i++)
        if (text_starts_with(text, odd_spaces[i].bytes))
            return &odd_spaces[i];
    return NULL;
}

/* The size of the odd space that starts here, or 0. */
static size_t odd_size(const char *text)
{
    const struct odd_space *odd = odd_space_at(text);

    return odd ? strlen(odd->bytes) : 0;
}

const char *spaces_find_odd(const char *text)
{
    for (; *text; text++)
        if (odd_space_at(text))
            return text;
    return NULL;
}

bool spaces_has_odd(const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++)
        if (odd_space_at(text + at))
            return true;
    return false;
}

const char *spaces_skip(const char *text)
{
    for (size_t size; (size = *text == ' ' || *text == '\t' ? 1 : odd_size(text)) > 0;)
        text += size;
    return text;
}

char *spaces_trim(const char *text, size_t size)
{
    AUTO_FREE char *copy = xmemdup(text, size);
    const char *start = spaces_skip(copy);
    const char *end = start;

    for (const char *c = start; *c; c = spaces_skip(end))
        end = c + 1;
    return xmemdup(start, (size_t)(end - start));
}

/* Appends one byte, or a plain space for an odd one. Returns what follows it. */
static const char *put(const char *c, bool mend, struct buffer *out)
{
    const struct odd_space *odd = mend ? odd_space_at(c) : NULL;

    buffer_append(out, odd ? odd->plain : c, odd ? strlen(odd->plain) : 1);
    return c + (odd ? strlen(odd->bytes) : 1);
}

void spaces_mend_all(const char *text, size_t size, struct buffer *out)
{
    buffer_puts(out, "");
    for (const char *c = text; c < text + size;)
        c = put(c, true, out);
}

void spaces_mend_json(const char *text, size_t size, struct buffer *out)
{
    bool quoted = false;
    bool escaped = false;

    buffer_puts(out, "");
    for (const char *c = text; c < text + size; c = put(c, !quoted, out)) {
        quoted ^= *c == '"' && !escaped;
        escaped = quoted && *c == '\\' && !escaped;
    }
}

void spaces_mend_yaml(const char *text, struct buffer *out)
{
    bool layout = true;
    bool past_key = false;

    buffer_puts(out, "");
    for (const char *c = text; *c; c = put(c, layout, out)) {
        if (*c == '\n' || (*c == ':' && !past_key)) {
            layout = true;
            past_key = *c == ':';
        } else if (*c != ' ' && (*c != '-' || past_key) && !odd_space_at(c)) {
            layout = false;
        }
    }
}

int spaces_check_values(const char *mended, size_t first_line, struct error *err)
{
    const char *odd = spaces_find_odd(mended);

    if (!odd)
        return 0;
    return FAIL(err,
                "line %zu: the text is laid out with non-breaking spaces, so the one in this value "
                "may come from pasting too; type a plain space, or \\u00a0 in double quotes",
                first_line - 1 + text_line_number(mended, odd));
}

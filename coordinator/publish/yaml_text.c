#include "coordinator/publish/yaml_text.h"

#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The text is valid UTF-8, as all of jansson's is. */
static void write_quoted(const char *text, struct buffer *out)
{
    buffer_puts(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        const int more = *c >= 0xF0 ? 3 : *c >= 0xE0 ? 2 : *c >= 0xC0;
        unsigned point = more ? *c & (0x3FU >> more) : *c;

        for (int i = 1; i <= more; i++)
            point = point << 6 | (c[i] & 0x3FU);
        if (point > 0xFFFF)
            buffer_printf(out, "\\U%08x", point);
        else if (point < ' ' || point > '~')
            buffer_printf(out, "\\u%04x", point);
        else if (point == '"' || point == '\\')
            buffer_printf(out, "\\%c", *c);
        else
            buffer_append(out, c, 1);
        c += 1 + more;
    }
    buffer_puts(out, "\"");
}

static void write_key(const char *key, struct buffer *out)
{
    static const char *const special[] = {"null", "true", "false", "yes", "no",
                                          "on",   "off",  "y",     "n"};
    bool plain = text_made_of(key, LETTERS "0123456789_") && strchr(LETTERS, *key);

    for (size_t i = 0; i < COUNT_OF(special); i++)
        plain = plain && strcasecmp(key, special[i]) != 0;
    if (plain)
        buffer_puts(out, key);
    else
        write_quoted(key, out);
    buffer_puts(out, ":");
}

static void write_block(const json_t *value, int depth, bool in_line, struct buffer *out);

/* Follows a key's colon or a list's dash. */
static void write_member(const json_t *value, int depth, bool after_dash, struct buffer *out)
{
    if (json_object_size(value) + json_array_size(value) > 0) {
        buffer_puts(out, after_dash ? " " : "\n");
        write_block(value, depth + 1, after_dash, out);
        return;
    }
    buffer_puts(out, " ");
    if (json_is_string(value))
        write_quoted(json_string_value(value), out);
    else
        json_doc_canonical(value, out);
    buffer_puts(out, "\n");
}

static void write_block(const json_t *value, int depth, bool in_line, struct buffer *out)
{
    const char *key;
    size_t index;
    json_t *member;

    json_object_foreach ((json_t *)value, key, member) {
        buffer_printf(out, "%*s", in_line ? 0 : 2 * depth, "");
        write_key(key, out);
        write_member(member, depth, false, out);
        in_line = false;
    }
    json_array_foreach (value, index, member) {
        buffer_printf(out, "%*s-", in_line && index == 0 ? 0 : 2 * depth, "");
        write_member(member, depth, true, out);
    }
}

void yaml_text_append(const json_t *value, int depth, struct buffer *out)
{
    write_block(value, depth, false, out);
}

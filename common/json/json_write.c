/* Writes JSON with the numbers and strings of RFC 8785. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "common/json/json_doc.h"

/* The value digits × 10^exponent. */
struct decimal {
    uint64_t digits;
    int exponent;
};

static double decimal_value(struct decimal decimal)
{
    char text[48];

    TEXT_FORMAT(text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
    return strtod(text, NULL);
}

static struct decimal decimal_round(double number, int precision)
{
    struct decimal decimal = {0};
    char text[48];
    const char *c = text;

    TEXT_FORMAT(text, "%.*e", precision - 1, number);
    for (; *c != 'e'; c++)
        if (*c != '.')
            decimal.digits = decimal.digits * 10 + (uint64_t)(*c - '0');
    decimal.exponent = (int)strtol(c + 1, NULL, 10) - (precision - 1);
    return decimal;
}

static struct decimal decimal_shortest(double number)
{
    struct decimal decimal;

    /* Any shorter decimal that reads back is, with zeros added, also the nearest of DBL_DIG digits.
     * Only a subnormal number has too few bits for that. */
    for (int precision = number < DBL_MIN ? 1 : DBL_DIG;; precision++) {
        decimal = decimal_round(number, precision);
        /* Above a power of two the doubles lie twice as far apart as below it, so the nearest
         * decimal can miss where its upper neighbour reads back well. */
        if (decimal_value(decimal) < number)
            decimal.digits++;
        if (decimal_value(decimal) == number)
            break;
    }
    for (; decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    return decimal;
}

/* ECMAScript's Number::toString. */
static void write_number(double number, struct buffer *out)
{
    static const char zeros[] = "000000000000000000000";
    char digits[24];

    if (fabs(number) <= JSON_DOC_INTEGER_MAX && number == trunc(number)) {
        TEXT_FORMAT(digits, "%" PRId64, (int64_t)number);
        buffer_puts(out, digits);
        return;
    }
    const struct decimal decimal = decimal_shortest(fabs(number));
    TEXT_FORMAT(digits, "%" PRIu64, decimal.digits);
    const int length = (int)strlen(digits);
    const int point = length + decimal.exponent;

    buffer_puts(out, number < 0 ? "-" : "");
    if (point > 21 || point <= -6)
        buffer_printf(out, "%c%s%se%+d", digits[0], length > 1 ? "." : "", digits + 1, point - 1);
    else if (point >= length)
        buffer_printf(out, "%s%.*s", digits, point - length, zeros);
    else if (point > 0)
        buffer_printf(out, "%.*s.%s", point, digits, digits + point);
    else
        buffer_printf(out, "0.%.*s%s", -point, zeros, digits);
}

static void write_string(const char *text, struct buffer *out)
{
    static const char escaped[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";

    buffer_puts(out, "\"");
    while (*text) {
        size_t plain = 0;

        while ((unsigned char)text[plain] >= 0x20 && text[plain] != '"' && text[plain] != '\\')
            plain++;
        buffer_append(out, text, plain);
        text += plain;
        if (!*text)
            break;
        const char *known = strchr(escaped, *text);
        if (known)
            buffer_printf(out, "\\%c", letters[known - escaped]);
        else
            buffer_printf(out, "\\u%04x", (unsigned)*text);
        text++;
    }
    buffer_puts(out, "\"");
}

/* UTF-16 order is that of UTF-8 bytes, except that U+E000 to U+FFFF, whose first bytes are EE and
 * EF, sort after the characters that need surrogates. */
static int byte_rank(unsigned char byte)
{
    return byte == 0xEE || byte == 0xEF ? byte + 0x100 : byte;
}

int json_doc_compare_utf16(const void *a, const void *b)
{
    const unsigned char *left = *(const unsigned char *const *)a;
    const unsigned char *right = *(const unsigned char *const *)b;

    for (; *left && *left == *right; left++)
        right++;
    return byte_rank(*left) - byte_rank(*right);
}

/* An indent below 0 asks for the canonical form. */
static void write_value(const json_t *value, int indent, struct buffer *out);

static void write_break(int indent, struct buffer *out)
{
    if (indent >= 0)
        buffer_printf(out, "\n%*s", 2 * indent, "");
}

static void write_object(const json_t *object, int indent, struct buffer *out)
{
    AUTO_FREE const char **keys = xcalloc(json_object_size(object), sizeof(char *));
    const int inner = indent < 0 ? indent : indent + 1;
    size_t count = 0;
    const char *key;
    json_t *child;

    json_object_foreach ((json_t *)object, key, child)
        keys[count++] = key;
    if (indent < 0)
        qsort(keys, count, sizeof(char *), json_doc_compare_utf16);
    buffer_puts(out, "{");
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, i > 0 ? "," : "");
        write_break(inner, out);
        write_string(keys[i], out);
        buffer_puts(out, indent < 0 ? ":" : ": ");
        write_value(json_object_get(object, keys[i]), inner, out);
    }
    write_break(count > 0 ? indent : -1, out);
    buffer_puts(out, "}");
}

static void write_array(const json_t *array, int indent, struct buffer *out)
{
    const json_t *first = json_array_get(array, 0);
    const bool one_line = indent < 0 || !first || json_is_number(first);
    const int inner = one_line ? -1 : indent + 1;

    buffer_puts(out, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            buffer_puts(out, one_line && indent >= 0 ? ", " : ",");
        write_break(inner, out);
        write_value(json_array_get(array, i), inner, out);
    }
    write_break(one_line ? -1 : indent, out);
    buffer_puts(out, "]");
}

static void write_value(const json_t *value, int indent, struct buffer *out)
{
    if (json_is_object(value))
        write_object(value, indent, out);
    else if (json_is_array(value))
        write_array(value, indent, out);
    else if (json_is_string(value))
        write_string(json_string_value(value), out);
    else if (json_is_number(value))
        write_number(json_number_value(value), out);
    else
        buffer_puts(out, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
}

void json_doc_canonical(const json_t *value, struct buffer *out)
{
    write_value(value, -1, out);
}

char *json_doc_canonical_text(const json_t *value)
{
    struct buffer text = {0};

    json_doc_canonical(value, &text);
    return buffer_release(&text);
}

struct digest json_doc_digest(const json_t *value)
{
    AUTO(buffer_free) struct buffer text = {0};

    json_doc_canonical(value, &text);
    return digest_of(text.data, text.size);
}

void json_doc_pretty(const json_t *value, struct buffer *out)
{
    write_value(value, 0, out);
    buffer_puts(out, "\n");
}

#include "common/package/expression.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define SPACES " \t\r\n\f"

/* It bounds the recursion too. */
enum {
    EXPRESSION_BYTES_MAX = 200
};

struct parser {
    const char *at;
    const json_t *axes;
    struct error *err;
    bool failed;
};

static bool accept(struct parser *parser, const char *symbol)
{
    parser->at += strspn(parser->at, SPACES);
    while (*parser->at == '#') {
        parser->at += strcspn(parser->at, "\n");
        parser->at += strspn(parser->at, SPACES);
    }
    if (parser->failed || !text_starts_with(parser->at, symbol))
        return false;
    parser->at += strlen(symbol);
    return true;
}

static double unexpected(struct parser *parser)
{
    if (!parser->failed)
        error_set(parser->err, ERROR_FAILED, "unexpected %s", *parser->at ? parser->at : "end");
    parser->failed = true;
    return NAN;
}

static double parse_sum(struct parser *parser);

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

/* 12, 1_000, 0x10, 0o17, 0b11, 0.5, .5, 5. or 1e-3. */
static double parse_number(struct parser *parser)
{
    static const char prefixes[] = "xob";
    static const int bases[] = {16, 8, 2};
    const char *at = parser->at;
    const char *prefix =
        at[0] == '0' && at[1] ? strchr(prefixes, tolower((unsigned char)at[1])) : NULL;
    char digits[EXPRESSION_BYTES_MAX + 1] = "";
    char *end;

    at += prefix ? 2 : 0;
    for (size_t length = 0; is_word_character(*at) || *at == '.' ||
                            (!prefix && (*at == '+' || *at == '-') && strchr("eE", at[-1]));
         at++)
        if (*at != '_')
            digits[length++] = *at;

    const double number =
        prefix ? (double)strtoull(digits, &end, bases[prefix - prefixes]) : strtod(digits, &end);
    if (*end || end == digits)
        return unexpected(parser);
    parser->at = at;
    return number;
}

static double parse_atom(struct parser *parser)
{
    size_t length = 0;

    if (accept(parser, "(")) {
        const double inner = parse_sum(parser);

        return accept(parser, ")") ? inner : unexpected(parser);
    }
    if (!parser->failed && (isdigit((unsigned char)*parser->at) || *parser->at == '.'))
        return parse_number(parser);
    while (is_word_character(parser->at[length]))
        length++;
    if (length == 0 || parser->failed)
        return unexpected(parser);

    AUTO_FREE char *word = xmemdup(parser->at, length);
    const json_t *axis = json_object_get(parser->axes, word);
    parser->at += length;
    if (!axis && (text_equal(word, "True") || text_equal(word, "False")))
        return text_equal(word, "True");
    if (!axis) {
        error_set(parser->err, ERROR_NOT_FOUND, "there is no axis %s", word);
        parser->failed = true;
    }
    return json_number_value(axis);
}

static double parse_factor(struct parser *parser)
{
    if (accept(parser, "-"))
        return -parse_factor(parser);
    if (accept(parser, "+"))
        return parse_factor(parser);

    const double base = parse_atom(parser);
    return accept(parser, "**") ? pow(base, parse_factor(parser)) : base;
}

/* It has the divisor's sign, and is exact: 1 // 0.1 is 9, although 1 / 0.1 rounds to 10. */
static double modulo(double value, double divisor)
{
    const double rest = fmod(value, divisor);

    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static double parse_product(struct parser *parser)
{
    for (double value = parse_factor(parser);;) {
        if (accept(parser, "*")) {
            value *= parse_factor(parser);
        } else if (accept(parser, "//")) {
            const double divisor = parse_factor(parser);

            value = round((value - modulo(value, divisor)) / divisor);
        } else if (accept(parser, "/")) {
            value /= parse_factor(parser);
        } else if (accept(parser, "%")) {
            value = modulo(value, parse_factor(parser));
        } else {
            return value;
        }
    }
}

static double parse_sum(struct parser *parser)
{
    for (double value = parse_product(parser);;) {
        if (accept(parser, "+"))
            value += parse_product(parser);
        else if (accept(parser, "-"))
            value -= parse_product(parser);
        else
            return value;
    }
}

int expression_evaluate(const char *text, const json_t *axes, int64_t *value, struct error *err)
{
    struct parser parser = {.at = text, .axes = axes, .err = err};

    if (strlen(text) > EXPRESSION_BYTES_MAX)
        return FAIL(err, "an expression is longer than the limit of %d bytes",
                    EXPRESSION_BYTES_MAX);
    const double result = parse_sum(&parser);
    if (*parser.at)
        unexpected(&parser);
    if (parser.failed)
        return FAIL_WRAP(err, "\"%s\"", text);
    if (!(fabs(result) <= JSON_DOC_INTEGER_MAX) || result != trunc(result))
        return FAIL(err, "\"%s\" gives %g, which is not a usable integer", text, result);
    *value = (int64_t)result;
    return 0;
}

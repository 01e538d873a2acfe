#include "common/package/expression.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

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
    parser->at += strspn(parser->at, " ");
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

static double parse_atom(struct parser *parser)
{
    size_t length = 0;
    int64_t number;

    if (accept(parser, "(")) {
        const double inner = parse_sum(parser);

        return accept(parser, ")") ? inner : unexpected(parser);
    }
    while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
        length++;
    if (length == 0 || parser->failed)
        return unexpected(parser);

    AUTO_FREE char *word = xmemdup(parser->at, length);
    const json_t *axis = json_object_get(parser->axes, word);
    parser->at += length;
    if (text_to_integer(word, &number))
        return (double)number;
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

static double parse_product(struct parser *parser)
{
    for (double value = parse_factor(parser);;) {
        if (accept(parser, "*")) {
            value *= parse_factor(parser);
        } else if (accept(parser, "//")) {
            value = floor(value / parse_factor(parser));
        } else if (accept(parser, "/")) {
            value /= parse_factor(parser);
        } else if (accept(parser, "%")) {
            const double divisor = parse_factor(parser);

            value -= divisor * floor(value / divisor);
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

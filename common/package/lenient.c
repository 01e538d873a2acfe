#include "common/package/lenient.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const non_finite_words[] = {"NaN", "Infinity", "-Infinity", NULL};

/* Of a string, a word or a number, or else of one character. */
static size_t token_length(const char *data, size_t size)
{
    size_t length = 0;

    if (*data == '"') {
        for (length = 1; length < size && data[length] != '"'; length++)
            length += data[length] == '\\';
        return length < size ? length + 1 : size;
    }
    while (length < size &&
           (isalnum((unsigned char)data[length]) || (data[length] && strchr("+-.", data[length]))))
        length++;
    return length > 0 ? length : 1;
}

static bool is_non_finite_word(const char *token, size_t length)
{
    for (const char *const *word = non_finite_words; *word; word++)
        if (strlen(*word) == length && memcmp(token, *word, length) == 0)
            return true;
    return false;
}

static json_t *parse_quoted(const char *data, size_t size, bool numbers, size_t first_line,
                            struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    for (size_t at = 0, length; at < size; at += length) {
        const char *token = data + at;

        length = token_length(token, size - at);
        const bool quoted = is_non_finite_word(token, length) ||
                            (numbers && (*token == '-' || isdigit((unsigned char)*token)));
        buffer_puts(&text, quoted ? "\"" : "");
        buffer_append(&text, token, length);
        buffer_puts(&text, quoted ? "\"" : "");
    }
    return json_doc_parse(buffer_text(&text), text.size, first_line, err);
}

json_t *lenient_parse(const char *data, size_t size, size_t first_line, struct error *err)
{
    json_t *plain = json_doc_parse(data, size, first_line, err);

    return plain ? plain : parse_quoted(data, size, false, first_line, err);
}

json_t *lenient_parse_literals(const char *data, size_t size)
{
    struct error ignored;

    return parse_quoted(data, size, true, 1, &ignored);
}

static bool read_number(const json_t *value, double *number)
{
    const char *text = json_string_value(value);
    char *end;

    if (!text) {
        *number = json_is_true(value) ? 1 : json_number_value(value);
        return json_is_number(value) || json_is_boolean(value);
    }
    *number = strtod(text, &end);
    return end > text && !end[strspn(end, " ")] && !strpbrk(text, "xX(");
}

static bool read_flag(const json_t *value, bool *flag)
{
    static const char *const words[] = {"0",  "1",   "f",   "t",  "n",     "y",
                                        "no", "yes", "off", "on", "false", "true"};

    for (size_t i = 0; json_is_string(value) && i < COUNT_OF(words); i++) {
        *flag = i % 2;
        if (strcasecmp(json_string_value(value), words[i]) == 0)
            return true;
    }
    *flag = json_number_value(value) == 1;
    return json_is_number(value) && (*flag || json_number_value(value) == 0);
}

static void to_number(json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double number;

    if (!json_is_number(value) && read_number(value, &number) && isfinite(number))
        json_object_set_new(object, key, json_real(number));
}

static void to_flag(json_t *object, const char *key)
{
    bool flag;

    if (read_flag(json_object_get(object, key), &flag))
        json_object_set_new(object, key, json_boolean(flag));
}

static void default_type(json_t *object, const char *type)
{
    if (json_is_object(object) && !json_object_get(object, "type"))
        json_object_set_new(object, "type", json_string(type));
}

void lenient_definition(json_t *definition)
{
    const char *name;
    json_t *axis;

    json_object_foreach (json_doc_at(definition, "axes"), name, axis) {
        default_type(axis, json_doc_at(axis, "value")        ? "const"
                           : json_doc_at(axis, "expression") ? "expr"
                                                             : "var");
        to_number(axis, "value");
    }
}

void lenient_case(json_t *line)
{
    static const char *const numbers[] = {"max_atol", "max_rtol", "required_matched_ratio",
                                          "max_error_cap"};
    json_t *tolerance = json_doc_at(line, "tolerance");
    const char *name;
    json_t *value;
    double cap;

    json_object_foreach (json_doc_at(line, "axes"), name, value)
        to_number(json_doc_at(line, "axes"), name);
    json_object_foreach (json_doc_at(line, "inputs"), name, value)
        default_type(value, json_doc_at(value, "path") && json_doc_at(value, "tensor_key")
                                ? "safetensors"
                            : json_doc_at(value, "value") ? "scalar"
                                                          : "random");
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        to_number(tolerance, numbers[i]);
    if (read_number(json_doc_at(tolerance, "max_error_cap"), &cap) && !isfinite(cap))
        json_object_del(tolerance, "max_error_cap");
    to_flag(tolerance, "allow_negative_inf");
}

void lenient_spec(json_t *spec)
{
    to_flag(spec, "destination_passing_style");
    if (json_is_array(json_doc_at(spec, "languages")) &&
        json_array_size(json_doc_at(spec, "languages")) == 0 && !json_doc_at(spec, "language"))
        json_array_append_new(json_doc_at(spec, "languages"), json_string("pytorch"));
}

/* Text is an integer if it can be, else a float, and else a flag. */
char *lenient_scalar(const json_t *value, const json_t *literal)
{
    const char *text = json_string_value(value);
    int64_t integer;
    double number;
    bool flag;

    if (json_is_number(value))
        return xstrdup(json_string_value(literal));
    if (json_is_boolean(value))
        return json_doc_canonical_text(value);
    if (text && text_to_integer(text, &integer))
        return xasprintf("%" PRId64, integer);
    if (!read_number(value, &number))
        return read_flag(value, &flag) ? xstrdup(flag ? "true" : "false") : NULL;
    if (!isfinite(number))
        return xstrdup(non_finite_words[isnan(number) ? 0 : number > 0 ? 1 : 2]);
    return number == trunc(number) && text && !strpbrk(text, "eE") ? xasprintf("%.0f", number)
                                                                   : xasprintf("%.17e", number);
}

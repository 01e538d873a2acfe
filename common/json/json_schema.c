#include "common/json/json_schema.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "common/textfile/suggest.h"

static bool matches_digits(const char *text, const char *pattern)
{
    for (; *pattern; text++, pattern++)
        if (*pattern == '9' ? !isdigit((unsigned char)*text) : *text != *pattern)
            return false;
    return true;
}

static int two_digits(const char *text)
{
    return (text[0] - '0') * 10 + text[1] - '0';
}

static bool is_instant(const char *text)
{
    static const int month_days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

    if (!matches_digits(text, "9999-99-99T99:99"))
        return false;
    const int year = two_digits(text) * 100 + two_digits(text + 2);
    const int month = two_digits(text + 5);
    const int day = two_digits(text + 8);
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

    if (year < 1 || month < 1 || month > 12 || day < 1 ||
        day > month_days[month - 1] + (month == 2 && leap) || two_digits(text + 11) > 23 ||
        two_digits(text + 14) > 59)
        return false;
    text += 16;
    if (matches_digits(text, ":99") && two_digits(text + 1) <= 59) {
        text += 3;
        if (matches_digits(text, ".9"))
            text += 1 + strspn(text + 1, "0123456789");
    }
    return text_equal(text, "Z");
}

static bool is_line(const char *text)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");

    return text_equal(clean, text);
}

const struct json_schema schema_any = {SCHEMA_ANY};
const struct json_schema schema_text = {SCHEMA_TEXT};
const struct json_schema schema_flag = {SCHEMA_FLAG};
const struct json_schema schema_number = {SCHEMA_NUMBER, -DBL_MAX, DBL_MAX};
const struct json_schema schema_not_negative = {SCHEMA_NUMBER, 0, DBL_MAX};
const struct json_schema schema_positive = {SCHEMA_NUMBER, 0, DBL_MAX, .above_min = true};
const struct json_schema schema_integer = {SCHEMA_INTEGER, -JSON_DOC_INTEGER_MAX,
                                           JSON_DOC_INTEGER_MAX};
const struct json_schema schema_natural = {SCHEMA_INTEGER, 0, JSON_DOC_INTEGER_MAX};
const struct json_schema schema_counting = {SCHEMA_INTEGER, 1, JSON_DOC_INTEGER_MAX};
const struct json_schema schema_digest = {SCHEMA_TEXT, .accepts = digest_is_valid,
                                          .expected = "sha256: and 64 lowercase hex digits"};
const struct json_schema schema_instant = {SCHEMA_TEXT, .accepts = is_instant,
                                           .expected = "a UTC time such as 2026-08-01T12:00:00Z"};
const struct json_schema schema_line = {SCHEMA_TEXT, 1, 200, .accepts = is_line,
                                        .expected = "text without control characters"};

/* On failure, path is left at the bad value. */
struct walk {
    struct buffer path;
    struct error *err;
};

static int check(struct walk *walk, json_t *value, const struct json_schema *schema,
                 json_t **replacement);

static int mismatch(struct walk *walk, const json_t *value, const char *expected)
{
    AUTO_FREE char *found = json_doc_canonical_text(value);
    char excerpt[81];

    TEXT_COPY(excerpt, json_is_object(value)  ? "an object"
                       : json_is_array(value) ? "a list"
                                              : found);
    return FAIL(walk->err, "expected %s, found %s", expected, excerpt);
}

static int check_length(struct walk *walk, size_t length, const struct json_schema *schema,
                        const char *unit)
{
    if ((double)length < schema->min)
        return FAIL(walk->err, "has %zu %s, and needs at least %.0f", length, unit, schema->min);
    if (schema->max > 0 && (double)length > schema->max)
        return FAIL(walk->err, "has %zu %s, over the limit of %.0f", length, unit, schema->max);
    return 0;
}

static int check_text(struct walk *walk, const json_t *value, const struct json_schema *schema)
{
    const char *text = json_string_value(value);

    if (!text)
        return mismatch(walk, value, "text");
    if (schema->choices && text_index(schema->choices, text) < 0) {
        AUTO(buffer_free) struct buffer choices = {0};

        for (size_t i = 0; schema->choices[i]; i++)
            buffer_join(&choices, schema->choices[i + 1] ? ", " : " or ", schema->choices[i]);
        return mismatch(walk, value, choices.data);
    }
    if (schema->accepts && !schema->accepts(text))
        return mismatch(walk, value, schema->expected);
    if (schema->max == 0 && schema->min <= (*text != '\0'))
        return 0;
    return check_length(walk, text_characters(text), schema, "characters");
}

static int check_number(struct walk *walk, const json_t *value, const struct json_schema *schema,
                        json_t **replacement)
{
    const bool integer = schema->type == SCHEMA_INTEGER;
    const double number = json_number_value(value);
    char expected[64];

    if (!json_is_number(value) || (integer && number != trunc(number)))
        return mismatch(walk, value, integer ? "an integer" : "a number");
    if (number > schema->max) {
        TEXT_FORMAT(expected, "at most %.16g", schema->max);
        return mismatch(walk, value, expected);
    }
    if (number < schema->min || (schema->above_min && number == schema->min)) {
        TEXT_FORMAT(expected, "%s %.16g", schema->above_min ? "more than" : "at least",
                    schema->min);
        return mismatch(walk, value, expected);
    }
    if (integer && !json_is_integer(value))
        *replacement = json_integer((json_int_t)number);
    return 0;
}

static int check_member(struct walk *walk, json_t *object, const char *key,
                        const struct json_schema *key_schema, const struct json_schema *schema)
{
    const size_t mark = walk->path.size;
    json_auto_t *name = key_schema ? json_string(key) : NULL;
    json_t *replacement = NULL;

    buffer_join(&walk->path, ".", key);
    if (name && check_text(walk, name, key_schema) < 0)
        return FAIL_WRAP(walk->err, "bad key");
    if (check(walk, json_object_get(object, key), schema, &replacement) < 0)
        return -1;
    if (replacement)
        json_object_set_new(object, key, replacement);
    buffer_truncate(&walk->path, mark);
    return 0;
}

/* Only a field that the object lacks can be the one that was meant. */
static int refuse_field(struct walk *walk, const json_t *object, const char *key,
                        const struct json_schema *schema)
{
    AUTO(strings_free) struct strings absent = {0};

    for (const struct json_schema_field *field = schema->fields; field->name; field++)
        if (!json_object_get(object, field->name))
            strings_add(&absent, field->name);
    buffer_join(&walk->path, ".", key);
    return FAIL(walk->err, "unknown field%s", suggest(key, &absent).text);
}

static int check_object(struct walk *walk, json_t *object, const struct json_schema *schema)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        const struct json_schema_field *field = schema->fields;

        while (field->name && strcmp(field->name, key) != 0)
            field++;
        if (schema->open && (!field->name || (json_is_null(value) && !field->required)))
            continue;
        if (!field->name)
            return refuse_field(walk, object, key, schema);
        if (check_member(walk, object, key, NULL, field->schema) < 0)
            return -1;
    }
    for (const struct json_schema_field *field = schema->fields; field->name; field++) {
        if (field->required && !json_object_get(object, field->name)) {
            buffer_join(&walk->path, ".", field->name);
            return FAIL(walk->err, "this field is required, and missing");
        }
    }
    return 0;
}

static int check_map(struct walk *walk, json_t *map, const struct json_schema *schema)
{
    const char *key;
    json_t *value;

    json_object_foreach (map, key, value)
        if (check_member(walk, map, key, schema->key, schema->item) < 0)
            return -1;
    return check_length(walk, json_object_size(map), schema, "entries");
}

static int check_list(struct walk *walk, json_t *list, const struct json_schema *schema)
{
    if (check_length(walk, json_array_size(list), schema, "items") < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const size_t mark = walk->path.size;
        json_t *replacement = NULL;

        if (check(walk, json_array_get(list, i), schema->item, &replacement) < 0) {
            /* Long lists of samples are common, so the index is only written when needed. */
            AUTO_FREE char *below = xstrdup(buffer_text(&walk->path) + mark);

            buffer_truncate(&walk->path, mark);
            buffer_printf(&walk->path, "[%zu]%s%s", i, mark == 0 && isalpha(*below) ? "." : "",
                          below);
            return -1;
        }
        if (replacement)
            json_array_set_new(list, i, replacement);
    }
    return 0;
}

static int check_type(struct walk *walk, json_t *value, const struct json_schema *schema,
                      json_t **replacement)
{
    switch (schema->type) {
    case SCHEMA_ANY:
        return 0;
    case SCHEMA_TEXT:
        return check_text(walk, value, schema);
    case SCHEMA_INTEGER:
    case SCHEMA_NUMBER:
        return check_number(walk, value, schema, replacement);
    case SCHEMA_FLAG:
        return json_is_boolean(value) ? 0 : mismatch(walk, value, "true or false");
    case SCHEMA_OBJECT:
    case SCHEMA_MAP:
        if (!json_is_object(value))
            return mismatch(walk, value, "an object");
        return schema->fields ? check_object(walk, value, schema) : check_map(walk, value, schema);
    case SCHEMA_LIST:
        break;
    }
    return json_is_array(value) ? check_list(walk, value, schema) : mismatch(walk, value, "a list");
}

static int check(struct walk *walk, json_t *value, const struct json_schema *schema,
                 json_t **replacement)
{
    if (check_type(walk, value, schema, replacement) < 0)
        return -1;
    return schema->refine ? schema->refine(value, replacement, walk->err) : 0;
}

int json_schema_check(json_t *value, const struct json_schema *schema, const char *root,
                      struct error *err)
{
    struct walk walk = {.err = err};
    json_auto_t *replacement = NULL;

    buffer_puts(&walk.path, root);
    const int result = check(&walk, value, schema, &replacement);
    if (result < 0 && walk.path.size > 0)
        error_wrap(err, "%.300s", walk.path.data);
    buffer_free(&walk.path);
    return result;
}

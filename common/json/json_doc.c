#include "common/json/json_doc.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/file.h"
#include "common/json/json_fast.h"
#include "common/textfile/encoding.h"
#include "common/textfile/spaces.h"

bool json_doc_within_depth(const json_t *value, int levels)
{
    const char *key;
    size_t index;
    json_t *child;

    if (levels <= 0)
        return !json_is_object(value) && !json_is_array(value);
    json_object_foreach ((json_t *)value, key, child)
        if (!json_doc_within_depth(child, levels - 1))
            return false;
    json_array_foreach (value, index, child)
        if (!json_doc_within_depth(child, levels - 1))
            return false;
    return true;
}

/* For the usual slips of a file edited by hand, the parser's own words name no cause. */
static const char *name_slip(const char *data, size_t size, const json_error_t *problem)
{
    const enum json_error_code code = json_error_code(problem);
    size_t before = problem->position > 0 ? (size_t)problem->position - 1 : 0;

    if (!*problem->text)
        return "there is too little memory to read it";
    if (code == json_error_null_character || code == json_error_null_byte_in_key)
        return "no text may hold \\u0000";
    if (strstr(problem->text, "near '/'") || strstr(problem->text, "near '#'"))
        return "JSON has no comments; remove this one";
    if (strstr(problem->text, "near '`'") || strstr(problem->text, "near '~'"))
        return "if this is a Markdown fence, save only what is inside it";
    if (before >= size || !(strstr(problem->text, "near '}'") || strstr(problem->text, "near ']'")))
        return problem->text;
    while (before > 0 && isspace((unsigned char)data[before - 1]))
        before--;
    return before > 0 && data[before - 1] == ',' ? "remove the comma before this closing bracket"
                                                 : problem->text;
}

struct json_extent {
    size_t values;
    size_t cost;
};

/* It counts without building anything, and leaves all faults to the parser. */
static struct json_extent measure(const char *data, size_t size, bool numbers)
{
    struct json_extent extent = {0};
    char last = ',';

    for (size_t at = 0; at < size; at++) {
        const char c = data[at];
        const size_t start = at;

        if (c == ' ' || c == '\n' || c == '\t' || c == '\r')
            continue;
        if (c == ':' && last == '"' && extent.values > 0) {
            extent.values--; /* That was a key. */
            extent.cost += JSON_DOC_KEY_COST - JSON_DOC_SCALAR_COST;
        } else if (c == '"' || c == '{' || c == '[' ||
                   ((last == ',' || last == ':' || last == '[') && c != ']' &&
                    (numbers || (c != '-' && !isdigit((unsigned char)c))))) {
            extent.values++;
            extent.cost += c == '{' || c == '[' ? JSON_DOC_HOLDER_COST : JSON_DOC_SCALAR_COST;
        } else if (isalnum((unsigned char)c)) {
            extent.cost += JSON_DOC_BYTE_COST;
        }
        while (c == '"' && ++at < size && data[at] != '"')
            at += data[at] == '\\';
        extent.cost += JSON_DOC_BYTE_COST * (at - start);
        last = c;
    }
    return extent;
}

static int check_value_count(const char *data, size_t size, size_t most, bool numbers,
                             size_t first_line, struct error *err)
{
    if (size <= most || measure(data, size, numbers).values <= most)
        return 0;
    return FAIL(err, "line %zu: more than the limit of %s values in one document", first_line,
                text_count((int64_t)most).text);
}

static json_t *parse(const char *data, size_t size, size_t first_line, struct error *err)
{
    json_t *plain = size > 0 ? json_fast_document(&(struct json_fast){data, data + size}) : NULL;

    if (plain)
        return plain;

    json_error_t problem;
    data = data ? data : "";
    json_t *value =
        json_loadb(data, size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);

    if (value && json_doc_within_depth(value, JSON_DOC_DEPTH_MAX))
        return value;
    if (value || json_error_code(&problem) == json_error_stack_overflow) {
        json_decref(value);
        error_set(err, ERROR_FAILED, "line %zu: nested deeper than the limit of %d levels",
                  first_line, JSON_DOC_DEPTH_MAX);
        return NULL;
    }
    error_set(err, ERROR_FAILED, "line %zu: invalid JSON%s: %s",
              first_line + (size_t)(problem.line > 0 ? problem.line - 1 : 0),
              json_error_code(&problem) == json_error_premature_end_of_input ? ", cut off" : "",
              name_slip(data, size, &problem));
    return NULL;
}

json_t *json_doc_parse(const char *data, size_t size, size_t first_line, struct error *err)
{
    return check_value_count(data, size, JSON_DOC_VALUES_MAX, false, first_line, err) < 0
               ? NULL
               : parse(data, size, first_line, err);
}

json_t *json_doc_parse_large(const char *data, size_t size, struct error *err)
{
    const size_t most = JSON_DOC_VALUES_MAX + size / 16;

    return check_value_count(data, size, most, true, 1, err) < 0 ? NULL : parse(data, size, 1, err);
}

const char *json_doc_value_end(const char *text)
{
    bool quoted = false;

    for (ptrdiff_t depth = 0; *text; text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted && (*text == '{' || *text == '['))
            depth++;
        else if (!quoted && (*text == '}' || *text == ']') && --depth <= 0)
            return text + 1;
    }
    return text;
}

static json_t *parse_pasted(const char *text, size_t size, bool numbers, size_t first_line,
                            struct error *err)
{
    AUTO(buffer_free) struct buffer mended = {0};

    if (check_value_count(text, size, JSON_DOC_VALUES_MAX, numbers, first_line, err) < 0)
        return NULL;

    json_auto_t *value = parse(text, size, first_line, err);
    if (value || encoding_check(text, size, first_line, err) < 0 || !spaces_has_odd(text, size))
        return json_incref(value);
    spaces_mend_json(text, size, &mended);
    value = parse(mended.data, mended.size, first_line, err);
    return value && spaces_check_values(mended.data, first_line, err) == 0 ? json_incref(value)
                                                                           : NULL;
}

json_t *json_doc_parse_pasted(const char *text, size_t size, size_t first_line, struct error *err)
{
    if (size > JSON_DOC_COST_MAX / JSON_DOC_HOLDER_COST) {
        const struct json_extent extent = measure(text, size, true);
        const size_t mended_bytes = spaces_has_odd(text, size) ? size : 0;

        if (extent.values <= JSON_DOC_VALUES_MAX &&
            extent.cost + mended_bytes > JSON_DOC_COST_MAX) {
            error_set(err, ERROR_FAILED, "line %zu: " JSON_DOC_TOO_COSTLY, first_line);
            return NULL;
        }
    }
    return parse_pasted(text, size, true, first_line, err);
}

json_t *json_doc_read(const char *path, size_t bytes_max, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    json_t *value = NULL;

    if (file_read(path, bytes_max, &text, err) < 0)
        return NULL;
    if (text.size == 0)
        error_set(err, ERROR_FAILED, "%s: it is empty", file_title(path));
    else if (encoding_decode(&text, err) < 0 ||
             !(value = parse_pasted(text.data, text.size, false, 1, err)))
        error_wrap(err, "%s", file_title(path));
    return value;
}

json_t *json_doc_at(const json_t *root, const char *path)
{
    json_t *value = (json_t *)root;

    while (value && *path) {
        const size_t length = (size_t)(strchrnul(path, '.') - path);
        char key[128];

        assert(length < sizeof(key));
        memcpy(key, path, length);
        key[length] = '\0';
        value = json_object_get(value, key);
        path += length + (path[length] == '.');
    }
    return json_is_null(value) ? NULL : value;
}

const char *json_doc_text(const json_t *root, const char *path)
{
    return json_string_value(json_doc_at(root, path));
}

const char *json_doc_text_or(const json_t *root, const char *path, const char *fallback)
{
    const char *text = json_doc_text(root, path);

    return text ? text : fallback;
}

double json_doc_number(const json_t *root, const char *path, double fallback)
{
    const json_t *value = json_doc_at(root, path);

    return json_is_number(value) ? json_number_value(value) : fallback;
}

int64_t json_doc_integer(const json_t *root, const char *path, int64_t fallback)
{
    const double number = json_doc_number(root, path, NAN);

    return fabs(number) <= JSON_DOC_INTEGER_MAX ? (int64_t)number : fallback;
}

bool json_doc_flag(const json_t *root, const char *path)
{
    const json_t *value = json_doc_at(root, path);

    return json_is_true(value);
}

struct digest json_doc_digest_at(const json_t *root, const char *path)
{
    return digest_from_text(json_doc_text(root, path));
}

bool json_doc_has_text(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (text_equal(json_string_value(json_array_get(list, i)), text))
            return true;
    return false;
}

void json_doc_to_strings(const json_t *list, struct strings *strings)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        strings_add(strings, json_doc_text_or(json_array_get(list, i), "", ""));
}

json_t *json_doc_from_strings(const struct strings *strings)
{
    json_t *list = json_array();

    EACH (item, *strings)
        json_array_append_new(list, json_doc_clean_text(*item));
    return list;
}

json_t *json_doc_clean_text(const char *text)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "\n\t");

    return json_string(clean);
}

void json_doc_tally(json_t *object, const char *key, int64_t amount)
{
    const json_int_t before = json_integer_value(json_object_get(object, key));

    json_object_set_new(object, key, json_integer(before + amount));
}

void json_doc_print(const json_t *value)
{
    AUTO(buffer_free) struct buffer text = {0};

    json_doc_pretty(value, &text);
    /* JSON lets the controls from DEL on stand in a string, where a terminal would obey them. */
    for (size_t at = 0; at < text.size;) {
        const size_t length = text_sequence_length(text.data + at, text.size - at);
        const uint32_t point =
            length ? text_code_point(text.data + at, length) : (unsigned char)text.data[at];
        const size_t end = at + (length ? length : 1);

        if (point != '\n' && text_is_control(point))
            printf("\\u%04x", point);
        else
            for (; at < end; at++)
                putchar_unlocked(text.data[at]);
        at = end;
    }
}

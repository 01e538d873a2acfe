#include "coordinator/store/fields.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "coordinator/store/statement.h"

/* What every LIST() looks like. */
struct any_list {
    char *items;
    size_t count;
};

/* The session's zone is UTC, so "2026-08-01 12:00:00.5+00" only needs its letters. */
static char *read_text(const struct rows *rows, size_t row, const char *column, Oid type)
{
    const char *text = rows_text(rows, row, column);
    AUTO(buffer_free) struct buffer bytes = {0};

    if (type == TYPE_TIMESTAMPTZ) {
        const size_t date = strcspn(text, " ");
        const char *time = text + date + (text[date] == ' ');

        return xasprintf("%.*sT%.*sZ", (int)date, text, (int)strcspn(time, "+"), time);
    }
    if (type != TYPE_BYTEA)
        return xstrdup(text);
    rows_bytes(rows, row, column, &bytes);
    return text_clean(bytes.data, bytes.size, "\n\t");
}

static bool read_enum(const char *const *names, const char *text, unsigned *value)
{
    for (*value = 0; names[*value] && !text_equal(names[*value], text);)
        ++*value;
    return names[*value] || !text;
}

static bool read_strings(const json_t *list, struct arena *arena, struct strings *strings)
{
    const size_t count = json_array_size(list);

    *strings =
        (struct strings){list ? arena_calloc(arena, count + 1, sizeof(char *)) : NULL, count};
    for (size_t i = 0; list && i < count; i++)
        if (!(strings->items[i] = (char *)json_string_value(json_array_get(list, i))))
            return false;
    return !list || json_is_array(list);
}

/* Returns whether the value fits the field. */
static bool read_field(const struct rows *rows, size_t row, const struct field *field,
                       struct arena *arena, void *member)
{
    const char *column = field->name;
    const char *text = rows_text(rows, row, column);
    const Oid type = PQftype(rows->result, rows_column(rows, column));
    char *end = NULL;

    switch (field->type) {
    case FIELD_TEXT:
        *(char **)member = text ? arena_take(arena, read_text(rows, row, column, type)) : NULL;
        return true;
    case FIELD_INTEGER:
        *(int64_t *)member = NO_INTEGER;
        return !text || text_to_integer(text, member);
    case FIELD_NUMBER:
        *(double *)member = text ? strtod(text, &end) : NAN;
        return !text || !*end;
    case FIELD_FLAG:
        *(bool *)member = text_equal(text, "t");
        return type == TYPE_BOOL;
    case FIELD_ENUM:
        return read_enum(field->names, text, member);
    case FIELD_DIGEST:
        *(struct digest *)member = digest_from_text(text);
        return true;
    case FIELD_STRINGS:
        return read_strings(arena_take_json(arena, rows_json(rows, row, column)), arena, member);
    case FIELD_BYTES:
        *(struct buffer *)member = (struct buffer){0};
        rows_bytes(rows, row, column, member);
        arena_take(arena, ((struct buffer *)member)->data);
        return type == TYPE_BYTEA;
    case FIELD_DOCUMENT:
        *(json_t **)member = arena_take_json(arena, rows_json(rows, row, column));
        return !text || *(json_t **)member;
    case FIELD_LIST:
        break;
    }
    return false;
}

int fields_decode(const struct rows *rows, const struct destination *to, struct error *err)
{
    struct any_list list = {to->place, rows_count(rows) > 0};

    for (const struct field *field = to->fields; field->name; field++) {
        assert(field->struct_size == to->item_size && !field->names == (field->type != FIELD_ENUM));
        if (!field->derived && rows_column(rows, field->name) < 0)
            return FAIL(err, "it has no column %s", field->name);
    }
    if (to->is_list) {
        /* A list of strings ends with NULL. */
        list.count = rows_count(rows);
        list.items = arena_calloc(to->arena, list.count + 1, to->item_size);
        memcpy(to->place, &list, sizeof(list));
    }
    for (size_t row = 0; row < list.count; row++)
        for (const struct field *field = to->fields; field->name; field++)
            if (!field->derived && !read_field(rows, row, field, to->arena,
                                               list.items + row * to->item_size + field->offset))
                return FAIL(err, "its column %s has the unexpected value \"%.100s\"", field->name,
                            rows_text(rows, row, field->name) ?: "null");
    return 0;
}

/* NULL for null. */
static json_t *member_to_json(const struct field *field, const void *member)
{
    switch (field->type) {
    case FIELD_TEXT:
        return json_string(*(const char *const *)member);
    case FIELD_INTEGER:
        return *(const int64_t *)member == NO_INTEGER ? NULL
                                                      : json_integer(*(const int64_t *)member);
    case FIELD_NUMBER:
        return json_real(*(const double *)member);
    case FIELD_FLAG:
        return json_boolean(*(const bool *)member);
    case FIELD_ENUM:
        return json_string(field->names[*(const unsigned *)member]);
    case FIELD_DIGEST:
        return *(const char *)member ? json_string(((const struct digest *)member)->text) : NULL;
    case FIELD_STRINGS:
        return ((const struct strings *)member)->items ? json_doc_from_strings(member) : NULL;
    case FIELD_DOCUMENT:
        return json_incref(*(json_t *const *)member);
    case FIELD_LIST:
        return fields_list_to_json(field->items, member);
    case FIELD_BYTES:
        break;
    }
    abort();
}

json_t *fields_to_json(const struct field *fields, const void *item)
{
    json_t *object = json_object();

    for (const struct field *field = fields; field->name; field++)
        if (!field->unprinted)
            json_object_set_new(object, field->name,
                                member_to_json(field, (const char *)item + field->offset)
                                    ?: json_null());
    return object;
}

json_t *fields_list_to_json(const struct field *fields, const void *list)
{
    json_t *array = json_array();
    struct any_list any;

    memcpy(&any, list, sizeof(any));
    for (size_t i = 0; i < any.count; i++)
        json_array_append_new(array, fields_to_json(fields, any.items + i * fields->struct_size));
    return array;
}

/* One table of fields for each struct, which says how it is decoded from a query's rows and how it
 * is printed as JSON:
 *
 *     struct note { const char *text; int64_t id; };
 *     static const struct field note_fields[] = TABLE_OF(FIELD(note, text), FIELD(note, id));
 *
 * The member's type decides how a column is read, and what stands for null:
 *
 *     const char *    NULL; a time is in ISO 8601, and bytes are cleaned with text_clean()
 *     int64_t         NO_INTEGER
 *     double          NAN
 *     bool            false
 *     an enum         the place of the NULL that ends its `.names`
 *     struct digest   empty
 *     struct strings  no items, not even room for them; the column is a JSON list of texts
 *     struct buffer   empty; the column is bytes
 *     json_t *        NULL; only for a document, such as a manifest's spec */
#pragma once

#include "common/base/arena.h"
#include "common/json/json_doc.h"

#define NO_INTEGER INT64_MIN

enum field_type {
    FIELD_TEXT,
    FIELD_INTEGER,
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_ENUM,
    FIELD_DIGEST,
    FIELD_STRINGS,
    FIELD_BYTES,
    FIELD_DOCUMENT,
    FIELD_LIST,
};

struct field {
    const char *name; /* Of the column, and of the key. */
    size_t offset;
    size_t struct_size;
    enum field_type type;
    bool unprinted;
    bool derived;              /* The query has no column for it; the program fills it in. */
    const char *const *names;  /* An enum's. */
    const struct field *items; /* A list's. */
};

/* clang-format off */
#define TABLE_OF(...) {__VA_ARGS__, {0}}
#define FIELD_TYPE(value) _Generic((value), \
    const char *: FIELD_TEXT, char *: FIELD_TEXT, int64_t: FIELD_INTEGER, double: FIELD_NUMBER, \
    bool: FIELD_FLAG, unsigned: FIELD_ENUM, struct digest: FIELD_DIGEST, \
    struct strings: FIELD_STRINGS, struct buffer: FIELD_BYTES, json_t *: FIELD_DOCUMENT)
#define FIELD(tag, member, ...) FIELD_AS(#member, tag, member, __VA_ARGS__)
#define FIELD_AS(name, tag, member, ...) \
    {name, offsetof(struct tag, member), sizeof(struct tag), \
     FIELD_TYPE(((struct tag *)0)->member), __VA_ARGS__}

/* A LIST() of other structs, which comes from a query of its own. */
#define FIELD_OF_LIST(tag, member, fields) \
    {#member, offsetof(struct tag, member), sizeof(struct tag), FIELD_LIST, .items = (fields), \
     .derived = true}
/* clang-format on */

/* Where a query's rows go. The arena owns all that is decoded, the items of a list too. */
struct destination {
    struct arena *arena;
    const struct field *fields;
    size_t item_size;
    void *place;
    bool is_list;
};

/* All rows become a LIST() of structs. Or the first fills one, which stays as it is without any. */
#define ALL_ROWS(arena, fields, list) \
    ((struct destination){arena, fields, sizeof(*(list)->items), list, true})
#define FIRST_ROW(arena, fields, item) ((struct destination){arena, fields, sizeof(*(item)), item})
#define NO_ROWS ((struct destination){0}) /* They are only counted. */

/* The same for one column, which needs no table. The arena may be NULL for a number or a flag. */
#define ALL_VALUES(arena, name, list) ALL_ROWS(arena, ONE_FIELD(name, *(list)->items), list)
#define FIRST_VALUE(arena, name, value) FIRST_ROW(arena, ONE_FIELD(name, *(value)), value)
#define ONE_FIELD(name, value) \
    ((const struct field[]){{name, 0, sizeof(value), FIELD_TYPE(value)}, {0}})

struct rows;

/* Fails when a column is missing, even without rows, or when a value does not fit its field. */
MUST_CHECK int fields_decode(const struct rows *rows, const struct destination *to,
                             struct error *err);

/* New values to print: a struct as an object with the table's order, and a LIST() of them. */
json_t *fields_to_json(const struct field *fields, const void *item);
json_t *fields_list_to_json(const struct field *fields, const void *list);

/* Checks a JSON value against a rule written as static data, and normalizes it in place. Once a
 * value has passed, look-ups of its required fields cannot fail. */
#pragma once

#include "common/json/json_doc.h"

enum json_schema_type {
    SCHEMA_ANY,
    SCHEMA_TEXT,
    SCHEMA_INTEGER,
    SCHEMA_NUMBER,
    SCHEMA_FLAG,
    SCHEMA_OBJECT,
    SCHEMA_MAP,
    SCHEMA_LIST,
};

struct json_schema_field {
    const char *name;
    const struct json_schema *schema;
    bool required;
};

struct json_schema {
    enum json_schema_type type;
    double min, max; /* Of a number, or of a length, for which a max of 0 means none. */
    bool above_min;  /* A number may not equal min. */

    const char *const *choices;        /* Text: one of these. */
    bool (*accepts)(const char *text); /* Text: passes this, which `expected` puts in words. */
    const char *expected;

    const struct json_schema_field *fields; /* Object. */
    bool open;                     /* Object: ignores unknown fields, and null for optional ones. */
    const struct json_schema *key; /* Map. */
    const struct json_schema *item; /* Map, list. */

    /* Runs last. It may set *replacement to a new value, which takes this one's place. */
    int (*refine)(json_t *value, json_t **replacement, struct error *err);
};

/* The value is an object, a map or a list. An error starts with the path of the bad value, below
 * root, which may be "". */
MUST_CHECK int json_schema_check(json_t *value, const struct json_schema *schema, const char *root,
                                 struct error *err);

/* clang-format off */
#define SCHEMA(...) (&(const struct json_schema){__VA_ARGS__})
#define MUST(name, schema) {name, schema, true}
#define MAY(name, schema) {name, schema, false}
#define FIELDS(...) \
    .type = SCHEMA_OBJECT, .fields = (const struct json_schema_field[]){__VA_ARGS__, {0}}
#define OBJECT(...) SCHEMA(FIELDS(__VA_ARGS__))
#define OPEN_OBJECT(...) SCHEMA(FIELDS(__VA_ARGS__), .open = true)
#define MAP_OF(key_schema, item_shape) SCHEMA(SCHEMA_MAP, .key = (key_schema), .item = (item_shape))
#define LIST_OF(item_shape, least, most) SCHEMA(SCHEMA_LIST, least, most, .item = (item_shape))
#define TEXT_UP_TO(most) SCHEMA(SCHEMA_TEXT, 0, most)
#define ONE_OF(...) SCHEMA(SCHEMA_TEXT, .choices = (const char *const[]){__VA_ARGS__, NULL})
#define NAME_FROM(list) SCHEMA(SCHEMA_TEXT, .choices = (list))
#define INTEGER_IN(least, most) SCHEMA(SCHEMA_INTEGER, least, most)
#define NUMBER_IN(least, most) SCHEMA(SCHEMA_NUMBER, least, most)
/* clang-format on */

extern const struct json_schema schema_any;
extern const struct json_schema schema_text;
extern const struct json_schema schema_flag;
extern const struct json_schema schema_number;
extern const struct json_schema schema_not_negative; /* A number. */
extern const struct json_schema schema_positive;     /* A number. */
extern const struct json_schema schema_integer;
extern const struct json_schema schema_natural;  /* An integer from 0. */
extern const struct json_schema schema_counting; /* An integer from 1. */
extern const struct json_schema schema_digest;
extern const struct json_schema schema_instant; /* 2026-08-01T12:00:00Z */
extern const struct json_schema schema_line;    /* 1 to 200 characters, none of them a control. */

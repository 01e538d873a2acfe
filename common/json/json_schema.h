/* Checks a JSON value against a rule written as static data, and normalizes it in place. Once a
 * value has passed, look-ups of its required fields cannot fail. */
#pragma once

#include "common/json/json_doc.h"

enum shape_type {
    SHAPE_ANY,
    SHAPE_TEXT,
    SHAPE_INTEGER,
    SHAPE_NUMBER,
    SHAPE_FLAG,
    SHAPE_OBJECT,
    SHAPE_MAP,
    SHAPE_LIST,
};

struct shape_field {
    const char *name;
    const struct shape *shape;
    bool required;
};

struct shape {
    enum shape_type type;
    double min, max; /* Of a number, or of a length, for which a max of 0 means none. */
    bool above_min;  /* A number may not equal min. */

    const char *const *choices;        /* Text: one of these. */
    bool (*accepts)(const char *text); /* Text: passes this, which `expected` puts in words. */
    const char *expected;

    const struct shape_field *fields; /* Object. */
    bool open;                /* Object: ignores unknown fields, and null for optional ones. */
    const struct shape *key;  /* Map. */
    const struct shape *item; /* Map, list. */

    /* Runs last. It may set *replacement to a new value, which takes this one's place. */
    int (*refine)(json_t *value, json_t **replacement, struct error *err);
};

/* The value is an object, a map or a list. An error starts with the path of the bad value, below
 * root, which may be "". */
MUST_CHECK int shape_check(json_t *value, const struct shape *shape, const char *root,
                           struct error *err);

/* clang-format off */
#define SHAPE(...) (&(const struct shape){__VA_ARGS__})
#define MUST(name, shape) {name, shape, true}
#define MAY(name, shape) {name, shape, false}
#define FIELDS(...) .type = SHAPE_OBJECT, .fields = (const struct shape_field[]){__VA_ARGS__, {0}}
#define OBJECT(...) SHAPE(FIELDS(__VA_ARGS__))
#define OPEN_OBJECT(...) SHAPE(FIELDS(__VA_ARGS__), .open = true)
#define MAP_OF(key_shape, item_shape) SHAPE(SHAPE_MAP, .key = (key_shape), .item = (item_shape))
#define LIST_OF(item_shape, least, most) SHAPE(SHAPE_LIST, least, most, .item = (item_shape))
#define TEXT_UP_TO(most) SHAPE(SHAPE_TEXT, 0, most)
#define ONE_OF(...) SHAPE(SHAPE_TEXT, .choices = (const char *const[]){__VA_ARGS__, NULL})
#define NAME_FROM(list) SHAPE(SHAPE_TEXT, .choices = (list))
#define INTEGER_IN(least, most) SHAPE(SHAPE_INTEGER, least, most)
#define NUMBER_IN(least, most) SHAPE(SHAPE_NUMBER, least, most)
/* clang-format on */

extern const struct shape shape_any;
extern const struct shape shape_text;
extern const struct shape shape_flag;
extern const struct shape shape_number;
extern const struct shape shape_not_negative; /* A number. */
extern const struct shape shape_positive;     /* A number. */
extern const struct shape shape_integer;
extern const struct shape shape_natural;  /* An integer from 0. */
extern const struct shape shape_counting; /* An integer from 1. */
extern const struct shape shape_digest;
extern const struct shape shape_instant; /* 2026-08-01T12:00:00Z */
extern const struct shape shape_line;    /* 1 to 200 characters, none of them a control. */

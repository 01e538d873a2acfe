/* Strings: bounded copies, strict numbers, and quantities written for people. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/alloc.h"

/* Copies as much as fits, and never cuts a UTF-8 sequence in two. */
void text_copy(char *to, size_t size, const char *from);
#define TEXT_COPY(array, from) text_copy(array, sizeof(array), from)

/* For text whose length the caller has bounded: truncation is our bug, and asserts. */
void text_format(char *to, size_t size, const char *format, ...) PRINTF(3, 4);
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)

bool text_equal(const char *a, const char *b); /* NULL equals nothing. */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
bool text_made_of(const char *text, const char *characters); /* False when empty. */

/* The position of text in a list that ends with NULL, or -1. */
int text_index(const char *const *list, const char *text);

/* A whole decimal integer, with nothing before or after it. */
bool text_to_integer(const char *text, int64_t *value);

/* A span such as 90s, 45m, 10h, 1h30m or 2d. */
bool text_to_span_ms(const char *text, int64_t *span_ms);

/* A copy, for the caller to free, in which every invalid byte and every control character that
 * is not in `keep` has become '?'. It is valid UTF-8, and safe for a terminal or a database. */
char *text_clean(const char *data, size_t size, const char *keep);

size_t text_characters(const char *text);

/* The length of the valid UTF-8 sequence of two or more bytes that starts here, or 0. */
size_t text_sequence_length(const char *data, size_t size);
uint32_t text_code_point(const char *data, size_t length); /* Of such a sequence. */

/* C0, DEL, C1, the line and paragraph separators, and what changes the direction of writing. */
bool text_is_control(uint32_t point);

const char *text_next_line(const char *line);              /* Or the end of the text. */
size_t text_line_number(const char *text, const char *at); /* From 1. */

/* Returned by value, so that `text_latency(ns).text` can stand in an argument list. */
struct label {
    char text[48];
};

struct label text_latency(double ns);    /* 7.26 µs */
struct label text_span(int64_t span_ms); /* 3 h 10 min */
struct label text_count(int64_t count);  /* 7,861 */
const char *text_plural(int64_t count);  /* "s" or "" */

/* A list of strings that owns them. Empty when zeroed; items[count] is NULL once one is added. */
struct strings {
    char **items;
    size_t count;
};

void strings_add(struct strings *list, const char *text);
void strings_add_take(struct strings *list, char *text);
void strings_extend(struct strings *list, const struct strings *more);
bool strings_has(const struct strings *list, const char *text);
char *strings_join(const struct strings *list, const char *separator); /* To be freed. */
void strings_sort(struct strings *list);
void strings_free(struct strings *list);

/* JSON documents: strict parsing, look-ups by dotted path, and the RFC 8785 form. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"
#include "common/base/digest.h"
#include "common/base/text.h"

enum {
    JSON_DOC_DEPTH_MAX = 64,
    JSON_DOC_VALUES_MAX = 500000 /* One can take a hundred times the memory of its text. */
};

/* About the bytes that the parts of a user's document take once it is read, and their limit. With
 * the 64 MiB of its file, that stays under 200 MB. */
enum {
    JSON_DOC_HOLDER_COST = 224, /* An object or a list. */
    JSON_DOC_SCALAR_COST = 64,
    JSON_DOC_KEY_COST = 88,
    JSON_DOC_BYTE_COST = 2, /* In a key or a text, which a parser and a digest each copy once. */
    JSON_DOC_COST_MAX = 110000000
};
#define JSON_DOC_TOO_COSTLY "its values would take more than the limit of 110 MB in memory"
#define JSON_DOC_INTEGER_MAX 9007199254740991.0

/* Refuses duplicate keys, deep nesting, and too many values other than numbers, which may be
 * samples. Every number is read as a double, as RFC 8785 wants;
 * json_schema_check() turns them into integers where integers belong. Errors name the line,
 * counting from first_line. */
json_t *json_doc_parse(const char *data, size_t size, size_t first_line, struct error *err);

/* The same for a file that grows with a database. It may have one more value in each 16 bytes. */
json_t *json_doc_parse_large(const char *data, size_t size, struct error *err);

/* Just past the bracket that closes the object or list which starts here, or else the end of the
 * text. It checks nothing else. */
const char *json_doc_value_end(const char *text);

bool json_doc_within_depth(const json_t *value, int levels);

/* As json_doc_parse(), for text that a person may have pasted, as spaces.h has it. Numbers count as
 * values too, and JSON_DOC_COST_MAX holds. A NUL follows the text, at size or later. */
json_t *json_doc_parse_pasted(const char *text, size_t size, size_t first_line, struct error *err);

/* Reads a JSON file in any form that encoding.h takes, pasted or not. Errors name the file. */
json_t *json_doc_read(const char *path, size_t bytes_max, struct error *err);

/* Look-ups such as json_doc_text(run, "spec.status"). What is absent, null or of another type gives
 * NULL, false or the fallback. */
json_t *json_doc_at(const json_t *root, const char *path);
const char *json_doc_text(const json_t *root, const char *path);
const char *json_doc_text_or(const json_t *root, const char *path, const char *fallback);
double json_doc_number(const json_t *root, const char *path, double fallback);
int64_t json_doc_integer(const json_t *root, const char *path, int64_t fallback);
bool json_doc_flag(const json_t *root, const char *path);
struct digest json_doc_digest_at(const json_t *root, const char *path);

bool json_doc_has_text(const json_t *list, const char *text);
void json_doc_to_strings(const json_t *list, struct strings *strings);
json_t *json_doc_from_strings(const struct strings *strings);

/* A string value made from any bytes; see text_clean(). */
json_t *json_doc_clean_text(const char *text);

/* Adds to the integer under key, which starts at 0. */
void json_doc_tally(json_t *object, const char *key, int64_t amount);

void json_doc_canonical(const json_t *value, struct buffer *out);
char *json_doc_canonical_text(const json_t *value);       /* The caller frees it. */
struct digest json_doc_digest(const json_t *value);       /* Of the canonical form. */
int json_doc_compare_utf16(const void *a, const void *b); /* For qsort() on strings. */

/* Indented and in the order of insertion, with a final newline. */
void json_doc_pretty(const json_t *value, struct buffer *out);
void json_doc_print(const json_t *value); /* With every control character escaped. */

/* JSON documents: strict parsing, look-ups by dotted path, and the RFC 8785 form. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"
#include "common/base/digest.h"
#include "common/base/text.h"

enum {
    DOC_DEPTH_MAX = 64
};
#define DOC_INTEGER_MAX 9007199254740991.0

/* Refuses duplicate keys and deep nesting. Every number is read as a double, as RFC 8785 wants;
 * shape_check() turns them into integers where integers belong. Errors name the line, counting
 * from first_line. */
json_t *doc_parse(const char *data, size_t size, size_t first_line, struct error *err);

/* Just past the bracket that closes the object or list which starts here, or else the end of the
 * text. It checks nothing else. */
const char *doc_value_end(const char *text);

bool doc_within_depth(const json_t *value, int levels);

/* As doc_parse(), for text that a person may have pasted, as spaces.h has it. A NUL follows the
 * text, at size or later. */
json_t *doc_parse_pasted(const char *text, size_t size, size_t first_line, struct error *err);

/* Reads a JSON file in any form that encoding.h takes, pasted or not. Errors name the file. */
json_t *doc_read(const char *path, size_t bytes_max, struct error *err);

/* Look-ups such as doc_text(run, "spec.status"). What is absent, null or of another type gives
 * NULL, false or the fallback. */
json_t *doc_at(const json_t *root, const char *path);
const char *doc_text(const json_t *root, const char *path);
const char *doc_text_or(const json_t *root, const char *path, const char *fallback);
double doc_number(const json_t *root, const char *path, double fallback);
int64_t doc_integer(const json_t *root, const char *path, int64_t fallback);
bool doc_flag(const json_t *root, const char *path);
struct digest doc_digest_at(const json_t *root, const char *path);

bool doc_has_text(const json_t *list, const char *text);
void doc_to_strings(const json_t *list, struct strings *strings);
json_t *doc_from_strings(const struct strings *strings);

/* A string value made from any bytes; see text_clean(). */
json_t *doc_clean_text(const char *text);

/* Adds to the integer under key, which starts at 0. */
void doc_tally(json_t *object, const char *key, int64_t amount);

void doc_canonical(const json_t *value, struct buffer *out);
char *doc_canonical_text(const json_t *value);       /* The caller frees it. */
struct digest doc_digest(const json_t *value);       /* Of the canonical form. */
int doc_compare_utf16(const void *a, const void *b); /* For qsort() on strings. */

/* Indented and in the order of insertion, with a final newline. */
void doc_pretty(const json_t *value, struct buffer *out);
void doc_print(const json_t *value); /* With every control character escaped. */

/* Turns a file's bytes into UTF-8 with LF line ends and no mark; see encoding_decode(). */
MUST_CHECK int doc_strip_mark(struct buffer *text, struct error *err);

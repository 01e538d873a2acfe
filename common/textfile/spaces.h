/* The non-breaking and invisible spaces that text gains when it is pasted. In its layout they
 * stand for plain spaces. In a value they may be meant, so nothing here changes one unasked. */
#pragma once

#include <stdbool.h>

#include "common/base/buffer.h"

const char *spaces_find_odd(const char *text); /* The first such space, or NULL. */
bool spaces_has_odd(const char *text, size_t size);

/* Past blanks, tabs and odd spaces. */
const char *spaces_skip(const char *text);

/* A copy of the start of a text, without such spaces at its ends. The caller frees it. */
char *spaces_trim(const char *text, size_t size);

/* These append the text with plain spaces for odd ones: for all of them, for those outside JSON's
 * strings, or for those that indent YAML or follow its dashes and a key's colon. */
void spaces_mend_all(const char *text, size_t size, struct buffer *out);
void spaces_mend_json(const char *text, size_t size, struct buffer *out);
void spaces_mend_yaml(const char *text, struct buffer *out);

/* For text whose layout was mended: refuses it if a value holds an odd space too, since nothing
 * tells whether pasting made that one. */
MUST_CHECK int spaces_check_values(const char *mended, size_t first_line, struct error *err);

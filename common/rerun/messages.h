/* A rerun's free text, which may quote a host's name or a kernel's source. A statement signs only
 * salted digests of it, and so can be published without it. */
#pragma once

#include "common/json/json_doc.h"

#define MESSAGES_KEY "messages"

enum {
    RERUN_DETAIL_BYTES_MAX = 4096
};

/* Puts a digest in the place of each text of the predicate, and returns the texts with their salt,
 * or NULL when it has none. */
json_t *messages_conceal(json_t *predicate);

/* Holds the messages, unless they are NULL, against the predicate's digests. */
MUST_CHECK int messages_check(const json_t *predicate, json_t *messages, struct error *err);

bool messages_expected(const json_t *predicate);

/* NULL when the predicate signs no such text. Without messages, words that stand in for it. */
const char *messages_text(const json_t *predicate, const json_t *messages, const char *name);

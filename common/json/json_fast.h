/* A quick reader for plain JSON: ASCII, without escapes. It gives up, without a reason, on all
 * else. json_doc_parse() then takes over, which alone decides what is an error. */
#pragma once

#include "common/json/json_doc.h"

struct json_fast {
    const char *at;
    const char *end;

    /* The value at this path of keys, which ends with NULL, is read by take() and left out of the
     * document, where `true` stands for it. The path may be NULL. */
    const char *const *path;
    bool (*take)(struct json_fast *fast, void *context);
    void *context;
};

/* What json_doc_parse() would return, or NULL. */
json_t *json_fast_document(struct json_fast *fast);

/* Each of these passes what it has read, and no white space. */
bool json_fast_text(struct json_fast *fast, const char *text);
bool json_fast_number(struct json_fast *fast, double *number);

/* Reads up to `most` numbers with commas between them, and says whether a comma follows the last.
 * Returns how many, or 0 if something else stands where one should. */
size_t json_fast_numbers(struct json_fast *fast, double *numbers, size_t most, bool *more);

static inline bool json_fast_character(struct json_fast *fast, char character)
{
    const bool found = fast->at < fast->end && *fast->at == character;

    fast->at += found;
    return found;
}

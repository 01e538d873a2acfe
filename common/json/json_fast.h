/* A quick reader for plain JSON: ASCII, without escapes. It gives up, without a reason, on all
 * else. doc_parse() then takes over, which alone decides what is an error. */
#pragma once

#include "common/json/json_doc.h"

struct skim {
    const char *at;
    const char *end;

    /* The value at this path of keys, which ends with NULL, is read by take() and left out of the
     * document, where `true` stands for it. The path may be NULL. */
    const char *const *path;
    bool (*take)(struct skim *skim, void *context);
    void *context;
};

/* What doc_parse() would return, or NULL. */
json_t *skim_document(struct skim *skim);

/* Each of these passes what it has read, and no white space. */
bool skim_text(struct skim *skim, const char *text);
bool skim_number(struct skim *skim, double *number);

static inline bool skim_character(struct skim *skim, char character)
{
    const bool found = skim->at < skim->end && *skim->at == character;

    skim->at += found;
    return found;
}

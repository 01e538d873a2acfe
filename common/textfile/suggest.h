/* The name that someone who mistyped probably meant. */
#pragma once

#include "common/base/text.h"

/* The name nearest to the word, borrowed from the list, or NULL when none is near. Near is a few
 * slips of the finger, whatever the case, or else a name that holds the word. */
const char *suggest_nearest(const char *word, const struct strings *names);

struct suggestion {
    char text[256];
};

/* "; did you mean NAME?" or "", for the end of an error:
 *     FAIL(err, "there is no campaign %s%s", word, suggest(word, &names).text) */
struct suggestion suggest(const char *word, const struct strings *names);

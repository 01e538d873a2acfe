/* The past states of some paths of a git checkout, along the first parents of HEAD. */
#pragma once

#include "common/base/text.h"

/* Without commits when zeroed. */
struct timeline {
    const char *root;
    struct strings commits; /* Those that changed the paths, newest first. */
    struct strings dates;   /* Theirs, as YYYY-MM-DDTHH:MM:SSZ. */
    char *scratch;
    char updated[32]; /* When the checkout last fetched or moved, as such a date; or empty. */
};

/* A root that is no checkout has no commits. The root is borrowed. The caller closes it either
 * way. */
MUST_CHECK int timeline_open(struct timeline *timeline, const char *root,
                             const struct strings *paths, struct error *err);
void timeline_close(struct timeline *timeline);

/* Whether the checkout was last cloned, fetched or committed to before that date. */
bool timeline_is_stale(const char *root, const char *date);

/* The commit that held on that date. NULL when the history starts later, or was last updated
 * earlier. */
const char *timeline_commit_at(const struct timeline *timeline, const char *date);

/* Returns a root that has the folder as in that commit, until the next call. The caller frees the
 * text. */
char *timeline_extract(struct timeline *timeline, const char *commit, const char *folder,
                       struct error *err);

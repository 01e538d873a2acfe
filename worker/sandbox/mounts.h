/* The files that a sandbox has of this machine, each under its own path. What is not named is not
 * there. Empty when zeroed. */
#pragma once

#include "common/base/text.h"

/* Of two that are given for one path the later here holds; otherwise that of the nearer folder. */
enum view_access {
    VIEW_LINK, /* A symbolic link on the way to something else. */
    VIEW_READ,
    VIEW_WRITE,
    VIEW_HIDDEN,
};

struct view_entry {
    char *path; /* With no link before its last part. */
    char *target;
    enum view_access access;
};

struct view {
    LIST(struct view_entry) entries;
};

/* Adds what the path leads to, and the links on the way. Ignores NULL, a relative path, and one
 * that leads nowhere. */
void view_add(struct view *view, const char *path, enum view_access access);

/* As VIEW_READ, for a path that we inferred: never the user's home, a folder above it, or one
 * that has Reprise's keys. */
void view_add_inferred(struct view *view, const char *path);

/* Whether the path is, or holds, one of the folders that a sandbox has of its own. */
bool view_is_reserved(const char *path);

void view_extend(struct view *view, const struct view *more);

/* Appends bubblewrap's options. */
void view_to_options(struct view *view, struct strings *argv);
void view_free(struct view *view);

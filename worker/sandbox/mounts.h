/* The files that a sandbox has of this machine, each under its own path. What is not named cannot
 * be opened. Empty when zeroed. */
#pragma once

#include "common/base/text.h"

/* Of two that are given for one path the later here holds; otherwise that of the nearer folder. */
enum mount_access {
    MOUNT_LINK, /* A symbolic link on the way to something else. */
    MOUNT_READ,
    MOUNT_WRITE,
    MOUNT_HIDDEN,
};

struct mount {
    char *path; /* With no link before its last part. */
    char *target;
    enum mount_access access;
};

struct mounts {
    LIST(struct mount) entries;
};

/* Adds what the path leads to, and the links on the way. Ignores NULL, a relative path, and one
 * that leads nowhere. */
void mounts_add(struct mounts *mounts, const char *path, enum mount_access access);

/* As MOUNT_READ, for a path that we inferred: never the user's home, a folder above it, or one
 * that has Reprise's keys. */
void mounts_add_inferred(struct mounts *mounts, const char *path);

/* Whether the path is, or holds, one of the folders that a sandbox has of its own. */
bool mounts_is_reserved(const char *path);

void mounts_extend(struct mounts *mounts, const struct mounts *more);

/* These append bubblewrap's options, and the warden's grants. */
void mounts_to_options(struct mounts *mounts, struct strings *argv);
void mounts_to_grants(struct mounts *mounts, struct strings *argv);
void mounts_free(struct mounts *mounts);

/* Adds the paths that match the pattern under `root`, which is "" for the machine's own. */
void mounts_glob(const char *root, const char *pattern, struct strings *paths);

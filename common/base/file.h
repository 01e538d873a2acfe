/* Whole files and folders. Every error names its path. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

/* Appends the file, or standard input for "-", to content. Refuses more than bytes_max. */
MUST_CHECK int file_read(const char *path, size_t bytes_max, struct buffer *content,
                         struct error *err);

/* A short file such as those of /proc and /sys, for the caller to free; empty if it cannot be read.
 */
char *file_read_fact(const char *folder, const char *name);

/* Replaces the file at once and durably: after a crash it is either the old or the new one. */
MUST_CHECK int file_replace(const char *path, const void *data, size_t size, mode_t mode,
                            struct error *err);

/* Writes a scratch file, and the folders above it, with no promise about a crash. */
MUST_CHECK int file_write(const char *path, const void *data, size_t size, struct error *err);

MUST_CHECK int file_write_all(int fd, const void *data, size_t size); /* Sets errno. */

/* Makes the folder and its parents; only the last one gets the mode. */
MUST_CHECK int file_make_folder(const char *path, mode_t mode, struct error *err);

/* The sorted names in a folder, without those that start with a dot. */
MUST_CHECK int file_list(const char *folder, struct strings *names, struct error *err);

/* Adds the paths of the files in a folder and below it, by name at each level. Links are followed,
 * but no folder is entered twice. Names that start with a dot, pipes and devices are left out. */
MUST_CHECK int file_list_tree(const char *folder, struct strings *paths, struct error *err);

/* Takes an exclusive lock, which lasts until the returned descriptor is closed. */
MUST_CHECK int file_lock(const char *path, bool wait, struct error *err);

void file_remove_tree(const char *path); /* Follows no link; what cannot be removed stays. */
bool file_exists(const char *path);
bool file_is_folder(const char *path);
bool file_holds(const char *folder, const char *path); /* Or is it; by their text alone. */

const char *file_title(const char *path); /* For messages: "-" is "standard input". */

/* These return text for the caller to free. */
char *file_folder_of(const char *path);
char *file_absolute(const char *path);
char *file_beside_program(const char *name);
char *file_find_program(const char *name); /* On PATH; NULL when absent. */

/* $variable/reprise, else ~/fallback/reprise, as the XDG base directories have it. */
char *file_user_folder(const char *variable, const char *fallback);

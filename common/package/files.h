/* A set of files with relative paths, and its one packed form, whose digest is its address. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/text.h"

enum {
    PACKAGE_BYTES_MAX = 64 << 20,
    PACKAGE_FILES_MAX = 4096,
    PACKAGE_PATH_BYTES_MAX = 200
};

struct package_file {
    char *path;
    char *data; /* Followed by a NUL. */
    size_t size;
};

/* Sorted by path. Empty when zeroed. */
struct files {
    LIST(struct package_file) entries;
    size_t bytes;
    bool was_packed; /* It was stored, and does not come from a user's disk. */
};

/* Refuses a path that is taken or could leave the package's folder, and a set past the limits. */
MUST_CHECK int files_add(struct files *files, const char *path, const void *data, size_t size,
                         struct error *err);

/* Adds folder/path from the disk, unless it is there already. A link may not leave the folder. */
MUST_CHECK int files_load(struct files *files, const char *folder, const char *path,
                          struct error *err);

const struct package_file *files_find(const struct files *files, const char *path);

/* The line "reprise-files 1", then for each file the line "SIZE PATH" and its bytes. */
void files_pack(const struct files *files, struct buffer *packed);
MUST_CHECK int files_unpack(const void *packed, size_t size, struct files *files,
                            struct error *err);

MUST_CHECK int files_write(const struct files *files, const char *folder, struct error *err);
void files_free(struct files *files);

/* Without the parts that name nothing, as "./" does, or that a ".." takes back. The caller frees
 * it. A path that is absolute, or leaves its folder, still does. */
char *files_plain_path(const char *path);

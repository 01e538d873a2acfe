/* The safetensors files that a problem's cases name. Small ones are packed with the problem; larger
 * ones lie in a worker's data folder, where their digest finds them. */
#pragma once

#include "common/json/json_doc.h"
#include "common/package/files.h"

enum {
    INPUT_FILE_PACKED_BYTES_MAX = 1 << 20,
    INPUT_FILES_PACKED_BYTES_MAX = 32 << 20 /* Of one problem. */
};

enum input_place {
    INPUT_PACKED,
    INPUT_OUTSIDE,
    INPUT_MISSING, /* It was not there when the problem was read, so its cases cannot run. */
};

struct input_file {
    char *path; /* As the workload has it. */
    enum input_place place;
    struct digest digest; /* Unless it is missing. A Git LFS pointer gives that of its file. */
    int64_t bytes;
    const char *data; /* Of a packed one; borrowed from the problem. */
};

/* Reads a file of any size piece by piece. */
MUST_CHECK int input_file_digest(const char *path, struct digest *digest, int64_t *bytes,
                                 struct error *err);

/* Where the file that a workload calls `path` lies under root, or NULL; the caller frees it. As in
 * SOL-ExecBench, leading folders of the path may be part of root already. */
char *input_file_find(const char *root, const char *path);

/* Looks for the file under root, packs it into `package` if it is small, and returns what the
 * problem's index is to say of it. */
json_t *input_file_take_in(const char *root, const char *path, struct files *package,
                           struct error *err);

/* The caller frees file->path either way. */
MUST_CHECK int input_file_decode(const char *path, json_t *entry, const struct files *package,
                                 struct input_file *file, struct error *err);

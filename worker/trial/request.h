/* What the daemon asks of one trial. docs/reference/timing.md has the file's fields. */
#pragma once

#include "common/package/package.h"

enum {
    /* Packing puts a line before each file. */
    PACKED_BYTES_MAX = PACKAGE_BYTES_MAX + PACKAGE_FILES_MAX * 2 * PACKAGE_PATH_BYTES_MAX
};

struct trial_request {
    json_t *document;
    struct problem *problem;
    struct profile profile;
    enum device_kind reference_device;
    LIST(size_t) cases;          /* Places in the problem. */
    bool is_later;               /* Each of them has passed an earlier trial. */
    bool is_check;               /* It asks for the independent check. */
    const char *exhibits_folder; /* Or NULL. */
};

/* The caller frees the request either way. */
MUST_CHECK int request_read(const char *path, struct trial_request *request, struct error *err);
void request_free(struct trial_request *request);

struct problem *request_read_problem(const char *packed_path, struct error *err);

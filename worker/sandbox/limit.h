/* How much a compiler or a trial may use, together with every process that it starts. */
#pragma once

#include "common/base/text.h"

enum limit {
    LIMIT_MEMORY,
    LIMIT_PROCESSES, /* Threads count too. */
    LIMIT_SCRATCH,
    LIMIT_CACHE,
    LIMIT_OUTPUT,
    LIMIT_COUNT,
    LIMIT_NONE = LIMIT_COUNT
};

extern const char *const limit_names[];

struct limits {
    int64_t most[LIMIT_COUNT]; /* Bytes, but for the processes. */
};

struct limits limits_default(const char *root); /* With the root as for allotment_read(). */

/* The defaults, changed by texts such as "memory=64G". */
MUST_CHECK int limits_read(const struct strings *texts, struct limits *limits, struct error *err);

bool limit_read_bytes(const char *text, int64_t *bytes); /* As in "64G"; from 1 to 1024T. */

struct label limit_describe(const struct limits *limits, enum limit limit); /* "64 GiB" */

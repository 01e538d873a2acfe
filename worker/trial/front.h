/* A front loads package code and calls it. Everything else in a trial is the same for all. */
#pragma once

#include "common/manifest/manifest.h"
#include "common/package/cases.h"
#include "common/profile/profile.h"

enum code {
    CODE_SOLUTION,
    CODE_REFERENCE,
    CODE_COUNT
};

struct call_tensors;

/* The first member of each front's own state. */
struct front {
    /* spec is the request's "solution" or "reference". */
    int (*load)(struct front *front, enum code code, const json_t *spec, struct error *err);

    /* Makes a call's tensors like `pattern`, which has all members but the operations. */
    struct call_tensors *(*open_tensors)(const struct call_tensors *pattern, struct error *err);

    /* Or NULL. Looks for what the solution did to the front, before a case and after each sample.
     * It fails as the steps of call_tensors.h do. */
    int (*watch)(struct front *front, enum run_status *status, struct error *err);

    /* Whether an honest call may leave the GPU idle, as with empty tensors or a returned view. */
    bool may_idle;
};

/* What records want of one Python environment: for each library, a version or any. */
#pragma once

#include "common/package/libraries.h"
#include "coordinator/campaign/plan.h"

enum {
    WANT_CUDA = PYTHON_LIBRARY_COUNT, /* PyTorch's own, after the rows of python_libraries. */
    WANT_COUNT
};

struct want {
    bool listed;      /* It is to be installed by name. Otherwise another library brings it. */
    bool exact;       /* The code pins it, so no other release of the same minor will do. */
    char version[96]; /* Empty for any. */
};

/* Wants nothing when zeroed. */
struct wants {
    struct want of[WANT_COUNT];
    bool gpu;
};

struct want *wants_at(struct wants *wants, const char *name); /* Or NULL. */

/* Of a plan with a Python need. `stated_only` leaves out what the need merely prefers. Fails when
 * no environment that can be written would fit it. */
MUST_CHECK int wants_of_plan(const struct plan *plan, bool stated_only, struct wants *wants,
                             struct error *err);

bool wants_newer_pytorch(
    const struct wants *wants); /* It names none, but an old one will not do. */

/* Wants that agree in pairs can all be merged. The first keeps its releases. */
bool wants_agree(const struct wants *a, const struct wants *b);
void wants_merge(struct wants *into, const struct wants *more);

/* Gives what has no version the newest that a source is known to have had, or else the release
 * of the libraries' table. */
void wants_settle(struct wants *wants, const struct sources *sources);

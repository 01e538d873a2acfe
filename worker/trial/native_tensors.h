/* Sets whose tensors the trial itself allocates and fills, for code that is given addresses. */
#pragma once

#include "worker/trial/call_tensors.h"
#include "worker/trial/operands.h"

struct filled_front {
    struct front front; /* Its open_set is filled_open(). */

    /* Builds the arguments of the next invoke(), outside the time that is measured. */
    void (*bind)(struct front *front, const struct call *call);

    /* Fails with ERROR_KERNEL when the code reports a failure. */
    int (*invoke)(struct front *front, enum code code, struct error *err);
};

struct set *filled_open(const struct set *pattern, struct error *err);

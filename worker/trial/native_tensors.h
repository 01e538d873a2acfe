/* A call's tensors, which the trial itself allocates and fills, for code that is given addresses.
 */
#pragma once

#include "worker/trial/call_tensors.h"
#include "worker/trial/operands.h"

struct native_tensors_front {
    struct front front; /* Its open_tensors is native_tensors_open(). */

    /* Builds the arguments of the next invoke(), outside the time that is measured. */
    void (*bind)(struct front *front, const struct call *call);

    /* Fails with ERROR_KERNEL when the code reports a failure. */
    int (*invoke)(struct front *front, enum code code, struct error *err);
};

struct call_tensors *native_tensors_open(const struct call_tensors *pattern, struct error *err);

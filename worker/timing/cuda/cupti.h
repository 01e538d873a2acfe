/* The CUPTI library: finding one that suits this build and this machine's driver. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

#include "worker/timing/cuda/library.h"

#define CUPTI_CALLS(X)                   \
    X(cuptiGetVersion)                   \
    X(cuptiGetResultString)              \
    X(cuptiActivitySetAttribute)         \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiActivityEnable)               \
    X(cuptiActivityDisable)              \
    X(cuptiActivityFlushAll)             \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiFinalize)

struct cupti {
    CUPTI_CALLS(LIBRARY_POINTER)
};

/* Loads the first CUPTI from CUDA 12.8 to 13.x that works with the driver, which has been started.
 * Without a driver it only looks for one that loads, and none of its functions may be called:
 * CUPTI 13.2 would crash. */
MUST_CHECK int cupti_load(struct cupti *api, bool with_driver, struct error *err);

/* Tells CUPTI that it is given zeroed buffers, or it would zero each on a thread that launches.
 * This lasts until cuptiFinalize(). */
MUST_CHECK int cupti_promise_zeroed(const struct cupti *api, struct error *err);

/* Makes a call, and turns its result into 0 or an error that names it. */
#define CUPTI_CALL(api, err, name, ...) cupti_check(api, (api)->name(__VA_ARGS__), #name, err)
MUST_CHECK int cupti_check(const struct cupti *api, CUptiResult result, const char *call,
                           struct error *err);

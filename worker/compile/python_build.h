/* Follows the Python front while it builds a package, and reads its one answer. */
#pragma once

#include "common/rerun/rerun.h"
#include "worker/compile/build.h"

struct python_build {
    struct child *front; /* The caller's to kill and destroy. */
    int64_t deadline_ms;
    bool timed_out;
};

struct python_build python_build_make(struct child *front);

/* Never waits. With BUILD_FAILED it fills in `status` and `why`, and with BUILD_FAULT `why`. */
enum build_state python_build_advance(struct python_build *build, struct loop *loop,
                                      enum run_status *status, struct error *why);

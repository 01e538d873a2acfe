/* The known good packages, and which of them stand for a job's. */
#pragma once

#include "common/package/package.h"

enum known_good {
    KNOWN_GOOD_NONE,
    KNOWN_GOOD_NATIVE, /* In the language of the slot's kind of device. */
    KNOWN_GOOD_PYTORCH,
    KNOWN_GOOD_TRITON,
    KNOWN_GOOD_EXTENSION,
    KNOWN_GOOD_CUDA_EXTENSION,
};

/* What a machine must show before a package is blamed. */
struct known_goods {
    enum known_good to_run;
    enum known_good to_build; /* Only to build, which takes no device. */
};

/* `built` is false when the package failed before any trial. */
struct known_goods known_good_choose(const struct problem *problem, const struct solution *solution,
                                     enum device_kind kind, bool built);

/* Writes it out in the folder, which it makes, and reads it. The solution belongs to the package,
 * which the caller frees either way. */
const struct solution *known_good_read(enum known_good which, enum device_kind kind,
                                       const char *folder, struct package_folder *package,
                                       struct error *err);

/* How near an output must be to the reference's. Device code includes this header too. */
#pragma once

#include <stdbool.h>

enum tolerance_rule {
    /* In float64, an error may be absolute + relative × |reference|. Both must be finite. */
    TOLERANCE_NATIVE,

    /* The same, in float32. */
    TOLERANCE_SOL,

    /* In float32, an error may be the larger of the two bounds. Where the reference is not finite,
     * any finite value matches. */
    TOLERANCE_FLASHINFER,
};

struct tolerance {
    double absolute;
    double relative;
    double matched_ratio;
    double error_cap; /* Infinite when the case states none. */
    bool allow_negative_infinity;
    enum tolerance_rule rule;
};

/* Draws intervals against the band around a claim, on a logarithmic scale that is three bands wide.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/profile/timings.h"

enum {
    BAND_COLUMNS_MIN = 31,
    BAND_COLUMNS_MAX = 73
};

struct band {
    double claimed_ns;
    double width; /* The profile's b. */
    int columns;
};

/* Each appends `columns` characters. The heading has the band's two edges in figures. */
void band_draw_heading(const struct band *band, struct buffer *line);

/* An estimate that is zeroed leaves the band empty, and one that is off the scale is an arrow. */
void band_draw(const struct band *band, const struct estimate *estimate, struct buffer *line);

/* Draws intervals against the band around a claim, on a logarithmic scale that is three bands wide.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/profile/timings.h"

enum {
    PLOT_COLUMNS_MIN = 31,
    PLOT_COLUMNS_MAX = 73
};

struct interval_plot {
    double claimed_ns;
    double width; /* The profile's b. */
    int columns;
};

/* Each appends `columns` characters. The heading has the band's two edges in figures. */
void interval_plot_draw_heading(const struct interval_plot *band, struct buffer *line);

/* An estimate that is zeroed leaves the band empty, and one that is off the scale is an arrow. */
void interval_plot_draw(const struct interval_plot *band, const struct estimate *estimate,
                        struct buffer *line);

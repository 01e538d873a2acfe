#include "coordinator/cli/view/interval_plot.h"

#include <math.h>

/* -1 or `columns` off the scale. */
static int column_of(const struct interval_plot *band, double ns)
{
    const int middle = band->columns / 2;
    const int half_band = middle / 3;
    const double place = middle + half_band * log(ns / band->claimed_ns) / log1p(band->width);

    return (int)lround(fmax(-1, fmin(band->columns, place)));
}

static int low_edge(const struct interval_plot *band)
{
    return column_of(band, band->claimed_ns / (1 + band->width));
}

static int high_edge(const struct interval_plot *band)
{
    return column_of(band, band->claimed_ns * (1 + band->width));
}

static const char *background(const struct interval_plot *band, int column)
{
    if (column == low_edge(band) || column == high_edge(band))
        return column == low_edge(band) ? "[" : "]";
    if (column == band->columns / 2)
        return "|";
    return column > low_edge(band) && column < high_edge(band) ? "·" : " ";
}

void interval_plot_draw_heading(const struct interval_plot *band, struct buffer *line)
{
    const struct label low = text_latency(band->claimed_ns / (1 + band->width));
    const struct label high = text_latency(band->claimed_ns * (1 + band->width));
    const int before = low_edge(band) - 1 - (int)text_characters(low.text);
    const int after = band->columns - high_edge(band) - 2 - (int)text_characters(high.text);
    const int gap = band->columns / 2 - low_edge(band) - 3;

    buffer_printf(line, "%*s%s [%*sCLAIM%*s] %s%*s", before > 0 ? before : 0, "", low.text, gap, "",
                  gap, "", high.text, after > 0 ? after : 0, "");
}

void interval_plot_draw(const struct interval_plot *band, const struct estimate *estimate,
                        struct buffer *line)
{
    const bool measured = estimate->measured_ns > 0;
    const int point = measured ? column_of(band, estimate->measured_ns) : 0;

    for (int column = 0; column < band->columns; column++) {
        const char *mark = background(band, column);

        if (measured && column >= column_of(band, estimate->low_ns) &&
            column <= column_of(band, estimate->high_ns))
            mark = column == point ? "●" : "━";
        if (measured && column == 0 && point < 0)
            mark = "<";
        if (measured && column == band->columns - 1 && point > column)
            mark = ">";
        buffer_puts(line, mark);
    }
}

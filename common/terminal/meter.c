#include "common/terminal/meter.h"

#include <math.h>
#include <string.h>

#include "common/base/clock.h"

enum {
    REDRAW_MS = 200,
    FORECAST_AFTER_MS = 500 /* Before that, the pace is mostly chance. */
};

void meter_describe_finish(int64_t left_ms, time_t now, struct buffer *line)
{
    const time_t finish = now + left_ms / 1000;
    struct tm today;
    struct tm then;
    char clock[48];

    buffer_printf(line, "%s left", text_span(left_ms).text);
    if (!localtime_r(&now, &today) || !localtime_r(&finish, &then))
        return;
    if (then.tm_yday == today.tm_yday && then.tm_year == today.tm_year
            ? strftime(clock, sizeof(clock), "%T", &then)
            : strftime(clock, sizeof(clock), "%R on %F", &then))
        buffer_printf(line, ", done at %s", clock);
}

void meter_describe(int64_t done, int64_t total, int64_t elapsed_ms, time_t now,
                    struct buffer *line)
{
    if (total <= 0) {
        buffer_printf(line, "%s so far", text_span(elapsed_ms).text);
        return;
    }
    const double share = fmin((double)done / (double)total, 1);
    buffer_printf(line, "%.0f%%", floor(100 * share));
    if (share < 1e-4 || elapsed_ms < FORECAST_AFTER_MS)
        return;
    buffer_puts(line, ", ");
    meter_describe_finish(llround((double)elapsed_ms * (1 - share) / share), now, line);
}

/* A line that wraps cannot be overwritten, so the title gives way. */
static void draw(struct meter *meter, const struct buffer *state, size_t columns)
{
    AUTO_FREE char *clean = text_clean(meter->title, strlen(meter->title), "");
    AUTO(buffer_free) struct buffer line = {0};

    if (columns > state->size + 3) {
        terminal_shorten(clean, columns - state->size - 3, &line);
        buffer_puts(&line, ": ");
    }
    buffer_printf(&line, "%.*s", (int)columns - 1, state->data);
    live_draw(&meter->live, line.data);
}

void meter_show(struct meter *meter, int64_t done, int64_t total)
{
    AUTO(buffer_free) struct buffer state = {0};
    const int64_t now_ms = clock_ms();

    if (now_ms < meter->next_ms)
        return;
    if (meter->next_ms == 0)
        meter->start_ms = now_ms;
    meter->next_ms = now_ms + REDRAW_MS;

    const struct terminal terminal = live_terminal(&meter->live);
    if (!terminal.redraws)
        return;
    meter_describe(done, total, now_ms - meter->start_ms, time(NULL), &state);
    draw(meter, &state, terminal.columns);
}

void meter_clear(struct meter *meter)
{
    /* What was on show comes back at once, or it would hardly be seen between other lines. */
    if (meter->live.lines > 0)
        meter->next_ms = 1;
    live_end(&meter->live);
}

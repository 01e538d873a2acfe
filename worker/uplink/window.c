#include "worker/uplink/window.h"

enum {
    BYTES_FIRST = 32 << 10,
    BYTES_MIN = 2 << 10,
    PASSAGE_MS_MAX = 1500,
    SHRINK_MAX = 4
};

static void resize(struct window *window, size_t bytes)
{
    window->bytes = bytes < BYTES_MIN           ? BYTES_MIN
                    : bytes > window->bytes_max ? window->bytes_max
                                                : bytes;
}

struct window window_make(size_t bytes_max)
{
    return (struct window){BYTES_FIRST, bytes_max};
}

void window_learn(struct window *window, bool was_full, int64_t took_ms)
{
    if (took_ms > (int64_t)SHRINK_MAX * PASSAGE_MS_MAX)
        window_on_silence(window);
    else if (took_ms > PASSAGE_MS_MAX)
        resize(window, window->bytes * PASSAGE_MS_MAX / (size_t)took_ms);
    else if (was_full && took_ms < PASSAGE_MS_MAX / 2)
        resize(window, 2 * window->bytes);
}

void window_on_silence(struct window *window)
{
    resize(window, window->bytes / SHRINK_MAX);
}

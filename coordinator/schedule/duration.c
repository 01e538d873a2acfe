#include "coordinator/schedule/duration.h"

#include "common/profile/timings.h"

enum {
    GUESS_JOB_MS = 5 * 60 * 1000,
    GUESS_CASE_MS = 20000,
    MARGIN_MS = 30000,
    /* Or one long job would keep its whole lane from short allocations for good. */
    COUNTS_MS = 60 * 60 * 1000,
};

void lengths_add(struct lengths *lengths, size_t cases, int64_t ran_ms, int64_t now_ms)
{
    lengths->items[lengths->added++ % LENGTHS_KEPT] =
        (struct length){ran_ms, cases > 0 ? cases : 1, now_ms + COUNTS_MS + 2 * ran_ms};
}

int64_t length_allowed_ms(size_t cases)
{
    return BUILD_TIMEOUT_MS + (int64_t)(TRIALS_MAX + cases) * CASE_TIMEOUT_MS;
}

static int64_t with_margin(int64_t ms)
{
    return ms + ms / 2 + MARGIN_MS;
}

/* A much smaller job says little: most of its time may have been its build. -1 without any. */
static int64_t longest_alike_ms(const struct lengths *lengths, size_t cases, int64_t now_ms)
{
    int64_t longest_ms = -1;

    for (size_t i = 0; i < LENGTHS_KEPT && i < lengths->added; i++) {
        const struct length *length = &lengths->items[i];
        int64_t ms = length->ran_ms;

        if (now_ms >= length->counts_until_ms || cases > 2 * length->cases)
            continue;
        if (cases > length->cases)
            ms = ms * (int64_t)cases / (int64_t)length->cases;
        if (ms > longest_ms)
            longest_ms = ms;
    }
    return longest_ms;
}

int64_t length_estimate_ms(const struct lengths *lengths, size_t cases, const struct past *past,
                           int64_t now_ms)
{
    const int64_t known_ms =
        past->rerun_ms > 0 ? past->rerun_ms : longest_alike_ms(lengths, cases, now_ms);
    int64_t ms =
        known_ms >= 0 ? with_margin(known_ms) : GUESS_JOB_MS + (int64_t)cases * GUESS_CASE_MS;

    if (with_margin(past->cut_ms) > ms)
        ms = with_margin(past->cut_ms);
    return ms < length_allowed_ms(cases) ? ms : length_allowed_ms(cases);
}

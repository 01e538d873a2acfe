#include "coordinator/schedule/duration.h"

#include "common/profile/timings.h"

enum {
    GUESS_JOB_MS = 5 * 60 * 1000,
    GUESS_CASE_MS = 20000,
    MARGIN_MS = 30000,
    /* Or one long job would keep its whole lane from short allocations for good. */
    COUNTS_MS = 60 * 60 * 1000,
};

void durations_add(struct durations *durations, size_t cases, int64_t ran_ms, int64_t now_ms)
{
    durations->items[durations->added++ % DURATIONS_KEPT] =
        (struct duration){ran_ms, cases > 0 ? cases : 1, now_ms + COUNTS_MS + 2 * ran_ms};
}

int64_t duration_allowed_ms(size_t cases)
{
    return BUILD_TIMEOUT_MS + (int64_t)(TRIALS_MAX + cases) * CASE_TIMEOUT_MS;
}

static int64_t with_margin(int64_t ms)
{
    return ms + ms / 2 + MARGIN_MS;
}

/* A much smaller job says little: most of its time may have been its build. -1 without any. */
static int64_t longest_alike_ms(const struct durations *durations, size_t cases, int64_t now_ms)
{
    int64_t longest_ms = -1;

    for (size_t i = 0; i < DURATIONS_KEPT && i < durations->added; i++) {
        const struct duration *length = &durations->items[i];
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

int64_t duration_estimate_ms(const struct durations *durations, size_t cases,
                             const struct past_duration *past_duration, int64_t now_ms)
{
    const int64_t known_ms = past_duration->rerun_ms > 0
                                 ? past_duration->rerun_ms
                                 : longest_alike_ms(durations, cases, now_ms);
    int64_t ms =
        known_ms >= 0 ? with_margin(known_ms) : GUESS_JOB_MS + (int64_t)cases * GUESS_CASE_MS;

    if (with_margin(past_duration->cut_ms) > ms)
        ms = with_margin(past_duration->cut_ms);
    return ms < duration_allowed_ms(cases) ? ms : duration_allowed_ms(cases);
}

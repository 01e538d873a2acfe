#include "worker/health/baseline.h"

/* Chosen from the profiles' bands, and not tuned on a GPU. Launches also depend on the host. */
static const struct {
    int64_t locked_percent;
    int64_t unlocked_percent;
} limits[SENTINEL_COUNT] = {
    [SENTINEL_LAUNCH] = {50, 50},
    [SENTINEL_BANDWIDTH] = {5, 10},
    [SENTINEL_COMPUTE] = {5, 10},
};

static int compare_ns(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a;
    const int64_t second = *(const int64_t *)b;

    return (first > second) - (first < second);
}

struct sentinels baseline_usual(const struct baseline *baseline)
{
    struct sentinels usual = {0};
    const size_t count = baseline->count;

    for (size_t kind = 0; kind < SENTINEL_COUNT && count > 0; kind++) {
        int64_t ns[BASELINE_FULL];

        for (size_t i = 0; i < count; i++)
            ns[i] = baseline->readings[i].ns[kind];
        qsort(ns, count, sizeof(*ns), compare_ns);
        usual.ns[kind] = (ns[(count - 1) / 2] + ns[count / 2]) / 2;
    }
    return usual;
}

void baseline_find_departure(const struct baseline *baseline, const struct sentinels *reading,
                             bool locked, struct buffer *reason)
{
    const struct sentinels usual = baseline_usual(baseline);

    for (size_t kind = 0; kind < SENTINEL_COUNT && baseline->count > 0; kind++) {
        const int64_t percent =
            locked ? limits[kind].locked_percent : limits[kind].unlocked_percent;
        const int64_t low_ns = usual.ns[kind] * 100 / (100 + percent);
        const int64_t high_ns = usual.ns[kind] * (100 + percent) / 100;

        if (reading->ns[kind] < low_ns || reading->ns[kind] > high_ns) {
            buffer_printf(reason, "the %s sentinel took %s, and its limits are %s to %s",
                          sentinel_names[kind], text_latency((double)reading->ns[kind]).text,
                          text_latency((double)low_ns).text, text_latency((double)high_ns).text);
            return;
        }
    }
}

bool baseline_take(struct baseline *baseline, const struct sentinels *reading, bool locked,
                   bool before_job, struct buffer *reason)
{
    AUTO(buffer_free) struct buffer departure = {0};

    baseline_find_departure(baseline, reading, locked, &departure);
    if (departure.size > 0 && before_job && baseline->count < BASELINE_SETTLED) {
        baseline->count = 0;
    } else if (departure.size > 0) {
        buffer_puts(reason, departure.data);
        return false;
    }
    if (baseline->count == BASELINE_FULL)
        return false;
    baseline->readings[baseline->count++] = *reading;
    return true;
}

#include "worker/cli/gpu_wait.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/service/notifier.h"

enum {
    GAP_MS_MIN = 250,
    GAP_MS_MAX = 8000,
    START_MS = 15 * 60 * 1000 /* The unit's TimeoutStartSec, which the wait must not use up. */
};

/* Returns false when it is asked to stop. */
static bool sleep_until(int64_t until_ms, struct loop *loop)
{
    if (!loop) {
        clock_sleep_ms(until_ms - clock_ms());
        return true;
    }
    notifier_extend_start(START_MS);
    do {
        loop_wake_at(loop, until_ms);
        loop_wait(loop);
    } while (loop->stop_requests == 0 && clock_ms() < until_ms);
    return loop->stop_requests == 0;
}

int gpu_wait_probe(const struct gpu_wait *wait, struct inventory *inventory, struct error *err)
{
    const int64_t until_ms = wait->span_ms ? clock_ms() + wait->span_ms : INT64_MAX;
    struct notifier notifier = {0};

    for (int64_t gap_ms = GAP_MS_MIN;; gap_ms = gap_ms < GAP_MS_MAX ? 2 * gap_ms : gap_ms) {
        if (inventory_probe(wait->devices, wait->only_first, inventory, err) == 0)
            return 0;
        if (err->code != ERROR_NOT_READY)
            return -1;
        if (clock_ms() + gap_ms > until_ms)
            return FAIL_WRAP(err, "gave up waiting");
        if (gap_ms == GAP_MS_MIN)
            log_warning("waiting, since %s", err->text);
        if (wait->loop)
            notifier_status(&notifier, err->text);
        inventory_free(inventory);
        if (!sleep_until(clock_ms() + gap_ms, wait->loop))
            return -1;
    }
}

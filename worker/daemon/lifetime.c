#include "worker/daemon/lifetime.h"

#include "common/base/clock.h"

enum stay_end stay_advance(struct stay *stay, bool busy, struct loop *loop)
{
    const int64_t now_ms = clock_ms();

    if (stay->until_ms && now_ms >= stay->until_ms)
        return STAY_TIME_UP;
    if (stay->until_ms)
        loop_wake_at(loop, stay->until_ms);
    if (busy || !stay->idle_ms) {
        stay->idle_since_ms = 0;
        return STAY_ON;
    }
    if (!stay->idle_since_ms)
        stay->idle_since_ms = now_ms;
    if (now_ms >= stay->idle_since_ms + stay->idle_ms)
        return STAY_IDLE;
    loop_wake_at(loop, stay->idle_since_ms + stay->idle_ms);
    return STAY_ON;
}

int64_t stay_left_ms(const struct stay *stay)
{
    const int64_t left_ms = stay->until_ms - clock_ms();

    if (!stay->until_ms)
        return 0;
    return left_ms > 1 ? left_ms : 1;
}

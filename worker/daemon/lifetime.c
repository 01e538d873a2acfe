#include "worker/daemon/lifetime.h"

#include "common/base/clock.h"

enum {
    VETO_WAIT_MS = 3600000
};

enum lifetime_end lifetime_advance(struct lifetime *lifetime, bool busy, bool holds_veto,
                                   struct loop *loop)
{
    const int64_t now_ms = clock_ms();
    const int64_t idle_ms =
        holds_veto && lifetime->idle_ms < VETO_WAIT_MS ? VETO_WAIT_MS : lifetime->idle_ms;

    if (lifetime->until_ms && now_ms >= lifetime->until_ms)
        return LIFETIME_TIME_UP;
    if (lifetime->until_ms)
        loop_wake_at(loop, lifetime->until_ms);
    if (busy || !lifetime->idle_ms || (holds_veto && lifetime->until_ms)) {
        lifetime->idle_since_ms = 0;
        return LIFETIME_GOES_ON;
    }
    if (!lifetime->idle_since_ms)
        lifetime->idle_since_ms = now_ms;
    if (now_ms >= lifetime->idle_since_ms + idle_ms)
        return LIFETIME_IDLE;
    loop_wake_at(loop, lifetime->idle_since_ms + idle_ms);
    return LIFETIME_GOES_ON;
}

int64_t lifetime_left_ms(const struct lifetime *lifetime)
{
    const int64_t left_ms = lifetime->until_ms - clock_ms();

    if (!lifetime->until_ms)
        return 0;
    return left_ms > 1 ? left_ms : 1;
}

const char *lifetime_name(const struct lifetime *lifetime)
{
    if (!lifetime->idle_ms && !lifetime->until_ms)
        return NULL;
    return lifetime->is_rental ? "rental" : "pilot";
}

#include "common/service/notifier.h"

#include <inttypes.h>
#include <string.h>
#include <systemd/sd-daemon.h>

#include "common/base/clock.h"

enum {
    FEEDS_PER_PERIOD = 3
};

void notifier_extend_start(int64_t span_ms)
{
    (void)sd_notifyf(0, "EXTEND_TIMEOUT_USEC=%" PRId64, span_ms * 1000);
}

void notifier_ready(struct notifier *notifier)
{
    uint64_t period_us;

    if (sd_watchdog_enabled(0, &period_us) > 0)
        notifier->watchdog_ms = (int64_t)(period_us / 1000);
    (void)sd_notify(0, "READY=1");
}

void notifier_reloading(void)
{
    (void)sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_ns() / 1000);
}

void notifier_stopping(void)
{
    (void)sd_notify(0, "STOPPING=1");
}

void notifier_status(struct notifier *notifier, const char *text)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");
    char status[sizeof(notifier->status)];

    TEXT_COPY(status, clean);
    if (text_equal(status, notifier->status))
        return;
    TEXT_COPY(notifier->status, status);
    (void)sd_notifyf(0, "STATUS=%s", status);
}

void notifier_feed(struct notifier *notifier, struct loop *loop)
{
    const int64_t every_ms = notifier->watchdog_ms / FEEDS_PER_PERIOD;

    if (notifier->watchdog_ms == 0)
        return;
    if (clock_ms() >= notifier->fed_ms + every_ms) {
        notifier->fed_ms = clock_ms();
        (void)sd_notify(0, "WATCHDOG=1");
    }
    loop_wake_at(loop, notifier->fed_ms + every_ms);
}

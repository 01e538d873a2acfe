/* NVML gives an Xid only to a process that was listening, and a trial that crashes or is killed
 * cannot pass on what it heard. So another process listens, from before a job until after it. */
#include "worker/timing/cuda/backend.h"

#include <signal.h>
#include <string.h>

#include "common/base/clock.h"
#include "worker/timing/cuda/monitor.h"

enum {
    WAIT_MS = 50,
    COUNT_GAP_MS = 250,
    PREFIX_BYTES = 4, /* "GPU-" or "MIG-" */
    UUID_BYTES = 36
};

static bool is_asked_to_end(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
}

/* The request is looked at before each wait, so that no Xid from before it is left unread. */
static void follow(const struct monitor *monitor, bool listening, struct health *health)
{
    int64_t count_at_ms = clock_ms() + COUNT_GAP_MS;

    while (!*health->hardware_fault) {
        const bool ending = is_asked_to_end();
        enum monitor_news news = MONITOR_DEAF;

        if (listening)
            news = monitor_wait(monitor, WAIT_MS, health);
        else
            clock_sleep_ms(WAIT_MS);
        listening = news != MONITOR_DEAF;
        /* The driver shows a trial only the processes of its own sandbox. */
        if (!*health->hardware_fault && clock_ms() >= count_at_ms) {
            const int64_t others = monitor_count_others(monitor);

            if (others > health->foreign_processes)
                health->foreign_processes = others;
            count_at_ms = clock_ms() + COUNT_GAP_MS;
        }
        if (ending && news != MONITOR_EVENT)
            return;
    }
}

int cuda_watch(const char *id, void (*report_take)(void *context, json_t *report), void *context,
               struct error *err)
{
    struct health health = {0};
    sigset_t ending;

    if (strlen(id) != PREFIX_BYTES + UUID_BYTES)
        return FAIL_AS(err, ERROR_USAGE, "expected GPU- and a UUID, found %s", id);
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigprocmask(SIG_BLOCK, &ending, NULL);

    struct monitor *monitor = monitor_open(id + PREFIX_BYTES, err);
    if (!monitor)
        return -1;

    const bool listening = monitor_listen(monitor, &health);
    report_take(context, json_pack("{so}", "health", health_encode(&health)));
    follow(monitor, listening, &health);
    monitor_read_ecc(monitor, &health);
    report_take(context, json_pack("{so}", "health", health_encode(&health)));
    monitor_destroy(monitor);
    return 0;
}

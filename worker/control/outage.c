#include "worker/control/outage.h"

#include "common/base/clock.h"
#include "common/base/log.h"

enum {
    RETRY_MS_MIN = 2000,
    RETRY_MS_MAX = 5 * 60 * 1000,
};

void outage_begin(struct outage *outage, const struct control *failed)
{
    const char *reason = control_failure(failed);

    outage->spec = *control_rest(failed);
    if (!outage->reason) {
        log_error("slot %d is paused: %s", outage->spec.slot, reason);
        outage->retry_ms = RETRY_MS_MIN;
    }
    free(outage->reason);
    outage->reason = xstrdup(reason);
    outage->due_ms = clock_ms() + outage->retry_ms;
    outage->retry_ms = 2 * outage->retry_ms < RETRY_MS_MAX ? 2 * outage->retry_ms : RETRY_MS_MAX;
}

void outage_advance(struct outage *outage, bool idle, struct loop *loop)
{
    if (outage->reason && !outage->control && idle && clock_ms() >= outage->due_ms)
        outage->control = control_start(&outage->spec, NULL);

    const enum control_state state =
        outage->control ? control_advance(outage->control, loop) : CONTROL_BUSY;
    if (state != CONTROL_BUSY) {
        struct control *ended = outage->control;

        outage->control = NULL;
        if (state == CONTROL_PASSED)
            outage_end(outage, "the known good package passes again");
        else if (outage->reason)
            outage_begin(outage, ended);
        control_destroy(ended);
        loop_wake_now(loop);
    }
    if (outage->reason && !outage->control && idle)
        loop_wake_at(loop, outage->due_ms);
}

void outage_end(struct outage *outage, const char *why)
{
    if (!outage->reason)
        return;
    log_info("slot %d takes jobs again: %s", outage->spec.slot, why);
    free(outage->reason);
    outage->reason = NULL;
    if (outage->control)
        control_stop(outage->control);
}

void outage_free(struct outage *outage)
{
    control_destroy(outage->control);
    free(outage->reason);
    *outage = (struct outage){0};
}

#include "worker/daemon/attempt_parts.h"

void attempt_end(struct attempt *attempt, enum attempt_ending ending)
{
    attempt->state = ATTEMPT_ENDED;
    attempt->worker->endings[ending]++;
    if (attempt->runner)
        runner_stop(attempt->runner);
    if (attempt->control)
        control_stop(attempt->control);
    /* Now, so that its end goes before the result or the release. */
    transcript_close(&attempt->reporter.log);
}

void attempt_release(struct attempt *attempt, bool fault, const char *reason)
{
    TELL(fault ? SEVERITY_ERROR : SEVERITY_INFO, attempt, " is released: %s", reason);
    attempt_reporter_release(&attempt->reporter, fault, reason);
    attempt_end(attempt, fault ? ENDING_FAULT : ENDING_HANDED_BACK);
}

void attempt_leave_device(struct attempt *attempt, struct loop *loop)
{
    struct slot_state *slot = attempt_slot_state(attempt);

    if (slot->user != attempt)
        return;
    slot->user = NULL;
    slot_state_set_busy(slot, false);
    if (attempt->hung && slot->quarantine.hung)
        quarantine_on_hung_gone(&slot->quarantine);
    /* An earlier attempt may be waiting for the slot. */
    loop_wake_now(loop);
}

void attempt_on_hung(struct attempt *attempt)
{
    attempt->hung = true;
    quarantine_on_hung(&attempt_slot_state(attempt)->quarantine);
    if (attempt->state != ATTEMPT_ENDED)
        attempt_release(attempt, true, attempt_slot_state(attempt)->quarantine.reason);
}

#include "proto/progress.h"

bool progress_send_with(struct link *link, struct steps *waiting, const struct message *message)
{
    struct message laden = *message;

    if (message_takes_steps(message->type))
        laden.steps = *waiting;
    if (!link_send(link, NULL, &laden))
        return false;
    waiting->count -= laden.steps.count;
    return true;
}

void progress_tell(struct link *link, struct steps *waiting, const struct message *progress)
{
    const int phase = text_index(phase_names, progress->phase);
    const bool urgent = phase == PHASE_BUILT || (phase == PHASE_STARTED && progress->trial <= 1);
    const bool full = waiting->count == MESSAGE_STEPS_MAX;

    /* It would cost the message that carried it. */
    if (progress->sequence > STEP_NUMBER_MAX || progress->case_index > STEP_NUMBER_MAX ||
        !(progress->latency_ns >= 0 && progress->latency_ns <= STEP_LATENCY_NS_MAX))
        return;
    if (link && (urgent || full) && progress_send_with(link, waiting, progress))
        return;
    if (!full)
        *LIST_ADD(waiting) = message_step(progress);
}

#include "worker/uplink/attempt_reporter.h"

#include "common/base/clock.h"

enum {
    LOG_GAP_MS = 250,   /* Each piece of a log is a row in the database. */
    LOG_KEEP_MS = 5000, /* By then the uplink knows if the leader that it was sent to is gone. */
};

void attempt_reporter_free(struct attempt_reporter *reporter)
{
    transcript_free(&reporter->log);
    free(reporter->release_reason);
}

void attempt_reporter_progress(struct attempt_reporter *reporter, const struct progress *progress)
{
    const struct message message = {
        .type = MESSAGE_PROGRESS,
        .attempt = reporter->attempt,
        .sequence = ++reporter->sequence,
        .phase = phase_names[progress->phase],
        .trial = progress->trial,
        .case_index = (int64_t)progress->case_index,
        .status = progress->phase == PHASE_CASE ? run_status_names[progress->status] : NULL,
        .latency_ns = progress->latency_ns,
    };

    uplink_tell_progress(reporter->uplink, &message);
}

void attempt_reporter_release(struct attempt_reporter *reporter, bool fault, const char *reason)
{
    reporter->release_reason = xstrdup(reason);
    reporter->release_fault = fault;
    reporter->release_due = true;
}

void attempt_reporter_repeat_release(struct attempt_reporter *reporter)
{
    reporter->release_due = reporter->release_reason != NULL;
}

void attempt_reporter_repeat_log(struct attempt_reporter *reporter)
{
    reporter->log_sent_bytes = 0;
}

/* Returns whether all of it has left. */
static bool send_log(struct attempt_reporter *reporter)
{
    const struct buffer *kept = &reporter->log.kept;

    while (reporter->log_sent_bytes < kept->size) {
        const size_t left = kept->size - reporter->log_sent_bytes;
        const struct message piece = {
            .type = MESSAGE_LOG,
            .attempt = reporter->attempt,
            .offset = (int64_t)reporter->log_sent_bytes,
            .data = kept->data + reporter->log_sent_bytes,
            .data_size = uplink_room(reporter->uplink, left),
        };

        if (piece.data_size == 0 || !uplink_send(reporter->uplink, &piece))
            return false;
        reporter->log_sent_bytes += piece.data_size;
        reporter->log_due_ms = clock_ms() + LOG_GAP_MS;
    }
    return true;
}

void attempt_reporter_flush(struct attempt_reporter *reporter, bool ended, bool spooled)
{
    const struct message release = {MESSAGE_RELEASE, .attempt = reporter->attempt,
                                    .reason = reporter->release_reason,
                                    .fault = reporter->release_fault};

    if (!ended && clock_ms() < reporter->log_due_ms)
        return;

    const bool has_left = send_log(reporter);
    reporter->release_waits =
        reporter->release_due && !has_left && uplink_is_catching_up(reporter->uplink);
    if (!has_left || !ended)
        return;
    if (spooled || !uplink_joined(reporter->uplink))
        reporter->log_due_ms = clock_ms();
    if (clock_ms() >= reporter->log_due_ms + LOG_KEEP_MS) {
        transcript_free(&reporter->log);
        reporter->log_sent_bytes = 0;
    }
    if (reporter->release_due)
        reporter->release_due = !uplink_send(reporter->uplink, &release);
}

bool attempt_reporter_is_empty(const struct attempt_reporter *reporter)
{
    return !reporter->release_due && reporter->log_sent_bytes == reporter->log.kept.size;
}

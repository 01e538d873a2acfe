#include "worker/uplink/attempt_reporter.h"

#include "common/base/clock.h"

enum {
    LOG_GAP_MS = 250 /* Each piece of a log is a row in the database. */
};

void bulletin_free(struct bulletin *bulletin)
{
    transcript_free(&bulletin->log);
    free(bulletin->release_reason);
}

void bulletin_progress(struct bulletin *bulletin, const struct progress *progress)
{
    const struct message message = {
        .type = MESSAGE_PROGRESS,
        .attempt = bulletin->attempt,
        .sequence = ++bulletin->sequence,
        .phase = phase_names[progress->phase],
        .trial = progress->trial,
        .case_index = (int64_t)progress->case_index,
        .status = progress->phase == PHASE_CASE ? run_status_names[progress->status] : NULL,
        .latency_ns = progress->latency_ns,
    };

    uplink_send(bulletin->uplink, &message);
}

void bulletin_release(struct bulletin *bulletin, bool fault, const char *reason)
{
    bulletin->release_reason = xstrdup(reason);
    bulletin->release_fault = fault;
    bulletin->release_due = true;
}

void bulletin_repeat_release(struct bulletin *bulletin)
{
    bulletin->release_due = bulletin->release_reason != NULL;
}

/* Returns whether all of it has left. */
static bool send_log(struct bulletin *bulletin)
{
    const struct buffer *kept = &bulletin->log.kept;

    while (bulletin->log_sent_bytes < kept->size) {
        const size_t left = kept->size - bulletin->log_sent_bytes;
        const struct message piece = {
            .type = MESSAGE_LOG,
            .attempt = bulletin->attempt,
            .offset = (int64_t)bulletin->log_sent_bytes,
            .data = kept->data + bulletin->log_sent_bytes,
            .data_size = left < CHUNK_BYTES ? left : CHUNK_BYTES,
        };

        if (!uplink_send(bulletin->uplink, &piece))
            return false;
        bulletin->log_sent_bytes += piece.data_size;
        bulletin->log_due_ms = clock_ms() + LOG_GAP_MS;
    }
    return true;
}

void bulletin_flush(struct bulletin *bulletin, bool ended, bool complete)
{
    const struct message release = {MESSAGE_RELEASE, .attempt = bulletin->attempt,
                                    .reason = bulletin->release_reason,
                                    .fault = bulletin->release_fault};

    if (!ended && clock_ms() < bulletin->log_due_ms)
        return;
    if (!send_log(bulletin) || !ended)
        return;
    if (complete) {
        transcript_free(&bulletin->log);
        bulletin->log_sent_bytes = 0;
    }
    if (bulletin->release_due)
        bulletin->release_due = !uplink_send(bulletin->uplink, &release);
}

bool bulletin_is_empty(const struct bulletin *bulletin)
{
    return !bulletin->release_due && bulletin->log.kept.size == 0;
}

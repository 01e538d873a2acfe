#include "worker/uplink/result_sender.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"

/* Longer than the uplink bears silence, so that resending never keeps a dead socket open. */
enum {
    RESEND_MS = 4000
};

/* A result that goes unanswered gives way to the next, so that it cannot hold up the rest. */
static int64_t choose(const struct result_sender *sender)
{
    const size_t count = spool_count(sender->spool);

    for (size_t i = 0; i + 1 < count; i++)
        if (spool_attempt(sender->spool, i) == sender->attempt)
            return spool_attempt(sender->spool, i + 1);
    return spool_attempt(sender->spool, 0);
}

static void send_result(struct result_sender *sender)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct error err;

    if (spool_read(sender->spool, sender->attempt, &result, &err) < 0) {
        log_error_on(uplink_subject(sender->uplink, 0, sender->attempt),
                     "attempt %" PRId64 ": the result is damaged, and kept in spool/refused: %s",
                     sender->attempt, err.text);
        sender->fates[FATE_DAMAGED]++;
        if (spool_set_aside(sender->spool, sender->attempt, &err) < 0)
            log_warning("%s", err.text);
        result_sender_restart(sender);
        return;
    }
    for (size_t offset = 0; offset < result.size; offset += CHUNK_BYTES) {
        const size_t left = result.size - offset;
        const struct message chunk = {
            .type = MESSAGE_RESULT,
            .attempt = sender->attempt,
            .offset = (int64_t)offset,
            .total = (int64_t)result.size,
            .data = result.data + offset,
            .data_size = left < CHUNK_BYTES ? left : CHUNK_BYTES,
        };

        if (!uplink_send(sender->uplink, &chunk))
            break;
    }
    sender->resend_at_ms = clock_ms() + RESEND_MS + (int64_t)(result.size / UPLINK_BYTES_PER_MS);
}

void result_sender_advance(struct result_sender *sender, struct loop *loop)
{
    if (!uplink_joined(sender->uplink) || spool_count(sender->spool) == 0)
        return;
    if (clock_ms() >= sender->resend_at_ms) {
        sender->attempt = choose(sender);
        send_result(sender);
    }
    loop_wake_at(loop, sender->resend_at_ms);
}

bool result_sender_on_answer(struct result_sender *sender, const struct message *answer)
{
    const int64_t attempt = answer->attempt;
    const bool taken = answer->type == MESSAGE_ACK;
    const struct log_subject subject = uplink_subject(sender->uplink, 0, attempt);
    struct error err;

    if (!spool_has(sender->spool, attempt))
        return false;
    sender->fates[taken ? FATE_DELIVERED : FATE_REFUSED]++;
    if (taken)
        log_info_on(subject, "attempt %" PRId64 ": the result is delivered", attempt);
    else
        log_error_on(subject,
                     "attempt %" PRId64 ": the result is refused, and kept in spool/refused: %s",
                     attempt, answer->reason);
    if ((taken ? spool_remove : spool_set_aside)(sender->spool, attempt, &err) < 0)
        log_warning("%s", err.text);
    if (attempt == sender->attempt)
        result_sender_restart(sender);
    return true;
}

void result_sender_restart(struct result_sender *sender)
{
    sender->attempt = 0;
    sender->resend_at_ms = 0;
}

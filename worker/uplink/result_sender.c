#include "worker/uplink/result_sender.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/rerun/packed_envelope.h"

/* Longer than the uplink bears silence, so that resending never keeps a dead socket open. */
enum {
    RESEND_MS = 4000
};

static bool is_under_way(const struct result_sender *sender, int64_t attempt)
{
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX; i++)
        if (sender->under_way[i].attempt == attempt)
            return true;
    return false;
}

/* A result that goes unanswered gives way to the next, so that it cannot hold up the rest. Returns
 * 0 if all are under way. */
static int64_t choose(const struct result_sender *sender, int64_t unanswered)
{
    const size_t count = spool_count(sender->spool);
    size_t start = 0;

    for (size_t i = 0; i < count; i++)
        if (spool_attempt(sender->spool, i) == unanswered)
            start = i + 1;
    for (size_t i = 0; i < count; i++) {
        const int64_t attempt = spool_attempt(sender->spool, (start + i) % count);

        if (attempt == unanswered || !is_under_way(sender, attempt))
            return attempt;
    }
    return 0;
}

static void send_result(struct result_sender *sender, struct sending *sending)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct error err;

    if (spool_read(sender->spool, sending->attempt, &result, &err) < 0) {
        log_error_on(uplink_subject(sender->uplink, 0, sending->attempt),
                     "attempt %" PRId64 ": the result is damaged, and kept in spool/refused: %s",
                     sending->attempt, err.text);
        sender->fates[FATE_DAMAGED]++;
        if (spool_set_aside(sender->spool, sending->attempt, &err) < 0)
            log_warning("%s", err.text);
        *sending = (struct sending){0};
        return;
    }
    if (sender->packs)
        envelopes_pack(&result);
    for (size_t offset = 0; offset < result.size; offset += CHUNK_BYTES) {
        const size_t left = result.size - offset;
        const struct message chunk = {
            .type = MESSAGE_RESULT,
            .attempt = sending->attempt,
            .offset = (int64_t)offset,
            .total = (int64_t)result.size,
            .data = result.data + offset,
            .data_size = left < CHUNK_BYTES ? left : CHUNK_BYTES,
        };

        if (!uplink_send(sender->uplink, &chunk))
            break;
    }

    /* It queues behind the others. */
    int64_t from_ms = clock_ms() + RESEND_MS;
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX; i++)
        if (sender->under_way[i].resend_at_ms > from_ms)
            from_ms = sender->under_way[i].resend_at_ms;
    sending->resend_at_ms = from_ms + (int64_t)(result.size / UPLINK_BYTES_PER_MS);
}

void result_sender_advance(struct result_sender *sender, struct loop *loop)
{
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX && uplink_joined(sender->uplink); i++) {
        struct sending *sending = &sender->under_way[i];

        if (clock_ms() >= sending->resend_at_ms) {
            *sending = (struct sending){choose(sender, sending->attempt)};
            if (!sending->attempt)
                continue;
            send_result(sender, sending);
        }
        loop_wake_at(loop, sending->resend_at_ms);
    }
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
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX; i++)
        if (sender->under_way[i].attempt == attempt)
            sender->under_way[i] = (struct sending){0};
    return true;
}

void result_sender_restart(struct result_sender *sender, const struct message *welcome)
{
    sender->packs = welcome->packed;
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX; i++)
        sender->under_way[i] = (struct sending){0};
}

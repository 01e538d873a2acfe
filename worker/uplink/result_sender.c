#include "worker/uplink/result_sender.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"

/* Longer than the uplink bears silence, so that resending never keeps a dead socket open. */
enum {
    RESEND_MS = 4000
};

/* A result that goes unanswered gives way to the next, so that it cannot hold up the rest. */
static int64_t choose(const struct courier *courier)
{
    const size_t count = spool_count(courier->spool);

    for (size_t i = 0; i + 1 < count; i++)
        if (spool_attempt(courier->spool, i) == courier->attempt)
            return spool_attempt(courier->spool, i + 1);
    return spool_attempt(courier->spool, 0);
}

static void send_result(struct courier *courier)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct error err;

    if (spool_read(courier->spool, courier->attempt, &result, &err) < 0) {
        log_error_on(uplink_subject(courier->uplink, 0, courier->attempt),
                     "attempt %" PRId64 ": the result is damaged, and kept in spool/refused: %s",
                     courier->attempt, err.text);
        courier->fates[FATE_DAMAGED]++;
        if (spool_set_aside(courier->spool, courier->attempt, &err) < 0)
            log_warning("%s", err.text);
        courier_restart(courier);
        return;
    }
    for (size_t offset = 0; offset < result.size; offset += CHUNK_BYTES) {
        const size_t left = result.size - offset;
        const struct message chunk = {
            .type = MESSAGE_RESULT,
            .attempt = courier->attempt,
            .offset = (int64_t)offset,
            .total = (int64_t)result.size,
            .data = result.data + offset,
            .data_size = left < CHUNK_BYTES ? left : CHUNK_BYTES,
        };

        if (!uplink_send(courier->uplink, &chunk))
            break;
    }
    courier->resend_at_ms = clock_ms() + RESEND_MS + (int64_t)(result.size / UPLINK_BYTES_PER_MS);
}

void courier_advance(struct courier *courier, struct loop *loop)
{
    if (!uplink_joined(courier->uplink) || spool_count(courier->spool) == 0)
        return;
    if (clock_ms() >= courier->resend_at_ms) {
        courier->attempt = choose(courier);
        send_result(courier);
    }
    loop_wake_at(loop, courier->resend_at_ms);
}

bool courier_on_answer(struct courier *courier, const struct message *answer)
{
    const int64_t attempt = answer->attempt;
    const bool taken = answer->type == MESSAGE_ACK;
    const struct log_subject subject = uplink_subject(courier->uplink, 0, attempt);
    struct error err;

    if (!spool_has(courier->spool, attempt))
        return false;
    courier->fates[taken ? FATE_DELIVERED : FATE_REFUSED]++;
    if (taken)
        log_info_on(subject, "attempt %" PRId64 ": the result is delivered", attempt);
    else
        log_error_on(subject,
                     "attempt %" PRId64 ": the result is refused, and kept in spool/refused: %s",
                     attempt, answer->reason);
    if ((taken ? spool_remove : spool_set_aside)(courier->spool, attempt, &err) < 0)
        log_warning("%s", err.text);
    if (attempt == courier->attempt)
        courier_restart(courier);
    return true;
}

void courier_restart(struct courier *courier)
{
    courier->attempt = 0;
    courier->resend_at_ms = 0;
}

#include "worker/uplink/result_sender.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/rerun/packed_envelope.h"

enum {
    ANSWER_MS = 3000 /* From when the coordinator has read a result's last chunk. */
};

static void forget(struct sending *sending)
{
    buffer_free(&sending->bytes);
    *sending = (struct sending){0};
}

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

static void begin(struct result_sender *sender, struct sending *sending)
{
    struct error err;

    *sending = (struct sending){choose(sender, sending->attempt)};
    if (!sending->attempt)
        return;
    if (spool_read(sender->spool, sending->attempt, &sending->bytes, &err) == 0) {
        if (sender->packs)
            envelopes_pack(&sending->bytes);
        return;
    }
    log_error_on(uplink_subject(sender->uplink, 0, sending->attempt),
                 "attempt %" PRId64 ": the result is damaged, and kept in spool/refused: %s",
                 sending->attempt, err.text);
    sender->fates[FATE_DAMAGED]++;
    if (spool_set_aside(sender->spool, sending->attempt, &err) < 0)
        log_warning("%s", err.text);
    forget(sending);
}

/* Returns whether all of it has left. */
static bool send_rest(struct result_sender *sender, struct sending *sending)
{
    if (!sending->attempt || sending->sent_ms)
        return true;
    while (sending->sent_bytes < sending->bytes.size) {
        const struct message chunk = {
            .type = MESSAGE_RESULT,
            .attempt = sending->attempt,
            .offset = (int64_t)sending->sent_bytes,
            .total = (int64_t)sending->bytes.size,
            .data = sending->bytes.data + sending->sent_bytes,
            .data_size = uplink_room(sender->uplink, sending->bytes.size - sending->sent_bytes),
        };

        if (chunk.data_size == 0 || !uplink_send(sender->uplink, &chunk))
            return false;
        sending->sent_bytes += chunk.data_size;
    }
    buffer_free(&sending->bytes);
    sending->sent_ms = clock_ms();
    return true;
}

/* The coordinator takes all of one result before the next. */
void result_sender_advance(struct result_sender *sender)
{
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX; i++)
        if (!send_rest(sender, &sender->under_way[i]))
            return;
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX && uplink_joined(sender->uplink); i++) {
        struct sending *sending = &sender->under_way[i];

        if (!sending->attempt ||
            uplink_read_until_ms(sender->uplink) >= sending->sent_ms + ANSWER_MS)
            begin(sender, sending);
        if (!send_rest(sender, sending))
            return;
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
            forget(&sender->under_way[i]);
    return true;
}

void result_sender_restart(struct result_sender *sender, const struct message *welcome)
{
    sender->packs = welcome->packed;
    result_sender_free(sender);
}

void result_sender_free(struct result_sender *sender)
{
    for (size_t i = 0; i < RESULTS_UNDER_WAY_MAX; i++)
        forget(&sender->under_way[i]);
}

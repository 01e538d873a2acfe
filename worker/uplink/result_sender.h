/* Sends the spool's results, a few at a time and again and again, until each is answered. */
#pragma once

#include "worker/storage/spool.h"
#include "worker/uplink/uplink.h"

enum fate {
    FATE_DELIVERED,
    FATE_REFUSED,
    FATE_DAMAGED,
    FATE_COUNT
};

/* Free when zeroed. */
struct sending {
    int64_t attempt;
    struct buffer bytes; /* Until they have left. */
    size_t sent_bytes;
    int64_t sent_ms; /* When the last of them left, or 0. */
};

struct result_sender {
    struct spool *spool;
    struct uplink *uplink;
    struct sending under_way[RESULTS_UNDER_WAY_MAX];
    int64_t fates[FATE_COUNT];
    bool packs;
};

void result_sender_advance(struct result_sender *sender);

void result_sender_free(struct result_sender *sender);

/* Takes an ack or a refusal. True when a result was waiting for it. */
bool result_sender_on_answer(struct result_sender *sender, const struct message *answer);

/* Sends again without waiting, in the form that this coordinator takes. */
void result_sender_restart(struct result_sender *sender, const struct message *welcome);

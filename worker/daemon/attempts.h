/* A worker's attempts, in the order of their ids, which is their turn at a slot. */
#pragma once

#include "worker/daemon/attempt.h"

/* Empty when zeroed but for the worker. */
struct attempts {
    struct worker *worker;
    LIST(struct attempt *) list;
};

void attempts_free(struct attempts *attempts);

/* Takes a welcome, a job, a blob or a cancel. */
void attempts_on_message(struct attempts *attempts, const struct message *message);

/* Every attempt a step further. Devices pass to their next users before any result is signed. */
void attempts_advance(struct attempts *attempts, struct loop *loop);

void attempts_flush(struct attempts *attempts); /* Sends logs and releases. */
void attempts_hand_back(struct attempts *attempts, const char *reason);

json_t *attempts_list_held(const struct attempts *attempts); /* As a heartbeat has them. */
bool attempts_all(const struct attempts *attempts, bool (*holds)(const struct attempt *attempt));

/* A worker's attempts, in the order of their ids, which is their turn at a slot. */
#pragma once

#include "worker/daemon/attempt.h"

/* Empty when zeroed but for the workshop. */
struct roster {
    struct workshop *workshop;
    LIST(struct attempt *) attempts;
};

void roster_free(struct roster *roster);

/* Takes a job, a blob or a cancel. */
void roster_on_message(struct roster *roster, const struct message *message);

/* Every attempt a step further. Devices pass to their next users before any result is signed. */
void roster_advance(struct roster *roster, struct loop *loop);

void roster_flush(struct roster *roster); /* Sends logs and releases. */
void roster_hand_back(struct roster *roster, const char *reason);

json_t *roster_list_held(const struct roster *roster); /* As a heartbeat has them. */
bool roster_all(const struct roster *roster, bool (*holds)(const struct attempt *attempt));

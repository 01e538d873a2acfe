/* The worker's side of the conversation that keeps it known: hello, heartbeats, and the search
 * for the leader among all its addresses when the coordinator falls silent. */
#pragma once

#include "common/base/log.h"
#include "worker/machine/inventory.h"
#include "worker/machine/settings.h"

/* The slowest link that large messages are given time for: 256 kB/s. */
enum {
    UPLINK_BYTES_PER_MS = 256
};

struct uplink;

/* All three must outlive it. */
struct uplink *uplink_new(const struct settings *settings, const struct link_keys *keys,
                          const struct inventory *inventory);

/* Says bye, and gives what is queued a moment to leave. Accepts NULL. */
void uplink_destroy(struct uplink *uplink);

/* Returns true with a message for the caller to free, or false when none waits. A welcome is
 * passed on too: what was sent before it may be lost. */
bool uplink_receive(struct uplink *uplink, struct message *message);

/* Connects, and sends a hello or a heartbeat, as far as they are due. */
void uplink_advance(struct uplink *uplink, const struct message *heartbeat, struct loop *loop);

/* The addresses in the settings have changed: leaves the coordinator, and calls those. */
void uplink_readdress(struct uplink *uplink);

/* The slots have changed: says hello again, in the same session, until that is answered. */
void uplink_announce(struct uplink *uplink);

void uplink_hurry(struct uplink *uplink);               /* Makes the next heartbeat due now. */
const char *uplink_joined(const struct uplink *uplink); /* The leader's address, or NULL. */

/* An event's subject, with the worker's name as a coordinator last gave it. */
struct log_subject uplink_subject(const struct uplink *uplink, int64_t job, int64_t attempt);

/* False when no coordinator has welcomed us, or the queue is full. True promises no delivery. */
bool uplink_send(struct uplink *uplink, const struct message *message);

/* Sends it now, or with a later message; see progress.h. */
void uplink_tell_progress(struct uplink *uplink, const struct message *progress);

void uplink_watch(struct uplink *uplink, struct loop *loop); /* Last before loop_wait(). */

/* The worker's side of the conversation that keeps it known: hello, heartbeats, and the search
 * for the leader among all its addresses when the coordinator falls silent. */
#pragma once

#include "common/base/log.h"
#include "worker/machine/inventory.h"
#include "worker/machine/settings.h"
#include "worker/uplink/window.h"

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
void uplink_advance(struct uplink *uplink, const struct message *heartbeat);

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

/* How many of the `left` bytes of a log or a result may be sent now. After a 0 all get that, until
 * the link has caught up; so those who ask first go first. */
size_t uplink_room(struct uplink *uplink, size_t left);
bool uplink_is_catching_up(const struct uplink *uplink);

/* All that was sent before this time has been read by the coordinator, or is lost. */
int64_t uplink_read_until_ms(const struct uplink *uplink);

struct window *uplink_fetch_window(struct uplink *uplink); /* For all downloads. */

/* Sends it now, or with a later message; see progress.h. */
void uplink_tell_progress(struct uplink *uplink, const struct message *progress);

void uplink_watch(struct uplink *uplink, struct loop *loop); /* Last before loop_wait(). */

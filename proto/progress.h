/* How a worker tells of its progress. What the coordinator schedules by leaves at once. All else
 * waits for a message that leaves anyway, which is a heartbeat at the latest. */
#pragma once

#include "proto/link.h"

/* link_send() for a worker. A message that can carry the steps that wait takes them along. */
bool progress_send_with(struct link *link, struct steps *waiting, const struct message *message);

/* Sends the `progress` message, or adds it to the steps that wait. Without a link, which may be
 * NULL, it waits if there is room. */
void progress_tell(struct link *link, struct steps *waiting, const struct message *progress);

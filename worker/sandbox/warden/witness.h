/* A signal can cut short a call that waits for the broker, which may then never see it. Linux
 * numbers the calls, so the next one shows the gap. The witness is a process under the program's
 * filter that makes one last call, since the program may have died of its own. */
#pragma once

#include "worker/sandbox/warden/broker.h"

/* In the program's process, before it execs. The witness becomes the warden's child, and waits for
 * the end of input on the socket. Returns its id, or -1. */
pid_t witness_start(int socket_fd);

/* Once the program is done, and before what is left of it is killed. Notes as a refusal that a call
 * went without its answer. */
void witness_hear(struct broker *broker);

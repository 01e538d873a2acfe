/* Tells workers, and the log, what a turn has decided. */
#pragma once

#include "coordinator/daemon/peers.h"
#include "coordinator/schedule/turn.h"

/* Only after the commit. */
void announce_decisions(struct peers *peers, const struct turn *turn);

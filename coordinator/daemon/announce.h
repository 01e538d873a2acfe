/* Tells workers, the log and the folder of vetoes what a turn has decided. */
#pragma once

#include "coordinator/daemon/peers.h"
#include "coordinator/schedule/turn.h"

/* Only after the commit. */
void announce_decisions(struct peers *peers, const struct turn *turn);

/* Only after the commit. A restored database may lack a veto that no later rerun repeats, and a
 * rented worker's copy ends with it. So each is kept in the folder too, as a worker's spool has it,
 * for `reprise recover`. A failure is logged. */
void announce_vetoes(const char *folder, const struct turn *turn);

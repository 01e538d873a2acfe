/* Stores what a turn has decided about paired groups. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"

/* It comes after the turn's standings and outcomes, which the end of a pairing reads. */
void pairing_write(struct batch *batch, const struct turn *turn);

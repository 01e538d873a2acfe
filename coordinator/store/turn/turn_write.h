/* Writes a turn's decisions. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"

void turn_write(struct batch *batch, const struct turn *turn, int64_t epoch);

/* One decision of the kind DECISION_SET_STANDING, for an upgrade. */
void turn_write_standing(struct batch *batch, const struct decision *decision);
void turn_write_rerun(struct batch *batch, const struct decision *decision); /* The same. */

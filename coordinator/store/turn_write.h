/* Writes a turn's decisions. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"

void turn_write(struct batch *batch, const struct turn *turn, int64_t epoch);

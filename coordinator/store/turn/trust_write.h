/* A turn's writing of devices, checks, inquiries and doubts. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"

/* It comes after the turn's reruns, so that the reviews which it asks for cover those too. */
void trust_write(struct batch *batch, const struct turn *turn);

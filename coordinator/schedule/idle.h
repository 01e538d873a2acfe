/* The part of the step that counts for how long slots stand idle, and why. docs/reference/views.md
 * has the definition. */
#pragma once

#include "coordinator/schedule/turn.h"

/* Counts the time since the last turn, and now and then hands the counts to the turn to be stored.
 * Leases come and go only in a step, so this must be its first part. */
void idle_count_turn(struct turn *turn);

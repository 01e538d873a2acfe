/* The part of the step that keeps paired campaigns going. */
#pragma once

#include "coordinator/schedule/turn.h"

/* Stores the pairing's order, and if it is due queues its next round or ends it. */
void rounds_answer(struct turn *turn, const struct pairing *pairing);

/* Whether the lane's device has been out of service for so long that its jobs are dropped. */
bool rounds_have_lost_device(const struct turn *turn, const struct lane *lane);

/* A job of a round is through with its record. The next turn then looks at the pairing. */
void rounds_note_end(struct turn *turn, const struct job *job, const struct job_record *record);

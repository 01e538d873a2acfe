/* The part of the step that keeps paired campaigns going. */
#pragma once

#include "coordinator/schedule/turn.h"

/* Stores the pairing's order, and if it is due queues its next round or ends it. */
void rounds_answer(struct turn *turn, const struct pairing *pairing);

/* Whether a queued job of a round is dropped, so that its pairing may go on in another way: its
 * device is lost, or it opens the rounds and no slot can run it. */
bool rounds_drop_job(const struct turn *turn, const struct job *job);

/* Whether the lane's jobs must be read for that, though no slot has room for them. */
bool rounds_may_drop_jobs(const struct turn *turn, const struct fleet *fleet,
                          const struct lane *lane);

/* A job of a round is through with its record. The next turn then looks at the pairing. */
void rounds_note_end(struct turn *turn, const struct job *job, const struct job_record *record);

/* One attempt on this worker, from its order to its signed result in the spool, or its release. */
#pragma once

#include "worker/daemon/worker.h"

struct attempt;

/* The worker must outlive it. Always gives an attempt: one whose order cannot be run has ended
 * already, with a release. */
struct attempt *attempt_new(struct worker *worker, json_t *order);
void attempt_destroy(struct attempt *attempt); /* Accepts NULL. */

/* Counts it in the worker's `builds`. Call it for all attempts before any is advanced. */
void attempt_count_build(const struct attempt *attempt);

/* Fetches, builds, takes the slot when its turn has come, and runs, as far as it can now. Call it
 * for a slot's attempts in their order: each that has not ended counts itself in `in_line`. */
void attempt_advance(struct attempt *attempt, struct loop *loop);

/* What need not delay the slot's next trial: signing, spooling and clearing away. */
void attempt_settle(struct attempt *attempt, struct loop *loop);

/* Sends what is new in the log, and a release that is due. */
void attempt_flush(struct attempt *attempt);

/* A leader that has begun anew may have lost what it had heard of the log. */
void attempt_on_welcome(struct attempt *attempt);

void attempt_on_blob(struct attempt *attempt, const struct message *blob);

/* The job came again. If the attempt was released, that message was lost, and is due again. */
void attempt_on_repeat(struct attempt *attempt);

/* Both kill what runs, and do nothing to an attempt that has ended. Handing back is a release
 * without fault. */
void attempt_cancel(struct attempt *attempt, const char *reason);
void attempt_hand_back(struct attempt *attempt, const char *reason);

int64_t attempt_id(const struct attempt *attempt);
bool attempt_has_ended(const struct attempt *attempt);
bool attempt_cannot_work_alone(const struct attempt *attempt); /* Ended, or lacks its package. */

bool attempt_is_held(const struct attempt *attempt); /* Its lease is still needed. */

/* Whether it has ended, and has neither a child nor anything to send. */
bool attempt_is_spent(const struct attempt *attempt);

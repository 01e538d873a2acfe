/* The coordinator's side of the link: turns workers' messages into a turn's events, and the
 * turn's committed decisions into messages. */
#pragma once

#include "coordinator/schedule/turn.h"
#include "coordinator/store/batch.h"
#include "proto/link.h"

struct reception;

/* The link and the fleet are borrowed. A reception lasts as long as one leadership. */
struct reception *reception_new(struct link *link, struct fleet *fleet);
void reception_destroy(struct reception *reception); /* Accepts NULL. */

/* Reads waiting messages, as many as one turn should hold, and at most one result with
 * `one_result`. Returns whether it read them all. */
bool reception_listen(struct reception *reception, struct turn *turn, bool one_result);

/* While a batch runs: takes a few messages in for the next turn, and changes nothing else. Returns
 * whether it would take more. */
bool reception_gather(struct reception *reception);

/* Whether gathering, or else listening, has more to do though nothing arrives. */
bool reception_has_work(const struct reception *reception, bool gathering);

/* When what it has heard needs the database, or INT64_MAX. */
int64_t reception_due_ms(const struct reception *reception);
bool reception_has_progress(const struct reception *reception); /* Since the last turn. */

/* Adds the queries for that, ahead of the turn's own. The batch must last until
 * reception_answer(). */
void reception_add_deferred(struct reception *reception, const struct turn *turn,
                            struct batch *batch);

/* After the commit. */
void reception_answer(struct reception *reception, const struct turn *turn);

/* What a turn asks of the database, as follows from the turn before it. */
#pragma once

#include "coordinator/store/turn/turn_read.h"

enum scope agenda_scope(const struct turn *last); /* Unless an operator has acted. */

/* Adds the turn's queries. With `anew` it reads the lanes from their start. */
struct turn_rows agenda_ask(struct batch *batch, const struct turn *turn, const struct turn *last,
                            const struct fleet *fleet, enum scope scope, bool anew);

/* Heads were asked for by the last turn's lanes, so a lane that has opened since is unread. */
void agenda_mark_new_lanes(struct turn *turn, const struct turn *last);

/* Adds the statements that say which workers are present, and which of their slots paused. */
void agenda_add_presence(struct batch *batch, struct fleet *fleet);

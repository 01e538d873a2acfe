/* The invariants. They are written from the design, and use none of the product's rules. */
#pragma once

#include "proto/message.h"
#include "tests/sim/delivery/tables.h"

void checks_start(void);

/* After each step. */
void check_world(void);

/* As these happen. */
void check_message(int worker, const struct message *message); /* From a coordinator. */
void check_new_attempt(const struct tables *tables, int attempt);
void check_abandonment(const struct tables *tables, int job);
void check_ending(const struct tables *tables, int attempt);

/* NULL once all the work that the fleet can do is done. */
const char *check_unfinished(void);

/* Connects to PostgreSQL on a thread. Without blocking, libpq would still wait for DNS, and would
 * never give up a silent host for the next. */
#pragma once

#include <libpq-fe.h>

#include "common/base/error.h"

struct dial;

/* A NULL url takes libpq's defaults. Returns NULL when there is no thread or descriptor to be had.
 */
struct dial *dial_start(const char *url);
int dial_fd(const struct dial *dial); /* Readable once it has ended. */

/* NULL until it has ended. Then it frees the dial, and the connection, good or bad, is the
 * caller's.
 */
PGconn *dial_finish(struct dial *dial);
void dial_abandon(struct dial *dial); /* Accepts NULL. */

/* The same connection without a thread, for the caller to finish whether or not it is good. */
PGconn *dial_and_wait(const char *url);

/* Fills err with `what` and libpq's causes, on one line, and returns -1. */
int dial_explain(const PGconn *connection, const char *what, struct error *err);

/* Results on disk, each kept until the coordinator has answered it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"

struct spool;

/* Makes the folder if need be, and finds the results in it. Only one process may use it. */
struct spool *spool_open(const char *folder, struct error *err);
void spool_destroy(struct spool *spool); /* Accepts NULL. */

/* The result, which ends with a newline, waits in memory until spool_save() has written it. */
MUST_CHECK int spool_add(struct spool *spool, int64_t attempt, const struct buffer *result,
                         struct error *err);

/* On success every result is durable. One that cannot be written goes on waiting in memory. */
MUST_CHECK int spool_save(struct spool *spool, struct error *err);
bool spool_is_durable(const struct spool *spool);

/* Fails for a file that was cut short. */
MUST_CHECK int spool_read(const struct spool *spool, int64_t attempt, struct buffer *result,
                          struct error *err);

/* Writes envelopes to a file in any folder, as durably as a spool's and under such a name. */
MUST_CHECK int spool_keep(const char *folder, int64_t attempt, const struct buffer *envelopes,
                          struct error *err);
bool spool_kept(const char *folder, int64_t attempt);

/* The attempts whose results wait, in the order in which they came. */
size_t spool_count(const struct spool *spool);
int64_t spool_attempt(const struct spool *spool, size_t place);
bool spool_has(const struct spool *spool, int64_t attempt);

/* After either, the result no longer waits, even on failure; a file that stayed is found again by
 * the next spool_open(). Setting aside moves it to the folder `refused`. */
MUST_CHECK int spool_remove(struct spool *spool, int64_t attempt, struct error *err);
MUST_CHECK int spool_set_aside(struct spool *spool, int64_t attempt, struct error *err);

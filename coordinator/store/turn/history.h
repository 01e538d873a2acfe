/* A record's reruns, and other objects that queries build as JSON. */
#pragma once

#include "coordinator/evidence/level.h"
#include "coordinator/store/batch.h"

/* From what history_of() returns, or NULL. The caller frees the list of reruns. */
void history_decode(const json_t *reruns, struct history *history);

/* The same, from a row of the view record_state. */
void history_read(const struct rows *rows, size_t row, struct history *history);

/* As with a column, a null reads as 0 or NULL, and a missing member is our bug. */
const json_t *built_member(const json_t *object, const char *key);
int64_t built_integer(const json_t *object, const char *key);
const char *built_text(const json_t *object, const char *key);

/* A msgpack map as a JSON object, with the binary value of its key "data" kept apart. */
#pragma once

#include "common/json/json_doc.h"

/* A value of one byte takes up to 200 once it is read. */
enum {
    PACK_VALUES_MAX = 1 << 17
};

/* Leaves "data" out when data is NULL. */
void pack_write(const json_t *object, const void *data, size_t data_size, struct buffer *frame);

/* *data points into the frame, and stays NULL when the map has none. A value that JSON
 * cannot hold becomes null, so that a field from a later version does no harm. */
json_t *pack_read(const void *frame, size_t size, const void **data, size_t *data_size,
                  struct error *err);

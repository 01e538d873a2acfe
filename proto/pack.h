/* A msgpack map as a JSON object, with its keys "data" and "steps" kept apart. */
#pragma once

#include "common/json/json_doc.h"
#include "proto/steps.h"

/* A value of one byte takes up to 200 once it is read. */
enum {
    PACK_VALUES_MAX = 1 << 17
};

/* Empty when zeroed. */
struct pack_apart {
    const void *data; /* Binary; NULL for none. */
    size_t data_size;
    struct steps steps;
};

void pack_write(const json_t *object, const struct pack_apart *apart, struct buffer *frame);

/* The data stays in the frame, and the caller frees the steps either way. A value that JSON cannot
 * hold becomes null, so that a field from a later version does no harm. */
json_t *pack_read(const void *frame, size_t size, struct pack_apart *apart, struct error *err);

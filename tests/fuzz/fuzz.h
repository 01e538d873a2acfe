/* What the fuzz targets share. A broken invariant is a failed assertion. */
#pragma once

#include <assert.h>
#include <string.h>

#include "common/json/json_doc.h"

/* Returns 0, or -1 for an input that the parser refused. */
int fuzz_one(const char *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The digests that the intake finds in these bytes, a line each. Returns -1 if it refuses them. */
int fuzz_intake(const void *data, size_t size, bool skip_invalid, struct buffer *digests);

/* A new value that was written as JSON and read again. */
json_t *fuzz_rewrite(const json_t *value);

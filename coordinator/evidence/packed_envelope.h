/* An envelope as the database holds it: one zstd frame, of the statement, the envelope without its
 * payload's base64, and two numbers. docs/reference/operations.md describes it for other readers.
 */
#pragma once

#include "common/rerun/envelope.h"

/* Appends the packed form of an envelope that has given this payload, which it uses as room. */
void envelope_pack(const char *envelope, size_t size, struct payload *payload,
                   struct buffer *packed);

/* Appends the very bytes that were packed, or the stored ones if those were never packed. */
MUST_CHECK int envelope_unpack(const struct buffer *stored, struct buffer *envelope,
                               struct error *err);

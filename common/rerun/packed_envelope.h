/* An envelope as it travels and as the database holds it: one zstd frame, of the statement, the
 * envelope without its payload's base64, and two numbers. docs/reference/protocol.md describes it.
 * A packed result is a row of such frames, where a plain one has lines. */
#pragma once

#include "common/rerun/envelope.h"

bool envelope_is_packed(const void *bytes, size_t size);

/* Appends the packed form of an envelope that has given this payload, which it uses as room. */
void envelope_pack(const char *envelope, size_t size, struct payload *payload,
                   struct buffer *packed);

/* Appends the very bytes that were packed, or the stored ones if those were never packed. */
MUST_CHECK int envelope_unpack(const struct buffer *stored, struct buffer *envelope,
                               struct error *err);

/* As envelope_open(), for the first frame of these bytes. Tells how many of them it has. */
MUST_CHECK int envelope_open_packed(const char *frames, size_t size, const struct public_key *key,
                                    struct payload *payload, size_t *frame_size, struct error *err);

/* Packs a plain result in place, unless it would then be past the limit. */
void envelopes_pack(struct buffer *result);

/* Appends the plain form of a packed result, with an LF after each envelope. */
MUST_CHECK int envelopes_unpack(const char *frames, size_t size, struct buffer *lines,
                                struct error *err);

/* The size by which a result of either form counts towards limits: no less than its plain one. */
size_t envelopes_weight(const char *result, size_t size);

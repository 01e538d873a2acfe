/* The lines of a file, unpacked and decoded in bounded memory. They are not yet checked to be
 * UTF-8. */
#pragma once

#include "common/textfile/encoding.h"
#include "coordinator/import/intake.h"
#include "coordinator/import/unpack.h"

/* Ready when zeroed apart from the first two fields, which are borrowed. */
struct stream {
    struct unpack *unpack;
    const struct intake_observer *observer;
    size_t line; /* The number of the line last read. */

    struct decoder decoder;
    struct buffer decoded;
    size_t given_bytes; /* Of decoded. */
    uint64_t total_bytes;
    bool ended;
};

/* Appends the next line, with its newline, to text. Returns 1, or 0 at the end, or -1: when text
 * would pass bytes_max, the stream passes 16 GiB, or it cannot be unpacked or decoded. */
MUST_CHECK int stream_read_line(struct stream *stream, size_t bytes_max, struct buffer *text,
                                struct error *err);
void stream_free(struct stream *stream);

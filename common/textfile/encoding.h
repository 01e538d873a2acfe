/* Text as editors and shells save it, turned into UTF-8 with no byte order mark and with LF for
 * every line end. It may be UTF-8, or UTF-16 of either order with or without a mark. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/buffer.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum encoding {
    ENCODING_UNKNOWN,
    ENCODING_UTF8,
    ENCODING_UTF16_LITTLE,
    ENCODING_UTF16_BIG
};

/* Ready when zeroed. */
struct decoder {
    enum encoding encoding;
    uint32_t high_surrogate;
    bool after_return;
};

/* Appends the next block's text to out. The first block tells the encoding, and a file that is no
 * text is refused as what it is: a zip archive, a PDF. Every block but the last has an even size.
 * UTF-8 is passed on unchecked. */
MUST_CHECK int decoder_feed(struct decoder *decoder, const char *block, size_t size,
                            struct buffer *out, struct error *err);
MUST_CHECK int decoder_finish(const struct decoder *decoder, struct error *err);

/* Refuses NUL bytes and what is not UTF-8, with the line, counting from first_line. */
MUST_CHECK int encoding_check(const char *text, size_t size, size_t first_line, struct error *err);

/* Decodes and checks a whole text, in place. */
MUST_CHECK int encoding_decode(struct buffer *text, struct error *err);

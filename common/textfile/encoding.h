/* Text as editors and shells save it, turned into UTF-8 with no byte order mark and with LF for
 * every line end. It may be UTF-8 with or without a mark, or UTF-16 with one. */
#pragma once

#include <iconv.h>
#include <stdbool.h>

#include "common/base/buffer.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Ready when zeroed. */
struct decoder {
    bool started;
    iconv_t utf16;            /* NULL for UTF-8. */
    struct buffer unfinished; /* The start of a character that the next block ends. */
    bool after_return;
};

/* Appends the next block's text to out. The first block holds the whole mark, if there is one.
 * UTF-8 is passed on unchecked. */
MUST_CHECK int decoder_feed(struct decoder *decoder, const char *block, size_t size,
                            struct buffer *out, struct error *err);
MUST_CHECK int decoder_finish(const struct decoder *decoder, struct error *err);
void decoder_free(struct decoder *decoder);

/* Refuses NUL bytes and what is not UTF-8, with the line, counting from first_line. */
MUST_CHECK int encoding_check(const char *text, size_t size, size_t first_line, struct error *err);

/* Decodes and checks a whole text, in place. */
MUST_CHECK int encoding_decode(struct buffer *text, struct error *err);

#include "common/textfile/encoding.h"

#include <errno.h>
#include <string.h>

#include "common/base/text.h"

static void put_utf8(struct decoder *decoder, const char *text, size_t size, struct buffer *out)
{
    for (const char *end = text + size; text < end;) {
        text += decoder->after_return && *text == '\n';

        const char *stop = memchr(text, '\r', (size_t)(end - text));
        buffer_append(out, text, (size_t)((stop ? stop : end) - text));
        decoder->after_return = stop != NULL;
        if (!stop)
            return;
        buffer_append(out, "\n", 1);
        text = stop + 1;
    }
}

static int put_utf16(struct decoder *decoder, const char *block, size_t size, struct buffer *out,
                     struct error *err)
{
    AUTO(buffer_free) struct buffer raw = decoder->unfinished;

    decoder->unfinished = (struct buffer){0};
    buffer_append(&raw, block, size);

    /* Two bytes of UTF-16 make up to three of UTF-8. */
    size_t room = raw.size / 2 * 3 + 1;
    AUTO_FREE char *text = xrealloc(NULL, room);
    char *from = raw.data;
    char *to = text;
    size_t left = raw.size;

    if (iconv(decoder->utf16, &from, &left, &to, &room) == SIZE_MAX && errno != EINVAL)
        return FAIL(err, "the UTF-16 text is damaged: it holds half of a surrogate pair");
    buffer_append(&decoder->unfinished, from, left);
    put_utf8(decoder, text, (size_t)(to - text), out);
    return 0;
}

static bool has_mark(const char *block, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(block, mark, strlen(mark)) == 0;
}

int decoder_feed(struct decoder *decoder, const char *block, size_t size, struct buffer *out,
                 struct error *err)
{
    const bool first = !decoder->started;

    decoder->started = true;
    if (first && (has_mark(block, size, "\xFF\xFE") || has_mark(block, size, "\xFE\xFF"))) {
        iconv_t utf16 = iconv_open("UTF-8", "UTF-16");

        if ((intptr_t)utf16 == -1)
            return FAIL(err, "it is UTF-16, which this host's iconv lacks; save it as UTF-8");
        decoder->utf16 = utf16;
    }
    if (decoder->utf16)
        return put_utf16(decoder, block, size, out, err);

    const size_t mark =
        first && has_mark(block, size, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    put_utf8(decoder, block + mark, size - mark, out);
    return 0;
}

int decoder_finish(const struct decoder *decoder, struct error *err)
{
    if (decoder->unfinished.size > 0)
        return FAIL(err, "the UTF-16 text is cut off in the middle of a character");
    return 0;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder->utf16)
        iconv_close(decoder->utf16);
    buffer_free(&decoder->unfinished);
}

int encoding_check(const char *text, size_t size, size_t first_line, struct error *err)
{
    const char *nul = size > 0 ? memchr(text, '\0', size) : NULL;
    size_t line = first_line;

    if (nul)
        return FAIL(err,
                    "line %zu: it holds NUL bytes, so it is an archive or another binary file, "
                    "UTF-32, or UTF-16 without a byte order mark; unpack it, or save it as UTF-8",
                    first_line + text_line_number(text, nul) - 1);
    for (size_t i = 0, length; i < size; i += length) {
        const uint8_t byte = (uint8_t)text[i];

        line += byte == '\n';
        length = byte < 0x80 ? 1 : text_sequence_length(text + i, size - i);
        if (length == 0 && byte >= 0xC2 && size - i < 4 && !memchr(text + i, '\n', size - i))
            return FAIL(err, "line %zu: it is cut off in a character, or is Windows-1252 text",
                        line);
        if (length == 0)
            return FAIL(err,
                        "line %zu: the byte 0x%02X is not UTF-8, so this is Windows-1252 or "
                        "Latin-1 text, or a binary file; save it as UTF-8",
                        line, byte);
    }
    return 0;
}

int encoding_decode(struct buffer *text, struct error *err)
{
    AUTO(buffer_free) struct buffer raw = *text;
    AUTO(decoder_free) struct decoder decoder = {0};

    *text = (struct buffer){0};
    buffer_puts(text, "");
    if (decoder_feed(&decoder, buffer_text(&raw), raw.size, text, err) < 0 ||
        decoder_finish(&decoder, err) < 0)
        return -1;
    return encoding_check(text->data, text->size, 1, err);
}

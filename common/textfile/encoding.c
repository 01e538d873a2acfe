#include "common/textfile/encoding.h"

#include <string.h>

#include "common/base/text.h"

enum {
    SNIFFED_BYTES = 1024
};

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNPACK "; unpack it first"
#define AS_TEXT "; save it as plain text"

static const struct foreign_form {
    const char *magic;
    size_t size;
    const char *what;
    size_t offset;
} foreign_forms[] = {
    {MAGIC("PK\3\4"), "a zip archive, or an office document; unpack it, or save it as plain text"},
    {MAGIC("PK\5\6"), "an empty zip archive"},
    {MAGIC("\3757zXZ\0"), "compressed with xz" UNPACK},
    {MAGIC("1AY&SY"), "compressed with bzip2" UNPACK, 4},
    {MAGIC("\x04\x22\x4D\x18"), "compressed with lz4" UNPACK},
    {MAGIC("\x1F\x8B"), "compressed with gzip" UNPACK},
    {MAGIC("\x28\xB5\x2F\xFD"), "compressed with zstd" UNPACK},
    {MAGIC("7z\xBC\xAF"), "a 7-Zip archive" UNPACK},
    {MAGIC("Rar!\x1A"), "a RAR archive" UNPACK},
    {MAGIC("ustar\0"), "a tar archive" UNPACK, 257},
    {MAGIC("ustar  \0"), "a tar archive" UNPACK, 257},
    {MAGIC("%PDF-"), "a PDF" AS_TEXT},
    {MAGIC("{\\rtf"), "rich text (RTF)" AS_TEXT},
    {MAGIC("\xD0\xCF\x11\xE0"), "an office document" AS_TEXT},
    {MAGIC("bplist00"), "a web archive of Safari" AS_TEXT},
    {MAGIC("From: <Saved by"), "a web archive (MHTML)" AS_TEXT},
    {MAGIC("\x89PNG"), "a PNG picture, and no text"},
    {MAGIC("\xFF\xD8\xFF"), "a JPEG picture, and no text"},
    {MAGIC("\xFF\xFE\0\0"), "UTF-32; save it as UTF-8"},
    {MAGIC("\0\0\xFE\xFF"), "UTF-32; save it as UTF-8"},
    {MAGIC("```"), "in a Markdown fence; remove the lines with ```"},
    {MAGIC("version https://git-lfs"), "a Git LFS pointer; get the file with `git lfs pull`"},
};

static bool holds_at(const char *block, size_t size, size_t offset, const char *bytes, size_t count)
{
    return size >= offset + count && memcmp(block + offset, bytes, count) == 0;
}

/* Our files are mostly ASCII, which in UTF-16 has a NUL in every second byte. */
static enum encoding guess(const char *block, size_t size)
{
    const size_t pairs = (size < SNIFFED_BYTES ? size : SNIFFED_BYTES) / 2;
    size_t little = 0;
    size_t big = 0;

    for (size_t i = 0; i < pairs; i++) {
        little += block[2 * i] && !block[2 * i + 1];
        big += !block[2 * i] && block[2 * i + 1];
    }
    if (pairs < 2)
        return ENCODING_UTF8;
    return 2 * little > pairs ? ENCODING_UTF16_LITTLE
           : 2 * big > pairs  ? ENCODING_UTF16_BIG
                              : ENCODING_UTF8;
}

/* Returns the size of the mark. */
static int detect(struct decoder *decoder, const char *block, size_t size, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(foreign_forms); i++) {
        const struct foreign_form *form = &foreign_forms[i];

        if (holds_at(block, size, form->offset, form->magic, form->size))
            return FAIL(err, "it is %s", form->what);
    }
    const bool little = holds_at(block, size, 0, MAGIC("\xFF\xFE"));
    if (little || holds_at(block, size, 0, MAGIC("\xFE\xFF"))) {
        decoder->encoding = little ? ENCODING_UTF16_LITTLE : ENCODING_UTF16_BIG;
        return 2;
    }
    const bool marked = holds_at(block, size, 0, MAGIC(BYTE_ORDER_MARK));
    decoder->encoding = marked ? ENCODING_UTF8 : guess(block, size);
    return marked ? 3 : 0;
}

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

static void put_point(struct decoder *decoder, uint32_t point, struct buffer *out)
{
    static const uint8_t leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    const size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    char bytes[4];

    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3F));
    bytes[0] = (char)(leads[length] | point);
    put_utf8(decoder, bytes, length, out);
}

static int cut_in_character(struct error *err)
{
    return FAIL(err, "the UTF-16 text is cut off in the middle of a character");
}

static int put_utf16(struct decoder *decoder, const uint8_t *bytes, size_t size, struct buffer *out,
                     struct error *err)
{
    const size_t high = decoder->encoding == ENCODING_UTF16_LITTLE;

    if (size % 2)
        return cut_in_character(err);
    for (size_t i = 0; i < size; i += 2) {
        const uint32_t unit = (uint32_t)bytes[i + high] << 8 | bytes[i + 1 - high];
        const uint32_t before = decoder->high_surrogate;

        if ((unit >> 10 == 0x37) != (before != 0))
            return FAIL(err, "the UTF-16 text is damaged: it holds half of a surrogate pair");
        decoder->high_surrogate = unit >> 10 == 0x36 ? unit : 0;
        if (before)
            put_point(decoder, 0x10000 + ((before & 0x3FF) << 10 | (unit & 0x3FF)), out);
        else if (!decoder->high_surrogate)
            put_point(decoder, unit, out);
    }
    return 0;
}

int decoder_feed(struct decoder *decoder, const char *block, size_t size, struct buffer *out,
                 struct error *err)
{
    const int mark = decoder->encoding == ENCODING_UNKNOWN ? detect(decoder, block, size, err) : 0;

    if (mark < 0)
        return -1;
    size -= (size_t)mark;
    if (decoder->encoding != ENCODING_UTF8)
        return put_utf16(decoder, (const uint8_t *)block + mark, size, out, err);
    put_utf8(decoder, block + mark, size, out);
    return 0;
}

int decoder_finish(const struct decoder *decoder, struct error *err)
{
    return decoder->high_surrogate ? cut_in_character(err) : 0;
}

int encoding_check(const char *text, size_t size, size_t first_line, struct error *err)
{
    size_t line = first_line;

    for (size_t i = 0, length; i < size; i += length) {
        const uint8_t byte = (uint8_t)text[i];

        line += byte == '\n';
        length = byte < 0x80 ? 1 : text_sequence_length(text + i, size - i);
        if (byte == 0)
            return FAIL(err, "line %zu: it is not text: it holds NUL bytes", line);
        if (length == 0 && byte >= 0xC2 && size - i < 4 && !memchr(text + i, '\n', size - i))
            return FAIL(err, "line %zu: it is cut off in a character, or is Windows-1252 text",
                        line);
        if (length == 0)
            return FAIL(err,
                        "line %zu: the byte 0x%02X is not UTF-8, so this is probably Windows-1252 "
                        "or Latin-1 text; save it as UTF-8",
                        line, byte);
    }
    return 0;
}

int encoding_decode(struct buffer *text, struct error *err)
{
    AUTO(buffer_free) struct buffer raw = *text;
    struct decoder decoder = {0};

    *text = (struct buffer){0};
    buffer_puts(text, "");
    if (decoder_feed(&decoder, buffer_text(&raw), raw.size, text, err) < 0 ||
        decoder_finish(&decoder, err) < 0)
        return -1;
    return encoding_check(text->data, text->size, 1, err);
}

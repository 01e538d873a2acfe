#include "coordinator/import/stream.h"

#include <string.h>

#define STREAM_BYTES_MAX (UINT64_C(16) << 30)

enum {
    BLOCK_BYTES = 1 << 16
};

static int decode_block(struct stream *stream, struct error *err)
{
    char block[BLOCK_BYTES];
    const ssize_t size = unpack_read(stream->unpack, block, sizeof(block), err);

    if (size < 0)
        return -1;
    stream->ended = size < BLOCK_BYTES;
    stream->total_bytes += (uint64_t)size;
    if (stream->total_bytes > STREAM_BYTES_MAX)
        return FAIL(err, "larger than the limit of 16 GiB for an import");
    if (!stream->ended && stream->observer->progress) {
        const struct unpack_state state = unpack_state(stream->unpack);

        stream->observer->progress(stream->observer->context, state.done, state.total);
    }
    buffer_truncate(&stream->decoded, 0);
    stream->given_bytes = 0;
    if (decoder_feed(&stream->decoder, block, (size_t)size, &stream->decoded, err) < 0)
        return -1;
    return stream->ended ? decoder_finish(&stream->decoder, err) : 0;
}

/* Files that were joined keep a mark each. */
static void drop_mark(struct buffer *text, size_t start)
{
    const size_t mark = strlen(BYTE_ORDER_MARK);

    if (!text_starts_with(text->data + start, BYTE_ORDER_MARK))
        return;
    memmove(text->data + start, text->data + start + mark, text->size - start - mark);
    buffer_truncate(text, text->size - mark);
}

int stream_read_line(struct stream *stream, size_t bytes_max, struct buffer *text,
                     struct error *err)
{
    const size_t before = text->size;

    for (const char *newline = NULL; !newline;) {
        while (stream->given_bytes == stream->decoded.size && !stream->ended)
            if (decode_block(stream, err) < 0)
                return -1;

        const char *unread = buffer_text(&stream->decoded) + stream->given_bytes;
        const size_t left = stream->decoded.size - stream->given_bytes;
        if (left == 0)
            break;
        newline = memchr(unread, '\n', left);

        const size_t size = newline ? (size_t)(newline - unread) + 1 : left;
        if (text->size + size > bytes_max)
            return FAIL(err, "line %zu: larger than the limit of %zu MiB for one document",
                        stream->line + 1, bytes_max >> 20);
        buffer_append(text, unread, size);
        stream->given_bytes += size;
    }
    if (text->size == before)
        return 0;
    drop_mark(text, before);
    stream->line++;
    return 1;
}

void stream_free(struct stream *stream)
{
    decoder_free(&stream->decoder);
    buffer_free(&stream->decoded);
}

#include "worker/sandbox/transcript.h"

#include <string.h>

#include "proto/message.h"

enum {
    MARK_BYTES_MAX = 64,
    TAIL_BYTES = LOG_BYTES_MAX - LOG_HEAD_BYTES - MARK_BYTES_MAX,
};

static void trim_tail(struct transcript *transcript)
{
    if (transcript->tail.size <= TAIL_BYTES)
        return;
    transcript->dropped_bytes += transcript->tail.size - TAIL_BYTES;
    buffer_drop_front(&transcript->tail, transcript->tail.size - TAIL_BYTES);
}

void transcript_add(struct transcript *transcript, const void *data, size_t size)
{
    const size_t room =
        transcript->kept.size < LOG_HEAD_BYTES ? LOG_HEAD_BYTES - transcript->kept.size : 0;
    const size_t for_head = size < room ? size : room;

    if (transcript->closed)
        return;
    buffer_append(&transcript->kept, data, for_head);
    buffer_append(&transcript->tail, (const char *)data + for_head, size - for_head);
    /* Trimming moves the whole tail, so it is put off until that pays. */
    if (transcript->tail.size > (size_t)2 * TAIL_BYTES)
        trim_tail(transcript);
}

void transcript_close(struct transcript *transcript)
{
    trim_tail(transcript);
    if (transcript->dropped_bytes > 0)
        buffer_printf(&transcript->kept, "\n[%s bytes left out]\n",
                      text_count((int64_t)transcript->dropped_bytes).text);
    buffer_append(&transcript->kept, buffer_text(&transcript->tail), transcript->tail.size);
    buffer_free(&transcript->tail);
    transcript->dropped_bytes = 0;
    transcript->closed = true;
}

static void append_end(struct buffer *to, const struct buffer *from, size_t bytes_max)
{
    const size_t size = from->size < bytes_max ? from->size : bytes_max;

    buffer_append(to, buffer_text(from) + from->size - size, size);
}

char *transcript_last(const struct transcript *transcript, size_t bytes_max)
{
    AUTO(buffer_free) struct buffer end = {0};

    if (transcript->tail.size < bytes_max)
        append_end(&end, &transcript->kept, bytes_max - transcript->tail.size);
    append_end(&end, &transcript->tail, bytes_max);

    const bool cut = end.size < transcript->kept.size + transcript->tail.size;
    while (end.size > 0 && end.data[end.size - 1] == '\n')
        buffer_truncate(&end, end.size - 1);

    const char *newline = cut ? memchr(end.data, '\n', end.size) : NULL;
    const size_t start = newline ? (size_t)(newline + 1 - end.data) : 0;
    return text_clean(end.data + start, end.size - start, "\n\t");
}

void transcript_free(struct transcript *transcript)
{
    buffer_free(&transcript->kept);
    buffer_free(&transcript->tail);
    transcript->dropped_bytes = 0;
}

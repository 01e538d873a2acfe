#include "common/rerun/packed_envelope.h"

#include <assert.h>
#include <endian.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "common/base/base64.h"
#include "common/rerun/rerun.h"

enum {
    SEARCH_STEP_BYTES = 4096,
    SEARCH_TABLE_LOG = 8,
};

/* Big-endian. Both are 0 for an envelope whose payload would not be written again as it was. */
struct trailer {
    uint32_t statement_bytes;
    uint32_t payload_at;
};

/* Samples are noise in a dozen characters. Coding those is nearly all the gain, and a search for
 * repeats would double the time. A library that refuses a setting still makes a valid frame. */
static ZSTD_CCtx *make_context(void)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();

    assert(context);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, -SEARCH_STEP_BYTES);
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, SEARCH_TABLE_LOG);
    ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, 1);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    return context;
}

static void compress(const char *data, size_t size, struct buffer *frame)
{
    /* Making one takes as long as using it. No frame depends on an earlier one. */
    static _Thread_local ZSTD_CCtx *context;
    AUTO_FREE char *room = xrealloc(NULL, ZSTD_compressBound(size));

    if (!context)
        context = make_context();

    const size_t written = ZSTD_compress2(context, room, ZSTD_compressBound(size), data, size);
    assert(!ZSTD_isError(written));
    buffer_append(frame, room, written);
}

void envelope_pack(const char *envelope, size_t size, struct payload *payload,
                   struct buffer *packed)
{
    struct buffer *room = &payload->signed_bytes;
    const size_t start = payload->text_size > 0 ? room->size - payload->size : room->size;
    const size_t rest_at = payload->text_at + payload->text_size;
    const struct trailer trailer = {htobe32((uint32_t)(room->size - start)),
                                    htobe32((uint32_t)payload->text_at)};

    buffer_append(room, envelope, payload->text_at);
    buffer_append(room, envelope + rest_at, size - rest_at);
    buffer_append(room, &trailer, sizeof(trailer));
    compress(room->data + start, room->size - start, packed);
    payload_free(payload);
}

bool envelope_is_packed(const void *bytes, size_t size)
{
    const uint32_t magic = htole32(ZSTD_MAGICNUMBER); /* No JSON begins so. */

    return size >= sizeof(magic) && memcmp(bytes, &magic, sizeof(magic)) == 0;
}

/* Of the first frame, or of all the bytes where they do not begin with a whole one. */
static size_t first_frame_size(const char *frames, size_t size)
{
    const size_t found = ZSTD_findFrameCompressedSize(frames, size);

    return ZSTD_isError(found) ? size : found;
}

/* The parts lie in the content. */
static int decompress(const char *frame, size_t frame_size, struct buffer *content,
                      struct envelope_parts *parts, struct error *err)
{
    const unsigned long long size = ZSTD_getFrameContentSize(frame, frame_size);
    struct trailer trailer;

    if (!envelope_is_packed(frame, frame_size))
        return FAIL(err, "the packed envelope is no zstd frame");
    if (size < sizeof(trailer) || size > RESULT_BYTES_MAX + sizeof(trailer))
        return FAIL(err, "the packed envelope does not state a size that one can have");

    static _Thread_local ZSTD_DCtx *context;
    if (!context)
        context = ZSTD_createDCtx();
    assert(context);

    const size_t read =
        ZSTD_decompressDCtx(context, buffer_extend(content, size), size, frame, frame_size);
    if (read != size)
        return FAIL(err, "cannot decompress the packed envelope: %s", ZSTD_getErrorName(read));
    memcpy(&trailer, content->data + size - sizeof(trailer), sizeof(trailer));

    const size_t statement_size = be32toh(trailer.statement_bytes);
    const size_t gap_at = be32toh(trailer.payload_at);
    if (statement_size + gap_at > size - sizeof(trailer))
        return FAIL(err, "the packed envelope is shorter than its parts");
    *parts = (struct envelope_parts){content->data, statement_size, content->data + statement_size,
                                     size - sizeof(trailer) - statement_size, gap_at};
    return 0;
}

static void assemble(const struct envelope_parts *parts, struct buffer *envelope)
{
    AUTO_FREE char *payload = base64_encode(parts->statement, parts->statement_size);

    buffer_append(envelope, parts->rest, parts->gap_at);
    buffer_puts(envelope, payload);
    buffer_append(envelope, parts->rest + parts->gap_at, parts->rest_size - parts->gap_at);
}

int envelope_unpack(const struct buffer *stored, struct buffer *envelope, struct error *err)
{
    AUTO(buffer_free) struct buffer content = {0};
    struct envelope_parts parts;

    if (!envelope_is_packed(stored->data, stored->size))
        buffer_append(envelope, stored->data, stored->size);
    else if (decompress(stored->data, stored->size, &content, &parts, err) < 0)
        return -1;
    else
        assemble(&parts, envelope);
    return 0;
}

int envelope_open_packed(const char *frames, size_t size, const struct public_key *key,
                         struct payload *payload, size_t *frame_size, struct error *err)
{
    AUTO(buffer_free) struct buffer content = {0};
    AUTO(buffer_free) struct buffer envelope = {0};
    struct envelope_parts parts;

    *payload = (struct payload){0};
    *frame_size = first_frame_size(frames, size);
    if (decompress(frames, *frame_size, &content, &parts, err) < 0)
        return -1;
    if (memchr(parts.rest, '\n', parts.rest_size))
        return FAIL(err, "the packed envelope has more than one line");
    if (envelope_open_parts(&parts, key, payload))
        return 0;
    payload_free(payload);
    assemble(&parts, &envelope);
    return envelope_open(envelope.data, envelope.size, key, payload, err);
}

void envelopes_pack(struct buffer *result)
{
    AUTO(buffer_free) struct buffer frames = {0};

    for (size_t at = 0, length; at < result->size; at += length + 1) {
        const char *line = result->data + at;
        const char *end = memchr(line, '\n', result->size - at);
        struct payload payload;

        length = end ? (size_t)(end - line) : result->size - at;
        if (length == 0)
            continue;
        envelope_find_payload(line, length, &payload);
        envelope_pack(line, length, &payload, &frames);
    }
    if (frames.size == 0 || envelopes_weight(frames.data, frames.size) > RESULT_BYTES_MAX)
        return;
    buffer_truncate(result, 0);
    buffer_append(result, frames.data, frames.size);
}

int envelopes_unpack(const char *frames, size_t size, struct buffer *lines, struct error *err)
{
    if (envelopes_weight(frames, size) > RESULT_BYTES_MAX)
        return FAIL(err, "the result is larger than the limit of 16 MiB");
    for (size_t at = 0; at < size;) {
        const struct buffer frame = {(char *)frames + at, first_frame_size(frames + at, size - at)};

        if (envelope_unpack(&frame, lines, err) < 0)
            return -1;
        buffer_puts(lines, "\n");
        at += frame.size;
    }
    return 0;
}

size_t envelopes_weight(const char *result, size_t size)
{
    if (!envelope_is_packed(result, size))
        return size;

    size_t content = 0;
    for (size_t at = 0; at < size && content <= RESULT_BYTES_MAX;
         at += first_frame_size(result + at, size - at)) {
        const unsigned long long stated = ZSTD_getFrameContentSize(result + at, size - at);

        /* One that states no size is never decompressed, and neither is any after it. */
        if (stated >= ZSTD_CONTENTSIZE_ERROR)
            break;
        content += stated > RESULT_BYTES_MAX ? RESULT_BYTES_MAX : (size_t)stated;
    }
    return content + content / 3 > size ? content + content / 3 : size;
}

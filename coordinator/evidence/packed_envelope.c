#include "coordinator/evidence/packed_envelope.h"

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

static int assemble(const char *content, size_t size, struct buffer *envelope, struct error *err)
{
    struct trailer trailer;

    size -= sizeof(trailer);
    memcpy(&trailer, content + size, sizeof(trailer));

    const size_t statement_size = be32toh(trailer.statement_bytes);
    const size_t at = be32toh(trailer.payload_at);
    if (statement_size + at > size)
        return FAIL(err, "the stored envelope is shorter than its parts");

    AUTO_FREE char *payload = base64_encode(content, statement_size);
    buffer_append(envelope, content + statement_size, at);
    buffer_puts(envelope, payload);
    buffer_append(envelope, content + statement_size + at, size - statement_size - at);
    return 0;
}

int envelope_unpack(const struct buffer *stored, struct buffer *envelope, struct error *err)
{
    const uint32_t magic = htole32(ZSTD_MAGICNUMBER); /* No JSON begins so. */

    if (stored->size < sizeof(magic) || memcmp(stored->data, &magic, sizeof(magic)) != 0) {
        buffer_append(envelope, stored->data, stored->size);
        return 0;
    }

    const unsigned long long size = ZSTD_getFrameContentSize(stored->data, stored->size);
    if (size < sizeof(struct trailer) || size > RESULT_BYTES_MAX + sizeof(struct trailer))
        return FAIL(err, "the stored envelope does not state a size that one can have");

    AUTO_FREE char *content = xrealloc(NULL, size);
    const size_t read = ZSTD_decompress(content, size, stored->data, stored->size);
    if (read != size)
        return FAIL(err, "cannot decompress the stored envelope: %s", ZSTD_getErrorName(read));
    return assemble(content, size, envelope, err);
}

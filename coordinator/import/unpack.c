#include "coordinator/import/unpack.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include "common/base/text.h"

enum {
    RAW_BYTES = 1 << 16,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

struct unpack {
    FILE *file;
    int64_t file_bytes;
    int64_t read_bytes;
    const char *compression; /* NULL for none. */
    ZSTD_DCtx *zstd;
    z_stream gzip;
    bool inside_frame;
    ZSTD_inBuffer input; /* Whatever the compression. */
    unsigned char raw[RAW_BYTES];
};

static int read_raw(struct unpack *unpack, struct error *err)
{
    unpack->input = (ZSTD_inBuffer){unpack->raw, fread(unpack->raw, 1, RAW_BYTES, unpack->file)};
    unpack->read_bytes += (int64_t)unpack->input.size;
    return ferror(unpack->file) ? FAIL_ERRNO(err, "cannot read it") : 0;
}

static int start(struct unpack *unpack, const char *path, struct error *err)
{
    const unsigned char *raw = unpack->raw;
    struct stat status;

    unpack->file = text_equal(path, "-") ? stdin : fopen(path, "rbe");
    if (!unpack->file)
        return FAIL_ERRNO(err, "cannot open it");
    if (fstat(fileno(unpack->file), &status) == 0 && S_ISREG(status.st_mode))
        unpack->file_bytes = status.st_size;
    if (read_raw(unpack, err) < 0)
        return -1;

    const bool skippable_frame = raw[0] >> 4 == 5 && memcmp(raw + 1, "\x2A\x4D\x18", 3) == 0;
    if (memcmp(raw, "\x1F\x8B", 2) == 0) {
        unpack->compression = "gzip";
        if (inflateInit2(&unpack->gzip, GZIP_WINDOW_BITS) != Z_OK)
            abort();
    } else if (skippable_frame || memcmp(raw, "\x28\xB5\x2F\xFD", 4) == 0) {
        unpack->compression = "zstd";
        unpack->zstd = ZSTD_createDCtx();
        if (!unpack->zstd)
            abort();
    }
    return 0;
}

struct unpack *unpack_open(const char *path, struct error *err)
{
    struct unpack *unpack = xcalloc(1, sizeof(*unpack));

    if (start(unpack, path, err) == 0)
        return unpack;
    unpack_close(unpack);
    return NULL;
}

void unpack_close(struct unpack *unpack)
{
    if (!unpack)
        return;
    if (unpack->file && unpack->file != stdin)
        (void)fclose(unpack->file);
    ZSTD_freeDCtx(unpack->zstd);
    inflateEnd(&unpack->gzip);
    free(unpack);
}

/* Each step moves some input to the output, and returns what is wrong with it, or NULL. */
static const char *step_plain(struct unpack *unpack, ZSTD_outBuffer *output)
{
    const size_t left = unpack->input.size - unpack->input.pos;
    const size_t size = left < output->size - output->pos ? left : output->size - output->pos;

    memcpy((char *)output->dst + output->pos, unpack->raw + unpack->input.pos, size);
    unpack->input.pos += size;
    output->pos += size;
    return NULL;
}

static const char *step_zstd(struct unpack *unpack, ZSTD_outBuffer *output)
{
    const size_t hint = ZSTD_decompressStream(unpack->zstd, output, &unpack->input);

    unpack->inside_frame = hint != 0;
    return ZSTD_isError(hint) ? ZSTD_getErrorName(hint) : NULL;
}

static const char *step_gzip(struct unpack *unpack, ZSTD_outBuffer *output)
{
    z_stream *gzip = &unpack->gzip;

    if (!unpack->inside_frame)
        inflateReset(gzip);
    gzip->next_in = unpack->raw + unpack->input.pos;
    gzip->avail_in = (uInt)(unpack->input.size - unpack->input.pos);
    gzip->next_out = (Bytef *)output->dst + output->pos;
    gzip->avail_out = (uInt)(output->size - output->pos);

    const int status = inflate(gzip, Z_NO_FLUSH);
    unpack->input.pos = unpack->input.size - gzip->avail_in;
    output->pos = output->size - gzip->avail_out;
    unpack->inside_frame = status != Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : zError(status);
}

ssize_t unpack_read(struct unpack *unpack, char *block, size_t size, struct error *err)
{
    ZSTD_outBuffer output = {block, size};

    while (output.pos < size) {
        const size_t before = output.pos;

        if (unpack->input.pos == unpack->input.size && read_raw(unpack, err) < 0)
            return -1;
        if (unpack->input.size == 0 && !unpack->inside_frame)
            break;

        const char *damage = unpack->zstd          ? step_zstd(unpack, &output)
                             : unpack->compression ? step_gzip(unpack, &output)
                                                   : step_plain(unpack, &output);
        if (damage)
            return FAIL(err, "the %s data is damaged: %s; get the file again", unpack->compression,
                        damage);
        if (unpack->inside_frame && unpack->input.size == 0 && output.pos == before)
            return FAIL(err, "the %s data is cut off; get the file again", unpack->compression);
    }
    return (ssize_t)output.pos;
}

struct unpack_state unpack_state(const struct unpack *unpack)
{
    return (struct unpack_state){
        .done = unpack->read_bytes - (int64_t)(unpack->input.size - unpack->input.pos),
        .total = unpack->file_bytes,
        .unreadable = ferror(unpack->file) != 0,
    };
}

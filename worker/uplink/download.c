#include "worker/uplink/download.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/package/files.h"
#include "worker/storage/cache.h"

enum {
    ANSWER_MS = 1000, /* From when the coordinator has read a fetch. */
    MISMATCHES_MAX = 3,
    /* The files, and a line for each. */
    PART_BYTES_MAX = PACKAGE_BYTES_MAX + PACKAGE_FILES_MAX * (PACKAGE_PATH_BYTES_MAX + 32),
};

static void check_digest(struct download *download)
{
    const struct digest found = digest_of(download->bytes.data, download->bytes.size);

    download->complete = digest_equal(&found, &download->digest);
}

static char *aside_path(const struct download *download)
{
    return xasprintf("%s.part", download->path);
}

static void drop_aside(const struct download *download)
{
    AUTO_FREE char *path = aside_path(download);

    unlink(path);
}

void download_start(struct download *download, const struct digest *digest,
                    const char *cache_folder)
{
    struct error err;

    *download = (struct download){
        .digest = *digest,
        .path = xasprintf("%s/" CACHE_PACKAGES "/%s", cache_folder, digest_hex(digest)),
    };
    if (file_read(download->path, PART_BYTES_MAX, &download->bytes, &err) == 0)
        check_digest(download);
    if (download->complete) {
        cache_note_use(download->path);
        return;
    }
    if (file_exists(download->path))
        log_warning("%s is damaged; fetching it again", download->path);
    buffer_free(&download->bytes);

    AUTO_FREE char *aside = aside_path(download);
    if (file_read(aside, PART_BYTES_MAX, &download->bytes, &err) < 0)
        buffer_free(&download->bytes);
}

void download_advance(struct download *download, struct uplink *uplink)
{
    const struct message fetch = {MESSAGE_FETCH, .digest = download->digest.text,
                                  .offset = (int64_t)download->bytes.size,
                                  .limit = (int64_t)uplink_fetch_window(uplink)->bytes};

    /* Not by the clock: each copy of a chunk that is only slow would make the next slower. */
    if (download->complete ||
        (download->asked_ms && uplink_read_until_ms(uplink) < download->asked_ms + ANSWER_MS))
        return;
    download->asked_ms = uplink_send(uplink, &fetch) ? clock_ms() : 0;
}

/* A torn file does no harm, since it is checked when read; nor does a missing one. */
static void keep(const struct download *download)
{
    struct error err;

    if (file_write(download->path, download->bytes.data, download->bytes.size, &err) < 0)
        log_warning("cannot cache a package: %s", err.text);
}

int download_on_blob(struct download *download, struct uplink *uplink, const struct message *blob,
                     struct error *err)
{
    if (download->complete || !text_equal(blob->digest, download->digest.text) ||
        (size_t)blob->offset != download->bytes.size ||
        (blob->data_size == 0 && blob->offset < blob->total))
        return 0;
    if (blob->total > PART_BYTES_MAX)
        return FAIL(err, "%s is larger than the limit of 64 MiB", blob->digest);
    buffer_append(&download->bytes, blob->data, blob->data_size);
    download->has_grown = true;

    struct window *window = uplink_fetch_window(uplink);
    if (download->asked_ms)
        window_learn(window, blob->data_size >= window->bytes, clock_ms() - download->asked_ms);
    download->asked_ms = 0;
    if (download->bytes.size < (size_t)blob->total)
        return 0;
    drop_aside(download);
    check_digest(download);
    if (download->complete) {
        keep(download);
        return 0;
    }
    buffer_free(&download->bytes);
    if (++download->mismatches == MISMATCHES_MAX)
        return FAIL(err, "what came for %s had another digest, %d times", blob->digest,
                    MISMATCHES_MAX);
    return 0;
}

bool download_put_aside(const struct download *download)
{
    AUTO_FREE char *path = aside_path(download);
    struct stat kept;
    struct error err;

    if (!download->has_grown || download->mismatches > 0)
        return false;
    if (download->complete)
        return file_exists(download->path);
    /* Another attempt may have come further. */
    return (stat(path, &kept) == 0 && (size_t)kept.st_size >= download->bytes.size) ||
           file_write(path, download->bytes.data, download->bytes.size, &err) == 0;
}

void download_free(struct download *download)
{
    free(download->path);
    buffer_free(&download->bytes);
    *download = (struct download){0};
}

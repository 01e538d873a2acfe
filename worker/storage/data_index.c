#include "worker/storage/data_index.h"

#include <fts.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/json/json_schema.h"
#include "common/package/input_file.h"

enum {
    INDEX_BYTES_MAX = 64 << 20,
    FILES_MAX = 100000,
    SAVE_GAP_MS = 5000,
    SETTLE_S = 1 /* A file's times are too coarse to show a change that follows at once. */
};

/* clang-format off */
static const struct json_schema index_schema = {SCHEMA_MAP, .key = &schema_text, .item = OBJECT(
    MAY("digest", &schema_digest), /* A file that cannot be read has none. */
    MUST("bytes", &schema_natural),
    MUST("stamp", &schema_text))};
/* clang-format on */

static char *stamp_of(const struct stat *status)
{
    return xasprintf("%ju %jd %jd.%ld %jd.%ld", (uintmax_t)status->st_ino,
                     (intmax_t)status->st_size, (intmax_t)status->st_mtim.tv_sec,
                     status->st_mtim.tv_nsec, (intmax_t)status->st_ctim.tv_sec,
                     status->st_ctim.tv_nsec);
}

json_t *data_index_load(const char *path)
{
    struct error ignored;
    json_auto_t *index = json_doc_read(path, INDEX_BYTES_MAX, &ignored);

    if (index && json_schema_check(index, &index_schema, "", &ignored) == 0)
        return json_incref(index);
    return json_object();
}

int data_index_save(const json_t *index, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    json_doc_canonical(index, &text);
    return file_replace(path, text.data, text.size, 0600, err);
}

bool data_index_is_current(const char *file, const json_t *entry)
{
    struct stat status;
    AUTO_FREE char *stamp = stat(file, &status) == 0 ? stamp_of(&status) : NULL;

    return text_equal(stamp, json_doc_text(entry, "stamp"));
}

/* Entries without digests. Links are followed, and names that start with a dot left out. */
static json_t *survey(const char *folder, size_t *unsettled)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    json_t *found = json_object();

    for (FTSENT *entry; walk && json_object_size(found) < FILES_MAX && (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_info != FTS_F) {
            continue;
        } else if (labs(time(NULL) - entry->fts_statp->st_ctime) <= SETTLE_S) {
            ++*unsettled;
        } else {
            AUTO_FREE char *stamp = stamp_of(entry->fts_statp);

            json_object_set_new(found, entry->fts_path,
                                json_pack("{sI ss}", "bytes", (json_int_t)entry->fts_statp->st_size,
                                          "stamp", stamp));
        }
    }
    if (walk)
        fts_close(walk);
    return found;
}

/* Returns whether any entry went. */
static bool drop_outdated(json_t *index, const json_t *found)
{
    const size_t before = json_object_size(index);
    const char *file;
    json_t *entry;
    void *next;

    json_object_foreach_safe (index, next, file, entry)
        if (!text_equal(json_doc_text(entry, "stamp"),
                        json_doc_text(json_object_get(found, file), "stamp")))
            json_object_del(index, file);
    return json_object_size(index) != before;
}

/* Returns false if the file changed meanwhile. */
static bool hash(const char *file, json_t *entry)
{
    struct digest digest;
    int64_t bytes;
    struct error err;

    if (input_file_digest(file, &digest, &bytes, &err) == 0)
        json_object_set_new(entry, "digest", json_string(digest.text));
    else
        log_warning("leaving out an input file: %s", err.text);
    return data_index_is_current(file, entry);
}

int data_index_refresh(json_t *index, const char *folder, const char *path, size_t *unsettled,
                       struct error *err)
{
    *unsettled = 0;

    json_auto_t *found = survey(folder, unsettled);
    bool changed = drop_outdated(index, found);
    int64_t save_at_ms = 0;
    const char *file;
    json_t *entry;

    json_object_foreach (found, file, entry) {
        if (json_object_get(index, file))
            continue;
        if (changed && clock_ms() >= save_at_ms) {
            if (data_index_save(index, path, err) < 0)
                return -1;
            save_at_ms = clock_ms() + SAVE_GAP_MS;
        }
        if (hash(file, entry))
            json_object_set(index, file, entry);
        else
            ++*unsettled;
        changed = true;
    }
    return changed ? data_index_save(index, path, err) : 0;
}

#include "worker/storage/spool.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/rerun/rerun.h"

struct waiting {
    int64_t attempt;
    struct buffer unsaved; /* Empty once the file has it. */
};

struct spool {
    char *folder;
    LIST(struct waiting) results;
};

static char *path_of(const char *folder, int64_t attempt)
{
    return xasprintf("%s/%" PRId64 ".jsonl", folder, attempt);
}

static void take_up(struct spool *spool, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", spool->folder, name);
    AUTO_FREE char *stem = xmemdup(name, strcspn(name, "."));
    int64_t attempt;

    /* Left by a crash inside file_replace(): that result was never durable, so never sent. */
    if (text_starts_with(name, ".draft-"))
        unlink(path);
    if (!text_to_integer(stem, &attempt) || attempt < 1 || attempt > (int64_t)JSON_DOC_INTEGER_MAX)
        return;

    AUTO_FREE char *expected = path_of(spool->folder, attempt);
    if (text_equal(path, expected))
        *LIST_ADD(&spool->results) = (struct waiting){attempt};
}

struct spool *spool_open(const char *folder, struct error *err)
{
    struct dirent **entries = NULL;

    if (file_make_folder(folder, 0700, err) < 0)
        return NULL;

    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        error_set_errno(err, "cannot open the spool %s", folder);
        return NULL;
    }

    struct spool *spool = xcalloc(1, sizeof(*spool));
    spool->folder = xstrdup(folder);
    for (int i = 0; i < count; i++) {
        take_up(spool, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return spool;
}

void spool_destroy(struct spool *spool)
{
    if (!spool)
        return;
    EACH (waiting, spool->results)
        buffer_free(&waiting->unsaved);
    free(spool->results.items);
    free(spool->folder);
    free(spool);
}

static struct waiting *find(const struct spool *spool, int64_t attempt)
{
    EACH (waiting, spool->results)
        if (waiting->attempt == attempt)
            return waiting;
    return NULL;
}

int spool_add(struct spool *spool, int64_t attempt, const struct buffer *result, struct error *err)
{
    if (result->size > RESULT_BYTES_MAX)
        return FAIL(err, "the result is larger than the limit of 16 MiB");
    if (find(spool, attempt))
        return FAIL(err, "a result of attempt %" PRId64 " is there already", attempt);

    struct waiting *waiting = LIST_ADD(&spool->results);
    *waiting = (struct waiting){attempt};
    buffer_append(&waiting->unsaved, result->data, result->size);
    return 0;
}

int spool_keep(const char *folder, int64_t attempt, const struct buffer *envelopes,
               struct error *err)
{
    AUTO_FREE char *path = path_of(folder, attempt);

    if (file_make_folder(folder, 0700, err) < 0)
        return -1;
    return file_replace(path, envelopes->data, envelopes->size, 0600, err);
}

bool spool_kept(const char *folder, int64_t attempt)
{
    AUTO_FREE char *path = path_of(folder, attempt);

    return file_exists(path);
}

int spool_save(struct spool *spool, struct error *err)
{
    EACH (waiting, spool->results) {
        if (waiting->unsaved.size == 0)
            continue;
        if (spool_keep(spool->folder, waiting->attempt, &waiting->unsaved, err) < 0)
            return -1;
        buffer_free(&waiting->unsaved);
    }
    return 0;
}

bool spool_is_durable(const struct spool *spool)
{
    EACH (waiting, spool->results)
        if (waiting->unsaved.size > 0)
            return false;
    return true;
}

int spool_read(const struct spool *spool, int64_t attempt, struct buffer *result, struct error *err)
{
    AUTO_FREE char *path = path_of(spool->folder, attempt);
    const struct waiting *waiting = find(spool, attempt);

    if (waiting && waiting->unsaved.size > 0)
        buffer_append(result, waiting->unsaved.data, waiting->unsaved.size);
    else if (file_read(path, RESULT_BYTES_MAX, result, err) < 0)
        return -1;
    if (result->size == 0 || result->data[result->size - 1] != '\n')
        return FAIL(err, "%s is cut short", path);
    return 0;
}

size_t spool_count(const struct spool *spool)
{
    return spool->results.count;
}

int64_t spool_attempt(const struct spool *spool, size_t place)
{
    assert(place < spool->results.count);
    return spool->results.items[place].attempt;
}

bool spool_has(const struct spool *spool, int64_t attempt)
{
    return find(spool, attempt) != NULL;
}

static void forget(struct spool *spool, int64_t attempt)
{
    size_t kept = 0;

    EACH (waiting, spool->results) {
        if (waiting->attempt == attempt)
            buffer_free(&waiting->unsaved);
        else
            spool->results.items[kept++] = *waiting;
    }
    spool->results.count = kept;
}

int spool_remove(struct spool *spool, int64_t attempt, struct error *err)
{
    AUTO_FREE char *path = path_of(spool->folder, attempt);

    forget(spool, attempt);
    return unlink(path) < 0 && errno != ENOENT ? FAIL_ERRNO(err, "cannot remove %s", path) : 0;
}

int spool_set_aside(struct spool *spool, int64_t attempt, struct error *err)
{
    AUTO_FREE char *refused = xasprintf("%s/refused", spool->folder);
    AUTO_FREE char *from = path_of(spool->folder, attempt);
    AUTO_FREE char *to = path_of(refused, attempt);

    forget(spool, attempt);
    if (file_make_folder(refused, 0700, err) < 0)
        return -1;
    return rename(from, to) < 0 ? FAIL_ERRNO(err, "cannot move %s to %s", from, refused) : 0;
}

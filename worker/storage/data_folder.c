#include "worker/storage/data_folder.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/rerun/slot.h"
#include "worker/installed/installation.h"
#include "worker/storage/data_index.h"

enum {
    LOOK_GAP_MS = 500,
    RESTART_GAP_MS = 60000
};

struct data_folder {
    char *worker_folder;
    char *index_path;
    struct stat index_status;
    json_t *index;
    bool changed;
    pid_t watcher; /* Or 0. */
    int64_t start_at_ms;
    int64_t look_at_ms;
};

struct data_folder *data_folder_open(const char *worker_folder)
{
    struct data_folder *data = xcalloc(1, sizeof(*data));

    data->worker_folder = xstrdup(worker_folder);
    data->index_path = xasprintf("%s/" DATA_INDEX_FILE, worker_folder);
    data->index = json_object();
    /* What an earlier run left counts only once the watcher has checked it, and saved it anew. */
    (void)stat(data->index_path, &data->index_status);
    return data;
}

void data_folder_destroy(struct data_folder *data)
{
    if (!data)
        return;
    if (data->watcher > 0)
        process_kill(data->watcher);
    json_decref(data->index);
    free(data->worker_folder);
    free(data->index_path);
    free(data);
}

static void keep_watcher(struct data_folder *data)
{
    struct error err;
    int status;

    if (data->watcher > 0 && process_ended(data->watcher, &status)) {
        log_warning("the data folder's watcher %s", process_describe(status).text);
        data->watcher = 0;
    }
    if (data->watcher > 0 || clock_ms() < data->start_at_ms)
        return;

    AUTO_FREE char *program = installation_path("reprise-worker");
    const char *const argv[] = {program, "data", "--watch", "--dir", data->worker_folder, NULL};
    data->start_at_ms = clock_ms() + RESTART_GAP_MS;
    data->watcher = process_start(&(struct process_spec){argv, .error_fd = STDERR_FILENO}, &err);
    if (data->watcher < 0)
        log_warning("cannot watch the data folder: %s", err.text);
}

static void look(struct data_folder *data)
{
    const struct stat *before = &data->index_status;
    struct stat now;

    if (stat(data->index_path, &now) < 0 ||
        (now.st_ino == before->st_ino && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == before->st_mtim.tv_nsec))
        return;

    json_t *index = data_index_load(data->index_path);
    data->changed |= !json_equal(index, data->index);
    data->index_status = now;
    json_decref(data->index);
    data->index = index;
}

bool data_folder_advance(struct data_folder *data, struct loop *loop)
{
    if (clock_ms() >= data->look_at_ms) {
        keep_watcher(data);
        look(data);
        data->look_at_ms = clock_ms() + LOOK_GAP_MS;
    }
    loop_wake_at(loop, data->look_at_ms);

    const bool changed = data->changed;
    data->changed = false;
    return changed;
}

struct sized {
    int64_t bytes;
    struct label mark;
};

static int compare_largest_first(const void *a, const void *b)
{
    const struct sized *left = a;
    const struct sized *right = b;

    return left->bytes == right->bytes  ? strcmp(left->mark.text, right->mark.text)
           : left->bytes > right->bytes ? -1
                                        : 1;
}

json_t *data_folder_marks(const struct data_folder *data, size_t marks_max)
{
    AUTO_FREE struct sized *files = xcalloc(json_object_size(data->index) + 1, sizeof(*files));
    AUTO(strings_free) struct strings marks = {0};
    size_t count = 0;
    const char *path;
    json_t *entry;

    json_object_foreach (data->index, path, entry) {
        const struct digest digest = json_doc_digest_at(entry, "digest");

        if (*digest.text)
            files[count++] =
                (struct sized){json_doc_integer(entry, "bytes", 0), slot_input_mark(&digest)};
    }
    qsort(files, count, sizeof(*files), compare_largest_first);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && text_equal(files[i].mark.text, files[i - 1].mark.text))
            continue;
        if (marks.count == marks_max) {
            log_warning("only the largest %zu files of the data folder are advertised; keep there "
                        "only what the campaigns need",
                        marks_max);
            break;
        }
        strings_add(&marks, files[i].mark.text);
    }
    strings_sort(&marks);
    return json_doc_from_strings(&marks);
}

int data_folder_find(struct data_folder *data, const struct input_file *file, json_t *paths,
                     struct error *err)
{
    const char *path;
    json_t *entry;
    void *next;

    json_object_foreach_safe (data->index, next, path, entry) {
        if (!text_equal(json_doc_text(entry, "digest"), file->digest.text))
            continue;
        if (data_index_is_current(path, entry))
            return json_object_set_new(paths, file->digest.text, json_string(path));
        json_object_del(data->index, path);
        data->changed = true;
    }
    return FAIL(err, "the data folder lacks the input file %s", file->path);
}

json_t *data_folder_entries(const struct data_folder *data, json_t *paths)
{
    json_t *entries = json_object();
    const char *digest;
    json_t *path;

    json_object_foreach (paths, digest, path)
        json_object_set(entries, json_string_value(path),
                        json_object_get(data->index, json_string_value(path)));
    return entries;
}

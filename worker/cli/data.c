#include <sys/resource.h>
#include <time.h>

#include "common/base/clock.h"
#include "common/terminal/table.h"
#include "worker/cli/account.h"
#include "worker/cli/commands.h"
#include "worker/machine/settings.h"
#include "worker/storage/data_index.h"

enum {
    GAP_MS_MIN = 1000,
    GAP_MS_MAX = 60000,
    REST_PER_WORK = 100, /* Walking a large folder must not take much from the trials. */
    NICEST = 19
};

static void print_files(json_t *index, const char *folder, size_t unsettled)
{
    const int64_t files = (int64_t)json_object_size(index);
    struct table table = {0};
    const char *path;
    json_t *entry;

    table_start(&table, "DIGEST|>BYTES|FILE");
    json_object_foreach (index, path, entry) {
        const char *digest = json_doc_text(entry, "digest");

        table_cell(&table, "%s", digest ? digest_short(digest).text : "unreadable");
        table_cell(&table, "%s", text_count(json_doc_integer(entry, "bytes", 0)).text);
        table_cell(&table, "%s", path);
    }
    table_finish(&table);
    command_print("%s%s file%s in %s, and %zu still being written\n", files > 0 ? "\n" : "",
                  text_count(files).text, text_plural(files), folder, unsettled);
}

static int watch(json_t *index, const char *folder, const char *index_path, struct error *err)
{
    const char *path;
    json_t *entry;
    void *next;
    size_t unsettled;

    (void)setpriority(PRIO_PROCESS, 0, NICEST);
    json_object_foreach_safe (index, next, path, entry)
        if (!text_starts_with(path, folder) || !data_index_is_current(path, entry))
            json_object_del(index, path);
    if (data_index_save(index, index_path, err) < 0)
        return -1;
    for (;;) {
        const clock_t began = clock();

        if (data_index_refresh(index, folder, index_path, &unsettled, err) < 0)
            return -1;

        const int64_t gap_ms =
            GAP_MS_MIN + (clock() - began) * REST_PER_WORK * 1000 / CLOCKS_PER_SEC;
        clock_sleep_ms(gap_ms < GAP_MS_MAX ? gap_ms : GAP_MS_MAX);
    }
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO_FREE char *worker_folder = account_enter_folder(arguments, err);
    AUTO(settings_free) struct settings settings = {0};
    size_t unsettled;

    if (!worker_folder || settings_load(worker_folder, &settings, err) < 0)
        return -1;

    AUTO_FREE char *folder = settings_data_folder(&settings, worker_folder);
    AUTO_FREE char *index_path = xasprintf("%s/" DATA_INDEX_FILE, worker_folder);
    json_auto_t *index = data_index_load(index_path);
    if (argument_flag(arguments, "watch"))
        return watch(index, folder, index_path, err);
    if (data_index_refresh(index, folder, index_path, &unsettled, err) < 0)
        return -1;

    json_auto_t *report = json_pack("{so sO sI}", "folder", json_doc_clean_text(folder), "files",
                                    index, "unsettled", (json_int_t)unsettled);
    if (argument_flag(arguments, "json"))
        json_doc_print(report);
    else
        print_files(index, folder, unsettled);
    return EXIT_DONE;
}

const struct command worker_data_command = {
    .name = "data",
    .operands = "",
    .summary = "List the input files in the worker's data folder, with their digests",
    .details = "Hashes only the files that are new or have changed. `run` does this by itself.",
    .options = {OPTIONS({"dir", "D", WORKER_DIR_HELP},
                        {"watch", NULL, "print nothing, and keep the index up to date for `run`"}),
                command_json_option},
    .run = run,
};

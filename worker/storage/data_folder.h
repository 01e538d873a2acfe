/* The large input files that this worker has. Another process, `reprise-worker data --watch`, walks
 * the folder and hashes them; the daemon only reads that one's index. */
#pragma once

#include "common/package/package.h"
#include "common/rerun/order.h"
#include "common/service/loop.h"

struct data_folder;

struct data_folder *data_folder_open(const char *worker_folder);
void data_folder_destroy(struct data_folder *data); /* Accepts NULL. */

/* Keeps the watcher running. True when the files have changed since the last call. */
bool data_folder_advance(struct data_folder *data, struct loop *loop);

/* The sorted marks of the files; of more than marks_max, the largest, since small ones travel with
 * their package. */
json_t *data_folder_marks(const struct data_folder *data, size_t marks_max);

/* Adds to `paths`, under its digest, where an unchanged file with that digest lies. A file that has
 * changed or gone is forgotten. */
MUST_CHECK int data_folder_find(struct data_folder *data, const struct input_file *file,
                                json_t *paths, struct error *err);

/* The index's entries for those paths, by path, to ask later whether they are still current. */
json_t *data_folder_entries(const struct data_folder *data, json_t *paths);

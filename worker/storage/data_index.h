/* The digests of the files in a worker's data folder. The index is a JSON object that has, for each
 * path, {digest, bytes, stamp}; the stamp changes whenever the file does. */
#pragma once

#include "common/json/json_doc.h"

#define DATA_INDEX_FILE "data-index.json"

json_t *data_index_load(const char *path); /* Empty if it is missing or damaged. */

/* Whether the file is as it was when the entry was made. */
bool data_index_is_current(const char *file, const json_t *entry);

/* Brings the index up to date with the folder, which need not exist, and saves it at `path`
 * whenever it has changed. It hashes only what is new or changed, which may take hours. A file that
 * is still being written is left out, and counted in `unsettled`. */
MUST_CHECK int data_index_refresh(json_t *index, const char *folder, const char *path,
                                  size_t *unsettled, struct error *err);

MUST_CHECK int data_index_save(const json_t *index, const char *path, struct error *err);

/* The cache's folder as a whole: its entries, which of them are in use, and its bound. Several
 * processes may share it. */
#pragma once

#include <stdint.h>

#include "common/base/digest.h"
#include "common/base/error.h"

#define CACHE_FOLDER "cache"
#define CACHE_PACKAGES "packages"
#define CACHE_BUILDS "builds"
#define CACHE_PYTHON "python"
#define CACHE_BYTES_DEFAULT (INT64_C(32) << 30)

/* A file or a folder, which need not exist yet. It is not evicted while it is open. Closed when
 * zeroed. */
struct cache_entry {
    char *path;
    int pin_fd;
};

/* Makes the folder of the `kind`, in which the entry's name is the key and the suffix. */
MUST_CHECK int cache_entry_open(struct cache_entry *entry, const char *cache_folder,
                                const char *kind, const struct digest *key, const char *suffix,
                                struct error *err);
void cache_entry_close(struct cache_entry *entry); /* Which counts as its last use. */

void cache_note_use(const char *path);

struct cache_usage {
    int64_t kept_bytes;
    int64_t removed_bytes;
};

/* Removes entries, the longest unused first, until the rest take at most bytes_max and the disk has
 * room again, or only open ones are left. This may take long. */
MUST_CHECK int cache_trim(const char *cache_folder, int64_t bytes_max, struct cache_usage *usage,
                          struct error *err);

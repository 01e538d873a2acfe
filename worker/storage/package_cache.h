/* The folder in which one Python package keeps what it compiles. It has one user at a time: a
 * second one gets another copy, so that neither waits for, or disturbs, the other. */
#pragma once

#include "worker/storage/cache.h"

/* Closed when zeroed. */
struct package_cache {
    char *folder;
    int lock_fd;
    struct cache_entry copies;
};

/* `key` stands for the package and all that its compiled code depends on. The caller closes it
 * either way. */
MUST_CHECK int package_cache_open(struct package_cache *cache, const char *cache_folder,
                                  const struct digest *key, struct error *err);
void package_cache_close(struct package_cache *cache);

/* Between these two, whoever opens it next finds it empty. The second accepts a closed one. */
MUST_CHECK int package_cache_distrust(const struct package_cache *cache, struct error *err);
void package_cache_trust(const struct package_cache *cache);

void package_cache_discard(const struct package_cache *cache); /* Removes it, for the next user. */

#include "worker/storage/package_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    COPIES_MAX = 256
};

/* The lock lies beside the folder, out of the package's reach. Returns whether we have it. */
static int take_copy(struct package_cache *cache, const char *parent, int copy, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%d.lock", parent, copy);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
        cache->folder = xasprintf("%s/%d", parent, copy);
        cache->lock_fd = fd;
        return 1;
    }

    const int result = errno == EWOULDBLOCK ? 0 : FAIL_ERRNO(err, "cannot lock %s", path);
    close(fd);
    return result;
}

int package_cache_open(struct package_cache *cache, const char *cache_folder,
                       const struct digest *key, struct error *err)
{
    if (cache_entry_open(&cache->copies, cache_folder, CACHE_PYTHON, key, "", err) < 0)
        return -1;

    const char *parent = cache->copies.path;
    int taken = file_make_folder(parent, 0700, err);

    for (int copy = 0; taken == 0 && copy < COPIES_MAX; copy++)
        taken = take_copy(cache, parent, copy, err);
    if (taken == 0)
        return FAIL(err, "%s has its limit of %d users at once", parent, COPIES_MAX);
    if (taken < 0)
        return -1;
    if (lseek(cache->lock_fd, 0, SEEK_END) != 0) {
        package_cache_discard(cache);
        package_cache_trust(cache);
    }
    return file_make_folder(cache->folder, 0700, err);
}

/* The mark is the lock's size, and so outlasts a worker that is killed. */
int package_cache_distrust(const struct package_cache *cache, struct error *err)
{
    return ftruncate(cache->lock_fd, 1) < 0 ? FAIL_ERRNO(err, "cannot mark %s", cache->folder) : 0;
}

void package_cache_trust(const struct package_cache *cache)
{
    if (cache->folder)
        (void)!ftruncate(cache->lock_fd, 0);
}

void package_cache_close(struct package_cache *cache)
{
    if (cache->folder)
        close(cache->lock_fd);
    cache_entry_close(&cache->copies);
    free(cache->folder);
    *cache = (struct package_cache){0};
}

void package_cache_discard(const struct package_cache *cache)
{
    if (cache->folder)
        file_remove_tree(cache->folder);
}

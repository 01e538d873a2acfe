#include "worker/storage/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "worker/sandbox/warden/usage.h"
#include "worker/storage/disk.h"

enum {
    PIN_DIGITS = 15 /* As many of a key's as a file's offset holds. */
};

struct trim_candidate {
    char *path;
    off_t pin;
    int64_t bytes;
    int64_t used_ns;
};

struct trim_candidates {
    struct trim_candidate *items;
    size_t count;
};

/* Each entry has a byte of one empty file to be locked, so that no lock is left to clear away. */
static int open_pins(const char *cache_folder, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/pins", cache_folder);
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    return fd < 0 ? FAIL_ERRNO(err, "cannot open %s", path) : fd;
}

static off_t pin_of(const char *name)
{
    char digits[PIN_DIGITS + 1];

    TEXT_COPY(digits, name);
    return (off_t)strtoull(digits, NULL, 16);
}

static bool lock(int fd, int command, short type, off_t pin)
{
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = pin, .l_len = 1}) == 0;
}

int cache_entry_open(struct cache_entry *entry, const char *cache_folder, const char *kind,
                     const struct digest *key, const char *suffix, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", cache_folder, kind);
    const int fd = file_make_folder(folder, 0700, err) < 0 ? -1 : open_pins(cache_folder, err);

    if (fd < 0)
        return -1;
    *entry = (struct cache_entry){xasprintf("%s/%s%s", folder, digest_hex(key), suffix), fd};
    /* This waits for no more than a rename. */
    if (!lock(fd, F_OFD_SETLKW, F_RDLCK, pin_of(digest_hex(key))))
        return FAIL_ERRNO(err, "cannot lock %s/pins", cache_folder);
    return 0;
}

void cache_note_use(const char *path)
{
    (void)utimensat(AT_FDCWD, path, NULL, 0);
}

void cache_entry_close(struct cache_entry *entry)
{
    if (entry->path) {
        cache_note_use(entry->path);
        close(entry->pin_fd);
    }
    free(entry->path);
    *entry = (struct cache_entry){0};
}

static void list_kind(const char *cache_folder, const char *kind, struct trim_candidates *all)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", cache_folder, kind);
    AUTO(strings_free) struct strings names = {0};
    struct error ignored;

    if (file_list(folder, &names, &ignored) < 0)
        return;
    EACH (name, names) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, *name);
        struct stat status;

        if (strspn(*name, HEX_DIGITS) >= PIN_DIGITS && lstat(path, &status) == 0)
            *LIST_ADD(all) = (struct trim_candidate){
                xstrdup(path), pin_of(*name), usage_of_folder(path),
                status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec};
    }
}

static int compare_oldest_first(const void *a, const void *b)
{
    const struct trim_candidate *left = a;
    const struct trim_candidate *right = b;

    return (left->used_ns > right->used_ns) - (left->used_ns < right->used_ns);
}

/* A folder leaves its name at once, so that nobody finds half of it. */
static bool evict(const struct trim_candidate *candidate, int pins_fd, const char *trash)
{
    if (!lock(pins_fd, F_OFD_SETLK, F_WRLCK, candidate->pin))
        return false;

    const bool gone = unlink(candidate->path) == 0 || rename(candidate->path, trash) == 0;
    (void)lock(pins_fd, F_OFD_SETLK, F_UNLCK, candidate->pin);
    file_remove_tree(trash);
    return gone;
}

int cache_trim(const char *cache_folder, int64_t bytes_max, struct cache_usage *usage,
               struct error *err)
{
    AUTO_FREE char *trash = xasprintf("%s/trash", cache_folder);
    struct trim_candidates all = {0};

    *usage = (struct cache_usage){0};
    if (!file_exists(cache_folder))
        return 0;

    const int pins_fd = open_pins(cache_folder, err);
    if (pins_fd < 0)
        return -1;
    file_remove_tree(trash);
    list_kind(cache_folder, CACHE_PACKAGES, &all);
    list_kind(cache_folder, CACHE_BUILDS, &all);
    list_kind(cache_folder, CACHE_PYTHON, &all);
    if (all.count > 0)
        qsort(all.items, all.count, sizeof(*all.items), compare_oldest_first);
    EACH (candidate, all)
        usage->kept_bytes += candidate->bytes;
    EACH (candidate, all) {
        const bool too_much =
            usage->kept_bytes > bytes_max || disk_free_bytes(cache_folder) < DISK_ROOMY_BYTES;

        if (too_much && evict(candidate, pins_fd, trash)) {
            usage->kept_bytes -= candidate->bytes;
            usage->removed_bytes += candidate->bytes;
        }
        free(candidate->path);
    }
    free(all.items);
    close(pins_fd);
    return 0;
}

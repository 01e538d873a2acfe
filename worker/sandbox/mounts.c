#include "worker/sandbox/mounts.h"

#include <dirent.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "worker/sandbox/warden/warden.h"

enum {
    LINKS_MAX = 40
};

static void add_entry(struct mounts *mounts, const char *path, const char *target,
                      enum mount_access access)
{
    *LIST_ADD(&mounts->entries) =
        (struct mount){xstrdup(path), target ? xstrdup(target) : NULL, access};
}

static void add_links(struct mounts *mounts, const char *path, int depth)
{
    for (const char *end = path; *end && depth < LINKS_MAX;) {
        const char *name = end + strspn(end, "/");
        char target[PATH_MAX] = "";

        end = name + strcspn(name, "/");

        AUTO_FREE char *so_far = xmemdup(path, (size_t)(end - path));
        if (readlink(so_far, target, sizeof(target) - 1) <= 0)
            continue;

        AUTO_FREE char *above = file_folder_of(so_far);
        AUTO_FREE char *folder = file_absolute(above);
        const char *base = folder[1] ? folder : "";
        AUTO_FREE char *link = xasprintf("%s/%.*s", base, (int)(end - name), name);
        AUTO_FREE char *next = *target == '/' ? xstrdup(target) : xasprintf("%s/%s", base, target);
        add_entry(mounts, link, target, MOUNT_LINK);
        add_links(mounts, next, depth + 1);
    }
}

void mounts_add(struct mounts *mounts, const char *path, enum mount_access access)
{
    AUTO_FREE char *real = path && *path == '/' ? realpath(path, NULL) : NULL;

    if (!real)
        return;
    if (access != MOUNT_HIDDEN)
        add_links(mounts, path, 0);
    add_entry(mounts, real, NULL, access);
}

bool mounts_is_reserved(const char *path)
{
    AUTO_FREE char *real = file_absolute(path);

    return file_holds(real, "/tmp") || file_holds(real, "/dev/shm") || file_holds("/proc", real);
}

/* A worker's folder, or a local fleet's. Shown inside a hidden folder, it would be seen. */
static bool has_keys(const char *folder)
{
    AUTO_FREE char *worker = xasprintf("%s/signing.key", folder);
    AUTO_FREE char *coordinator = xasprintf("%s/coordinator.key", folder);

    return file_exists(worker) || file_exists(coordinator);
}

void mounts_add_inferred(struct mounts *mounts, const char *path)
{
    if (!path)
        return;

    AUTO_FREE char *real = file_absolute(path);
    AUTO_FREE char *home = file_absolute(getenv("HOME") ? getenv("HOME") : "/");
    if (!mounts_is_reserved(real) && !file_holds(real, home) && !has_keys(real))
        mounts_add(mounts, path, MOUNT_READ);
}

void mounts_extend(struct mounts *mounts, const struct mounts *more)
{
    EACH (entry, more->entries)
        add_entry(mounts, entry->path, entry->target, entry->access);
}

static int compare_entries(const void *a, const void *b)
{
    const struct mount *left = a;
    const struct mount *right = b;
    const int order = strcmp(left->path, right->path);

    return order ? order : (int)right->access - (int)left->access;
}

static void sort_entries(struct mounts *mounts)
{
    if (mounts->entries.count > 0)
        qsort(mounts->entries.items, mounts->entries.count, sizeof(struct mount), compare_entries);
}

/* What the entries before this one make of its path. */
static enum mount_access access_so_far(const struct mounts *mounts, size_t place)
{
    const struct mount *entries = mounts->entries.items;
    const struct mount *nearest = NULL;

    for (size_t i = 0; i < place; i++) {
        if (entries[i].access == MOUNT_LINK || !file_holds(entries[i].path, entries[place].path) ||
            (i > 0 && text_equal(entries[i].path, entries[i - 1].path)))
            continue;
        if (!nearest || nearest->access != MOUNT_WRITE || entries[i].access != MOUNT_READ)
            nearest = &entries[i];
    }
    return nearest ? nearest->access : MOUNT_HIDDEN;
}

static void add_option(struct strings *argv, const char *name, const char *from, const char *to)
{
    strings_add(argv, name);
    if (from)
        strings_add(argv, from);
    strings_add(argv, to);
}

void mounts_to_options(struct mounts *mounts, struct strings *argv)
{
    AUTO(strings_free) struct strings last = {0};

    sort_entries(mounts);
    for (size_t i = 0; i < mounts->entries.count; i++) {
        const struct mount *entry = &mounts->entries.items[i];
        const enum mount_access above = access_so_far(mounts, i);

        if (entry->access == above || (i > 0 && text_equal(entry->path, entry[-1].path)))
            continue;
        if (entry->access == MOUNT_HIDDEN) {
            add_option(argv, "--tmpfs", NULL, entry->path);
            add_option(&last, "--remount-ro", NULL, entry->path);
        } else if (entry->access == MOUNT_WRITE) {
            add_option(argv, "--bind", entry->path, entry->path);
        } else if (above == MOUNT_HIDDEN) {
            add_option(argv, entry->target ? "--symlink" : "--ro-bind-try",
                       entry->target ? entry->target : entry->path, entry->path);
        }
    }
    strings_extend(argv, &last);
}

/* Landlock can take nothing back. So a folder that holds a hidden one is not granted itself, but
 * all else in it is. */
static void add_grant(const struct mounts *mounts, const char *word, const char *path,
                      struct strings *argv)
{
    bool holds_hidden = false;

    EACH (entry, mounts->entries) {
        if (entry->access == MOUNT_HIDDEN && text_equal(entry->path, path))
            return;
        holds_hidden |= entry->access == MOUNT_HIDDEN && file_holds(path, entry->path);
    }
    if (!holds_hidden) {
        add_option(argv, word, NULL, path);
        return;
    }

    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        AUTO_FREE char *inside = xasprintf("%s/%s", path, entry->d_name);

        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            add_grant(mounts, word, inside, argv);
    }
    closedir(folder);
}

void mounts_to_grants(struct mounts *mounts, struct strings *argv)
{
    sort_entries(mounts);
    for (size_t i = 0; i < mounts->entries.count; i++) {
        const struct mount *entry = &mounts->entries.items[i];
        const enum mount_access above = access_so_far(mounts, i);

        if (i > 0 && text_equal(entry->path, entry[-1].path))
            continue;
        if (entry->access == MOUNT_WRITE)
            add_grant(mounts, WARDEN_WRITE, entry->path, argv);
        else if (entry->access == MOUNT_READ && above == MOUNT_HIDDEN)
            add_grant(mounts, WARDEN_READ, entry->path, argv);
        else if (entry->access == MOUNT_LINK && above == MOUNT_HIDDEN)
            add_option(argv, WARDEN_LINK, NULL, entry->path);
    }
}

void mounts_free(struct mounts *mounts)
{
    EACH (entry, mounts->entries) {
        free(entry->path);
        free(entry->target);
    }
    free(mounts->entries.items);
    *mounts = (struct mounts){0};
}

void mounts_glob(const char *root, const char *pattern, struct strings *paths)
{
    AUTO_FREE char *whole = xasprintf("%s%s", root, pattern);
    glob_t found = {0};

    if (glob(whole, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            strings_add(paths, found.gl_pathv[i]);
    globfree(&found);
}

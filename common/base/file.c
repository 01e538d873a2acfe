#include "common/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/digest.h"

static int read_all(int fd, const char *path, size_t bytes_max, struct buffer *content,
                    struct error *err)
{
    char block[65536];

    for (size_t total = 0;;) {
        const ssize_t got = read(fd, block, sizeof(block));

        if (got == 0)
            return 0;
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return FAIL_ERRNO(err, "cannot read %s", path);
        total += (size_t)got;
        if (total > bytes_max)
            return FAIL(err, "%s is larger than the limit of %s bytes", path,
                        text_count((int64_t)bytes_max).text);
        buffer_append(content, block, (size_t)got);
    }
}

int file_read(const char *path, size_t bytes_max, struct buffer *content, struct error *err)
{
    buffer_append(content, "", 0);
    if (text_equal(path, "-"))
        return read_all(STDIN_FILENO, "standard input", bytes_max, content, err);

    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", path);
    const int result = read_all(fd, path, bytes_max, content, err);
    close(fd);
    return result;
}

int file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = write(fd, (const char *)data + done, size - done);

        if (put < 0 && errno != EINTR)
            return -1;
        if (put > 0)
            done += (size_t)put;
    }
    return 0;
}

/* Sets errno. */
static int create(const char *path, const void *data, size_t size, mode_t mode, bool durable)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);

    if (fd < 0)
        return -1;
    if (file_write_all(fd, data, size) < 0 || (durable && fsync(fd) < 0)) {
        const int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    return close(fd);
}

int file_replace(const char *path, const void *data, size_t size, mode_t mode, struct error *err)
{
    AUTO_FREE char *folder = file_folder_of(path);
    AUTO_FREE char *draft = xasprintf("%s/.draft-%s", folder, nonce_make().text);

    if (create(draft, data, size, mode, true) < 0 || rename(draft, path) < 0) {
        error_set_errno(err, "cannot write %s", path);
        unlink(draft);
        return -1;
    }
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", folder);
    const int result = fsync(fd) < 0 ? FAIL_ERRNO(err, "cannot sync %s", folder) : 0;
    close(fd);
    return result;
}

int file_write(const char *path, const void *data, size_t size, struct error *err)
{
    AUTO_FREE char *folder = file_folder_of(path);

    if (file_make_folder(folder, 0755, err) < 0)
        return -1;
    if (create(path, data, size, 0644, false) < 0)
        return FAIL_ERRNO(err, "cannot write %s", path);
    return 0;
}

int file_make_folder(const char *path, mode_t mode, struct error *err)
{
    AUTO_FREE char *parent = xstrdup(path);

    if (file_is_folder(path))
        return 0;
    for (char *c = parent; *c; c++) {
        if (*c != '/' || c == parent || c[strspn(c, "/")] == '\0')
            continue;
        *c = '\0';
        if (mkdir(parent, 0755) < 0 && errno != EEXIST && !file_is_folder(parent))
            return FAIL_ERRNO(err, "cannot make the folder %s", parent);
        *c = '/';
    }
    if (mkdir(path, mode) < 0 && (errno != EEXIST || !file_is_folder(path)))
        return FAIL_ERRNO(err, "cannot make the folder %s", path);
    return 0;
}

int file_list(const char *folder, struct strings *names, struct error *err)
{
    DIR *dir = opendir(folder);

    if (!dir)
        return FAIL_ERRNO(err, "cannot open the folder %s", folder);
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            strings_add(names, entry->d_name);
    closedir(dir);
    strings_sort(names);
    return 0;
}

static int list_tree(const char *folder, struct strings *entered, struct strings *paths,
                     struct error *err)
{
    AUTO(strings_free) struct strings names = {0};
    AUTO_FREE char *real = file_absolute(folder);

    if (strings_has(entered, real))
        return 0;
    strings_add(entered, real);
    if (file_list(folder, &names, err) < 0)
        return -1;
    EACH (name, names) {
        AUTO_FREE char *path =
            xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", *name);
        struct stat status;

        /* A broken link is listed, so that whoever opens it can tell of it. */
        if (stat(path, &status) < 0 || S_ISREG(status.st_mode))
            strings_add(paths, path);
        else if (S_ISDIR(status.st_mode) && list_tree(path, entered, paths, err) < 0)
            return -1;
    }
    return 0;
}

int file_list_tree(const char *folder, struct strings *paths, struct error *err)
{
    AUTO(strings_free) struct strings entered = {0};

    return list_tree(folder, &entered, paths, err);
}

int file_lock(const char *path, bool wait, struct error *err)
{
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", path);
    if (flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB)) == 0)
        return fd;
    if (errno == EWOULDBLOCK)
        error_set(err, ERROR_FAILED, "another process holds %s", path);
    else
        error_set_errno(err, "cannot lock %s", path);
    close(fd);
    return -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    (void)remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

char *file_read_fact(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    struct buffer text = {0};
    struct error ignored;

    if (file_read(path, 1 << 20, &text, &ignored) < 0)
        buffer_truncate(&text, 0);
    return buffer_release(&text);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_holds(const char *folder, const char *path)
{
    const size_t length = strlen(folder);

    return text_starts_with(path, folder) && (length == 1 || !path[length] || path[length] == '/');
}

const char *file_title(const char *path)
{
    return text_equal(path, "-") ? "standard input" : path;
}

char *file_folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return xstrdup(".");
    return xmemdup(path, slash == path ? 1 : (size_t)(slash - path));
}

char *file_absolute(const char *path)
{
    char *resolved = realpath(path, NULL);
    char here[PATH_MAX];

    if (resolved)
        return resolved;
    if (path[0] == '/' || !getcwd(here, sizeof(here)))
        return xstrdup(path);
    return xasprintf("%s/%s", here, path);
}

char *file_beside_program(const char *name)
{
    AUTO_FREE char *program = file_absolute("/proc/self/exe");
    AUTO_FREE char *folder = file_folder_of(program);

    return xasprintf("%s/%s", folder, name);
}

char *file_find_program(const char *name)
{
    const char *search = getenv("PATH");

    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? xstrdup(name) : NULL;
    for (search = search ? search : "/usr/bin:/bin"; *search; search += *search == ':') {
        const size_t length = strcspn(search, ":");
        char *path = xasprintf("%.*s/%s", (int)length, search, name);

        if (path[0] == '/' && length > 0 && access(path, X_OK) == 0 && !file_is_folder(path))
            return path;
        free(path);
        search += length;
    }
    return NULL;
}

char *file_user_folder(const char *variable, const char *fallback)
{
    const char *base = getenv(variable);
    const char *home = getenv("HOME");

    if (base && base[0] == '/')
        return xasprintf("%s/reprise", base);
    if (!home || !home[0]) {
        const struct passwd *user = getpwuid(geteuid());

        home = user ? user->pw_dir : ".";
    }
    return xasprintf("%s/%s/reprise", home, fallback);
}

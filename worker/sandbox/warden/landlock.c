#include "worker/sandbox/warden/landlock.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/file.h"
#include "worker/sandbox/preload/preload.h"
#include "worker/sandbox/warden/usage.h"

enum {
    ACCESS_ALL = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
    ACCESS_OF_FILES =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE,
    ACCESS_READ =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_USE = ACCESS_READ | LANDLOCK_ACCESS_FS_WRITE_FILE,
    ACCESS_WRITE = ACCESS_ALL & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)
};

/* The program has no terminal, so the last only tells it that. */
static const char *const plain_devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                            "/dev/urandom", "/dev/tty",  NULL};

/* Returns the path's descriptor, or -1. A link gets no rule: what it leads to decides. */
static int allow(int rules_fd, const char *path, uint64_t access)
{
    const int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;

    if (fd < 0)
        return -1;
    if (fstat(fd, &status) == 0 && !S_ISLNK(status.st_mode)) {
        const struct landlock_path_beneath_attr rule = {
            S_ISDIR(status.st_mode) ? access : access & ACCESS_OF_FILES, fd};

        if (syscall(SYS_landlock_add_rule, rules_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0)
            return fd;
    }
    close(fd);
    return -1;
}

/* What cannot be allowed stays closed. */
static void allow_each(int rules_fd, const char *const *paths, size_t count, uint64_t access)
{
    for (size_t i = 0; i < count; i++) {
        const int fd = allow(rules_fd, paths[i], access);

        if (fd >= 0)
            close(fd);
    }
}

static void allow_list(int rules_fd, const struct strings *paths, uint64_t access)
{
    allow_each(rules_fd, (const char *const *)paths->items, paths->count, access);
}

/* All but the processes' folders. A rule holds for an inode, and /proc makes a new one for a name
 * that nobody has open. */
static int allow_machine_facts(int rules_fd, struct error *err)
{
    AUTO(strings_free) struct strings names = {0};

    if (file_list("/proc", &names, err) < 0)
        return -1;
    EACH (name, names) {
        AUTO_FREE char *path = xasprintf("/proc/%s", *name);

        if (!isdigit((unsigned char)**name))
            allow(rules_fd, path, ACCESS_READ);
    }
    return 0;
}

int landlock_make_rules(const struct grants *grants, struct error *err)
{
    const struct landlock_ruleset_attr handled = {.handled_access_fs = ACCESS_ALL};
    const int fd = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

    if (fd < 0 && errno == EOPNOTSUPP)
        return FAIL(err, "Linux was started without Landlock in its list lsm=");
    if (fd < 0)
        return FAIL_ERRNO(err, "Landlock needs Linux 5.13, and a container that permits it");
    allow_list(fd, &grants->read, ACCESS_READ);
    allow_list(fd, &grants->write, ACCESS_WRITE);
    allow_list(fd, &grants->devices, ACCESS_USE);
    allow_each(fd, plain_devices, COUNT_OF(plain_devices) - 1, ACCESS_USE);
    return allow_machine_facts(fd, err) < 0 ? -1 : fd;
}

int landlock_enter(int rules_fd)
{
    if (allow(rules_fd, "/proc/self/.", ACCESS_READ) < 0)
        return -1;

    /* CUDA does not start unless it can write the names of its threads. */
    const int fd = allow(rules_fd, "/proc/self/task", ACCESS_USE);
    return fd < 0 || syscall(SYS_landlock_restrict_self, rules_fd, 0) < 0 ? -1 : fd;
}

static bool lies_in_any(const struct strings *folders, const char *real)
{
    EACH (folder, *folders)
        if (file_holds(*folder, real))
            return true;
    return false;
}

/* Finds what the path leads to, or else the last folder on its way. Returns how many of its parts
 * are missing; none if they lie in a folder that is closed to our user. */
static int resolve(const char *path, int flags, char real[static PATH_MAX])
{
    AUTO_FREE char *shorter = xstrdup(path);
    int fd = open(path, O_PATH | O_CLOEXEC | flags);
    const bool is_closed = fd < 0 && errno == EACCES;
    int missing = 0;

    for (char *slash; fd < 0 && (slash = strrchr(shorter, '/'));) {
        missing += slash[1] != '\0';
        *slash = '\0';
        fd = open(*shorter ? shorter : "/", O_PATH | O_CLOEXEC);
    }
    if (fd >= 0) {
        (void)!readlink(usage_path_of(fd).text, real, PATH_MAX - 1);
        close(fd);
    }
    return is_closed ? 0 : missing;
}

/* A link such as /proc/mounts leads us to our own folder, and the caller to its. */
static bool is_alike_in_proc(const char *real, pid_t program, enum landlock_use use)
{
    const int64_t id = strtoll(real + strlen("/proc/"), NULL, 10);

    if (id == 0 || id == getpid() || usage_is_thread_of(program, id))
        return use <= USE_READ || strstr(real, "/task/");
    return use < USE_READ && usage_is_descendant(id);
}

static bool holds_any(const char *real, const struct strings *paths)
{
    EACH (path, *paths)
        if (file_holds(real, *path))
            return true;
    return false;
}

/* Bubblewrap makes these, and the folders and links on the way to what it shows. */
static bool is_made_by_bubblewrap(const struct grants *grants, const char *real)
{
    static const char *const made[] = {"/proc",     "/tmp",       "/dev",        "/dev/shm",
                                       "/dev/fd",   "/dev/stdin", "/dev/stdout", "/dev/stderr",
                                       "/dev/core", "/dev/ptmx",  NULL};

    return text_index(made, real) >= 0 || file_holds("/dev/pts", real) ||
           holds_any(real, &grants->read) || holds_any(real, &grants->write) ||
           holds_any(real, &grants->devices) || holds_any(real, &grants->links);
}

/* A program without our library misses what the others have put there. */
static bool was_moved(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(preload_folders); i++) {
        if (!file_holds(preload_folders[i], path) || text_equal(preload_folders[i], path))
            continue;

        const char *end = strchrnul(path + strlen(preload_folders[i]) + 1, '/');
        AUTO_FREE char *top =
            xasprintf("%s/" PRELOAD_ROOT "%.*s", getenv("TMPDIR"), (int)(end - path), path);
        return file_exists(top);
    }
    return false;
}

enum landlock_outcome landlock_compare(const struct grants *grants, pid_t program, const char *path,
                                       enum landlock_use use)
{
    char real[PATH_MAX] = "";
    const bool follows = use != USE_FIND_LINK && use != USE_CHANGE && use != USE_MAKE;
    const int missing = resolve(path, follows ? 0 : O_NOFOLLOW, real);
    const bool may_make = use == USE_CREATE || use == USE_MAKE;
    const bool is_used = missing ? missing == 1 && may_make : use != USE_MAKE;

    /* Landlock leaves pipes and the like alone. */
    if (*real != '/' || text_starts_with(real, "/memfd:") || lies_in_any(&grants->write, real) ||
        lies_in_any(&grants->devices, real) || text_index(plain_devices, real) >= 0)
        return OUTCOME_ALIKE;
    if (text_starts_with(real, "/proc/"))
        return is_used && !is_alike_in_proc(real, program, use) ? OUTCOME_UNLIKE : OUTCOME_ALIKE;
    if (lies_in_any(&grants->read, real))
        return is_used && use > USE_READ ? OUTCOME_READ_ONLY : OUTCOME_ALIKE;
    if (was_moved(path))
        return OUTCOME_UNLIKE;
    if (is_made_by_bubblewrap(grants, real))
        return is_used && use >= USE_READ ? OUTCOME_UNLIKE : OUTCOME_ALIKE;

    /* Where it is hidden and its folder is not, there may be room for another of its name. */
    AUTO_FREE char *folder = file_folder_of(real);
    return may_make && !missing && is_made_by_bubblewrap(grants, folder) ? OUTCOME_UNLIKE
                                                                         : OUTCOME_HIDDEN;
}

#include "worker/sandbox/warden/landlock.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    ACCESS_ALL = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
    ACCESS_OF_FILES =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE,
    ACCESS_READ =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    ACCESS_USE = ACCESS_READ | LANDLOCK_ACCESS_FS_WRITE_FILE,
    ACCESS_WRITE = ACCESS_ALL & ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)
};

static const char *const plain_devices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                            "/dev/urandom"};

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
    allow_each(fd, plain_devices, COUNT_OF(plain_devices), ACCESS_USE);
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

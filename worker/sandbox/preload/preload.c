/* The preloaded library; preload.h says what it is for. */
#include "worker/sandbox/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Every function here takes at most six pointers or integers, each in a register of its own. So one
 * type passes the arguments of any, whatever its header declares. */
typedef char *word;
typedef word call(word, word, word, word, word, word);

#define PARAMETERS word a, word b, word c, word d, word e, word f
#define NUMBER(value) ((int)(intptr_t)(value))

/* Defines the C library's function `name`, whose body finds the library's own in `next`. */
#define REPLACE(name, ...)                           \
    word replaced_##name(PARAMETERS) __asm__(#name); \
    word replaced_##name(PARAMETERS)                 \
    {                                                \
        static call *next;                           \
                                                     \
        if (!next)                                   \
            next = (call *)dlsym(RTLD_NEXT, #name);  \
        return __VA_ARGS__;                          \
    }

static char root[PATH_MAX];
static char kept[4 * PATH_MAX];
static char shown[PRELOAD_SHOWN_BYTES];
static __thread char moved_paths[2][PATH_MAX];

/* Copied, since a program may clear its environment. */
__attribute__((constructor)) static void read_settings(void)
{
    const char *given_root = getenv(PRELOAD_ROOT_VARIABLE);
    const char *given_kept = getenv(PRELOAD_KEPT_VARIABLE);

    (void)snprintf(shown, sizeof(shown), "%s", getenv(PRELOAD_SHOWN_VARIABLE) ?: "");
    if (!given_root || !given_kept ||
        (size_t)snprintf(kept, sizeof(kept), "%s", given_kept) >= sizeof(kept) ||
        (size_t)snprintf(root, sizeof(root), "%s", given_root) >= sizeof(root))
        *root = '\0';
}

static bool holds(const char *folder, size_t length, const char *path)
{
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

static bool is_on_the_way(const char *path)
{
    const size_t length = strlen(path);

    for (const char *line = shown, *end; (end = strchr(line, '\n')); line = end + 1)
        if (strncmp(line, path, length) == 0 && (line[length] == '/' || line + length == end))
            return true;
    return false;
}

static bool is_moved(const char *path)
{
    bool found = false;

    for (size_t i = 0; i < sizeof(preload_folders) / sizeof(*preload_folders); i++)
        found |= holds(preload_folders[i], strlen(preload_folders[i]), path);
    for (const char *line = kept, *end; found && (end = strchr(line, '\n')); line = end + 1)
        found = !holds(line, (size_t)(end - line), path);
    return found;
}

/* The result lasts until this thread moves another path to the same place. */
static word move_to(size_t place, word path)
{
    if (!path || !*root || !is_moved(path) ||
        snprintf(moved_paths[place], PATH_MAX, "%s%s", root, path) >= PATH_MAX)
        return path;
    return moved_paths[place];
}

/* A signal would interrupt the wait for the broker, in calls that otherwise never wait. Trying
 * again is no remedy, since the broker may have moved the file by then. */
#define UNDISTURBED(...)                         \
    ({                                           \
        sigset_t all;                            \
        sigset_t before;                         \
                                                 \
        sigfillset(&all);                        \
        sigprocmask(SIG_BLOCK, &all, &before);   \
        __auto_type returned = __VA_ARGS__;      \
        sigprocmask(SIG_SETMASK, &before, NULL); \
        returned;                                \
    })

#define CALL(name, ...) REPLACE(name, UNDISTURBED(next(__VA_ARGS__, e, f)))
#define MOVE_NONE(name) CALL(name, a, b, c, d)
#define MOVE_FIRST(name) CALL(name, move_to(0, a), b, c, d)
#define MOVE_SECOND(name) CALL(name, a, move_to(0, b), c, d)
#define MOVE_BOTH(name) CALL(name, move_to(0, a), move_to(1, b), c, d)
#define MOVE_BOTH_AT(name) CALL(name, a, move_to(0, b), c, move_to(1, d))

/* What these start would inherit the blocked signals. And dlopen() searches the RUNPATH of its
 * caller, so the build makes these calls jumps. */
#define START_FIRST(name) REPLACE(name, next(move_to(0, a), b, c, d, e, f))
#define START_SECOND(name) REPLACE(name, next(a, move_to(0, b), c, d, e, f))

/* clang-format off */
START_FIRST(dlopen) START_FIRST(execv) START_FIRST(execve) START_FIRST(execvp) START_FIRST(execvpe)
START_SECOND(posix_spawn) START_SECOND(posix_spawnp)

MOVE_NONE(fchmod) MOVE_NONE(futimens) MOVE_NONE(kill) MOVE_NONE(killpg) MOVE_NONE(raise)
MOVE_FIRST(chdir) MOVE_FIRST(chmod) MOVE_FIRST(creat) MOVE_FIRST(creat64) MOVE_FIRST(eaccess)
MOVE_FIRST(euidaccess) MOVE_FIRST(fopen) MOVE_FIRST(fopen64) MOVE_FIRST(freopen)
MOVE_FIRST(freopen64) MOVE_FIRST(getxattr) MOVE_FIRST(listxattr) MOVE_FIRST(llistxattr)
MOVE_FIRST(mkdir) MOVE_FIRST(mkfifo) MOVE_FIRST(opendir) MOVE_FIRST(pathconf) MOVE_FIRST(readlink)
MOVE_FIRST(__realpath_chk) MOVE_FIRST(canonicalize_file_name) MOVE_FIRST(remove) MOVE_FIRST(rmdir)
MOVE_FIRST(scandir) MOVE_FIRST(scandir64) MOVE_FIRST(statfs) MOVE_FIRST(statfs64)
MOVE_FIRST(statvfs) MOVE_FIRST(statvfs64) MOVE_FIRST(truncate) MOVE_FIRST(truncate64)
MOVE_FIRST(unlink) MOVE_FIRST(utime) MOVE_FIRST(utimes)
MOVE_SECOND(faccessat) MOVE_SECOND(fchmodat) MOVE_SECOND(mkdirat) MOVE_SECOND(readlinkat)
MOVE_SECOND(statx) MOVE_SECOND(unlinkat) MOVE_SECOND(utimensat)
MOVE_BOTH(link) MOVE_BOTH(rename) MOVE_BOTH(symlink)
MOVE_BOTH_AT(linkat) MOVE_BOTH_AT(renameat) MOVE_BOTH_AT(renameat2)
CALL(symlinkat, move_to(0, a), b, move_to(1, c), d)
    /* clang-format on */

    /* Not the next of that name: before glibc 2.36, dlsym() finds a version that refuses NULL. */
    char *realpath(const char *name, char *resolved)
{
    char *real = replaced_canonicalize_file_name((word)name, 0, 0, 0, 0, 0);

    if (!real || !resolved)
        return real;
    (void)snprintf(resolved, PATH_MAX, "%s", real);
    free(real);
    return resolved;
}

/* For functions that fill in their template. */
static word make_unique(call *next, word template, word b, word c)
{
    word moved = move_to(0, template);
    word result = UNDISTURBED(next(moved, b, c, 0, 0, 0));
    const size_t length = strlen(template);

    memmove(template, moved + strlen(moved) - length, length);
    return result == moved ? template : result;
}

#define MOVE_TEMPLATE(name) REPLACE(name, (void)d, (void)e, (void)f, make_unique(next, a, b, c))

/* clang-format off */
MOVE_TEMPLATE(mkdtemp) MOVE_TEMPLATE(mkstemp) MOVE_TEMPLATE(mkstemp64) MOVE_TEMPLATE(mkostemp)
MOVE_TEMPLATE(mkostemp64) MOVE_TEMPLATE(mkstemps) MOVE_TEMPLATE(mkstemps64)
    /* clang-format on */

    static word open_file(int folder_fd, word path, word flags, word mode)
{
    const char *moved = move_to(0, path);
    const uint64_t plain = (uint32_t)NUMBER(flags);
    long fd = plain & O_PATH
                  ? -1
                  : syscall(SYS_openat, folder_fd, moved, plain | PRELOAD_UNWATCHED, mode);

    if (fd < 0 && (plain & O_PATH || errno == EACCES))
        fd = UNDISTURBED(syscall(SYS_openat, folder_fd, moved, plain, mode));
    return (word)fd; /* NOLINT(performance-no-int-to-ptr) */
}

/* clang-format off */
#define OPEN(name) REPLACE(name, (void)d, (void)e, (void)f, open_file(AT_FDCWD, a, b, c))
#define OPEN_AT(name) REPLACE(name, (void)e, (void)f, open_file(NUMBER(a), b, c, d))

OPEN(open) OPEN(open64) OPEN(__open_2) OPEN(__open64_2)
OPEN_AT(openat) OPEN_AT(openat64) OPEN_AT(__openat_2) OPEN_AT(__openat64_2)
    /* clang-format on */

    /* Whether it is missing, is shown, or is or lies in a folder that Landlock lets us list. The
     * file itself is not opened, since closing it would release the process's locks on it. */
    static bool is_plain_to_see(int folder_fd, const char *path)
{
    struct stat status;

    if (syscall(SYS_newfstatat, folder_fd, path, &status, AT_SYMLINK_NOFOLLOW | PRELOAD_UNWATCHED) <
        0)
        return errno == ENOENT;
    if (is_on_the_way(path))
        return true;
    if (S_ISLNK(status.st_mode))
        return false;

    const char *slash = strrchr(path, '/');
    const char *folder = S_ISDIR(status.st_mode) ? path : ".";
    if (folder != path && slash) {
        (void)snprintf(moved_paths[1], PATH_MAX, "%.*s/", (int)(slash - path), path);
        folder = moved_paths[1];
    }

    const long fd =
        syscall(SYS_openat, folder_fd, folder, O_DIRECTORY | O_CLOEXEC | PRELOAD_UNWATCHED);
    return fd >= 0 && syscall(SYS_close, fd) == 0;
}

/* A timed call may look for a file, and the way through the broker is slow. The flags of a
 * faccessat() are its mode. */
static word find_file(long call_number, int folder_fd, word path, word status, int flags)
{
    const int error = errno;
    const char *moved = move_to(0, path);
    const bool is_stat = call_number == SYS_newfstatat;
    const bool is_plain = (is_stat || !(flags & W_OK)) && is_plain_to_see(folder_fd, moved);
    const uint64_t marked = (uint32_t)flags | (is_plain ? PRELOAD_UNWATCHED : 0);
    const uint64_t third = is_stat ? (uintptr_t)status : marked;

    errno = error;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (word)(is_plain ? syscall(call_number, folder_fd, moved, third, marked)
                           : UNDISTURBED(syscall(call_number, folder_fd, moved, third, marked)));
}

/* clang-format off */
#define FIND(name, ...) \
    REPLACE(name, (void)a, (void)c, (void)d, (void)e, (void)f, find_file(__VA_ARGS__))
#define STAT(name, ...) FIND(name, SYS_newfstatat, __VA_ARGS__) \
                        FIND(name##64, SYS_newfstatat, __VA_ARGS__)

FIND(access, SYS_faccessat, AT_FDCWD, a, NULL, NUMBER(b))
STAT(stat, AT_FDCWD, a, b, 0) STAT(lstat, AT_FDCWD, a, b, AT_SYMLINK_NOFOLLOW)
STAT(__xstat, AT_FDCWD, b, c, 0) STAT(__lxstat, AT_FDCWD, b, c, AT_SYMLINK_NOFOLLOW)
STAT(fstatat, NUMBER(a), b, c, NUMBER(d)) STAT(__fxstatat, NUMBER(b), c, d, NUMBER(e))
    /* clang-format on */

    /* The C library's own versions of the rest open our folders by ways that cannot be replaced. */

    struct shared_path {
    char text[NAME_MAX + 32];
};

static struct shared_path shared_path(const char *prefix, const char *name)
{
    struct shared_path path;

    (void)snprintf(path.text, sizeof(path.text), "/dev/shm/%s%s", prefix, name + strspn(name, "/"));
    return path;
}

static FILE *open_nameless(void)
{
    char path[] = "/tmp/tmpfXXXXXX";
    const int fd = NUMBER(replaced_mkstemp(path, 0, 0, 0, 0, 0));

    if (fd < 0)
        return NULL;
    unlink(path);
    return fdopen(fd, "w+");
}

FILE *tmpfile(void)
{
    return open_nameless();
}

FILE *tmpfile64(void)
{
    return open_nameless();
}

int shm_open(const char *name, int oflag, mode_t mode)
{
    return open(shared_path("", name).text, oflag | O_CLOEXEC, mode);
}

int shm_unlink(const char *name)
{
    return unlink(shared_path("", name).text);
}

static sem_t *open_semaphore(const char *name, int flags, unsigned value)
{
    const struct shared_path path = shared_path("sem.", name);
    int fd = flags & O_CREAT ? open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    const bool is_new = fd >= 0;

    if (!is_new && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL))
        fd = open(path.text, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return SEM_FAILED;

    sem_t *semaphore = ftruncate(fd, sizeof(sem_t)) < 0
                           ? MAP_FAILED
                           : mmap(NULL, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (semaphore == MAP_FAILED || (is_new && sem_init(semaphore, 1, value) < 0))
        return SEM_FAILED;
    return semaphore;
}

REPLACE(sem_open, (void)c, (void)e, (void)f,
        (word)open_semaphore(a, NUMBER(b), (unsigned)NUMBER(d)))

int sem_close(sem_t *sem)
{
    return munmap(sem, sizeof(*sem));
}

int sem_unlink(const char *name)
{
    return unlink(shared_path("sem.", name).text);
}

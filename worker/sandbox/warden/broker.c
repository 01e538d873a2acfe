#include "worker/sandbox/warden/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "worker/sandbox/preload/preload.h"
#include "worker/sandbox/warden/caller.h"
#include "worker/sandbox/warden/usage.h"

/* An answer is this, a negated errno, or the call's result. */
enum {
    LEFT_TO_LINUX = INT_MIN
};

enum {
    SOCKET_TYPE_MASK = 0xf
};

static void close_opened(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static int outcome(int result)
{
    return result < 0 ? -errno : result;
}

static void note_lack(const struct brokered_request *request, const char *what)
{
    TEXT_COPY(request->broker->report->lack, what);
}

/* Only Landlock permits a use. We give a refusal the error that it has inside bubblewrap. */
static int foresee(const struct brokered_request *request, char folder, char letter,
                   enum landlock_use use)
{
    AUTO_FREE char *path = caller_path(request, folder, letter);
    const struct broker *broker = request->broker;
    const enum landlock_outcome compared =
        path ? landlock_compare(broker->grants, broker->program, path, use) : OUTCOME_ALIKE;

    if (compared == OUTCOME_UNLIKE)
        note_lack(request, path);
    if (compared == OUTCOME_HIDDEN || (compared == OUTCOME_UNLIKE && use <= USE_READ))
        return -ENOENT;
    return compared == OUTCOME_READ_ONLY ? -EROFS : LEFT_TO_LINUX;
}

static int find_link(const struct brokered_request *request)
{
    return foresee(request, FOLDER, PATH, USE_FIND_LINK);
}

static int find_file(const struct brokered_request *request)
{
    if (caller_argument(request, FLAGS, 0) & AT_SYMLINK_NOFOLLOW)
        return find_link(request);
    return foresee(request, FOLDER, PATH,
                   caller_argument(request, VALUE, 0) & W_OK ? USE_WRITE : USE_FIND);
}

static int run_file(const struct brokered_request *request)
{
    return foresee(request, FOLDER, PATH, USE_READ);
}

static int make_file(const struct brokered_request *request)
{
    return foresee(request, FOLDER, PATH, USE_MAKE);
}

static int create_file(const struct brokered_request *request)
{
    return foresee(request, FOLDER, PATH, USE_CREATE);
}

static int remove_file(const struct brokered_request *request)
{
    return foresee(request, FOLDER, PATH, USE_CHANGE);
}

/* Returns a descriptor of what lies where the program may write, or a negated errno. */
static int open_writable(const struct broker *broker, const char *path, int flags)
{
    const int fd = path ? outcome(open(path, O_PATH | O_CLOEXEC | flags)) : -EFAULT;

    if (fd < 0)
        return fd;
    EACH (folder, broker->grants->write)
        if (usage_lies_in(*folder, fd))
            return fd;
    close(fd);
    return -EROFS;
}

static int open_named(const struct brokered_request *request)
{
    AUTO_FREE char *path = caller_path(request, FOLDER, PATH);
    const int fd =
        open_writable(request->broker, path,
                      caller_argument(request, FLAGS, 0) & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);

    return fd < 0 && foresee(request, FOLDER, PATH, USE_CHANGE) == -ENOENT ? -ENOENT : fd;
}

static int change_mode(const struct brokered_request *request)
{
    AUTO(close_opened) const int fd = open_named(request);
    const mode_t mode = caller_argument(request, VALUE, 0) & ACCESSPERMS;

    return fd < 0 ? fd : outcome(chmod(usage_path_of(fd).text, mode));
}

static int change_size(const struct brokered_request *request)
{
    AUTO(close_opened) const int fd = open_named(request);

    return fd < 0 ? fd
                  : outcome(truncate(usage_path_of(fd).text,
                                     (off_t)caller_argument(request, VALUE, 0)));
}

static int change_times(const struct brokered_request *request)
{
    AUTO(close_opened) const int fd = open_named(request);
    const uint64_t address = caller_argument(request, VALUE, 0);
    struct timespec times[2];

    if (address && caller_read(request, address, times, sizeof(times)) < sizeof(times))
        return -EFAULT;
    return fd < 0 ? fd
                  : outcome(utimensat(AT_FDCWD, usage_path_of(fd).text, address ? times : NULL, 0));
}

/* Cuts the path in two, and opens the folder. */
static int open_folder(const struct broker *broker, char *path, const char **name)
{
    if (!path)
        return -EFAULT;

    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;

    char *slash = memrchr(path, '/', length);
    *slash = '\0';
    *name = slash + 1;
    return open_writable(broker, path, O_DIRECTORY);
}

/* Landlock's first version lets no file into another folder, as compilers' caches need it. */
static int move_with(const struct brokered_request *request,
                     int (*move)(int, const char *, int, const char *, unsigned))
{
    AUTO_FREE char *from = caller_path(request, FOLDER, PATH);
    AUTO_FREE char *to = caller_path(request, NEW_FOLDER, NEW_PATH);
    const char *names[2] = {"", ""};
    AUTO(close_opened) const int from_fd = open_folder(request->broker, from, &names[0]);
    AUTO(close_opened) const int to_fd = open_folder(request->broker, to, &names[1]);

    if (from_fd < 0)
        return foresee(request, FOLDER, PATH, USE_CHANGE);
    if (to_fd < 0)
        return foresee(request, NEW_FOLDER, NEW_PATH, USE_CREATE);
    return outcome(
        move(from_fd, names[0], to_fd, names[1], (unsigned)caller_argument(request, FLAGS, 0)));
}

/* Never what a symbolic link leads to, which may lie anywhere. */
static int link_itself(int from_fd, const char *from, int to_fd, const char *to, unsigned flags)
{
    (void)flags;
    return linkat(from_fd, from, to_fd, to, 0);
}

static int rename_file(const struct brokered_request *request)
{
    return move_with(request, renameat2);
}

static int link_file(const struct brokered_request *request)
{
    return move_with(request, link_itself);
}

/* 0 is the caller, and a negative id the group of that leader. */
static int reach_process(const struct brokered_request *request)
{
    const int64_t id = (pid_t)caller_argument(request, PROCESS, 0);

    return id == 0 || (id != -1 && usage_is_descendant(llabs(id))) ? LEFT_TO_LINUX : -ESRCH;
}

static int set_priority(const struct brokered_request *request)
{
    if (caller_argument(request, FLAGS, 0) == PRIO_PROCESS)
        return reach_process(request);
    note_lack(request, "the priority of a group");
    return -EPERM;
}

/* Landlock's rules are fixed before the program starts others, and so lack their folders. Returns
 * a descriptor of the caller's, or a negative number. */
static int open_about_process(const struct brokered_request *request, uint64_t access)
{
    AUTO_FREE char *path = caller_path(request, FOLDER, PATH);
    char *rest = NULL;

    if (!path || !text_starts_with(path, "/proc/"))
        return -1;

    const int64_t id = strtoll(path + strlen("/proc/"), &rest, 10);
    if (*rest != '/' || usage_is_thread_of(request->broker->program, id) ||
        !usage_is_descendant(id) || (access != O_RDONLY && !text_ends_with(rest, "/comm")))
        return -1;
    *rest++ = '\0';

    const struct open_how how = {.flags = access | O_CLOEXEC,
                                 .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    AUTO(close_opened) const int folder_fd = open(path, O_PATH | O_CLOEXEC);
    AUTO(close_opened)
    const int fd = (int)syscall(SYS_openat2, folder_fd, *rest ? rest : ".", &how, sizeof(how));
    if (fd < 0)
        return -1;

    struct seccomp_notif_addfd gift = {
        .id = request->notice.id, .srcfd = (uint32_t)fd, .newfd_flags = O_CLOEXEC};
    return ioctl(request->broker->fd, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
}

/* Returns false if the openat() is no message to us. A call that we answer takes tens of
 * microseconds longer, so one in each sample changes the time. */
static bool hear_mark(const struct brokered_request *request, uint64_t flags)
{
    switch ((int)caller_argument(request, FOLDER, 0)) {
    case WARDEN_PACKAGE_BEGINS:
        note_lack(request, "");
        return true;
    case WARDEN_SAMPLES_BEGIN:
        request->broker->calls = 0;
        return true;
    case WARDEN_READING_BEGINS:
        request->broker->calls_before_reading = request->broker->calls - 1;
        return true;
    case WARDEN_READING_ENDS:
        request->broker->calls = request->broker->calls_before_reading;
        return true;
    case WARDEN_SAMPLES_END:
        if (request->broker->calls > flags && !*request->broker->report->lack)
            note_lack(request, "a quick answer about a file or a process in each timed call");
        return true;
    default:
        return false;
    }
}

static int open_file(const struct brokered_request *request)
{
    const uint64_t flags = caller_argument(request, FLAGS, 0);
    const uint64_t access = flags & O_ACCMODE;

    if (hear_mark(request, flags))
        return -EBADF;
    /* Landlock asks for no right to write before either of these. */
    if (access == O_ACCMODE || (access == O_RDONLY && flags & O_TRUNC)) {
        note_lack(request, "an unusual way to open a file");
        return -EACCES;
    }
    if (flags & O_PATH)
        return flags & O_NOFOLLOW ? find_link(request) : foresee(request, FOLDER, PATH, USE_FIND);

    const int given = open_about_process(request, access);
    if (given >= 0)
        return given;
    if (flags & O_CREAT)
        return access == O_RDONLY ? make_file(request) : create_file(request);
    return foresee(request, FOLDER, PATH, access == O_RDONLY ? USE_READ : USE_WRITE);
}

static bool has_abstract_name(const struct brokered_request *request)
{
    struct sockaddr_un address = {0};
    const uint32_t size = (uint32_t)caller_argument(request, FLAGS, 0);

    caller_read(request, caller_argument(request, VALUE, 0), &address,
                size < sizeof(address) ? size : sizeof(address));
    return !*address.sun_path;
}

#define OWN_SOCKETS "sockets between its own processes"

/* Nothing can connect to it. CUDA's has an abstract name, and needs no caller. */
static int name_socket(const struct brokered_request *request)
{
    if (!has_abstract_name(request))
        note_lack(request, OWN_SOCKETS);
    return LEFT_TO_LINUX;
}

/* CUDA must be told that an MPS server's socket is not there. One of the program's own that has a
 * path was noted when it was named. */
static int refuse_to_connect(const struct brokered_request *request)
{
    if (has_abstract_name(request))
        note_lack(request, OWN_SOCKETS);
    return -ENOENT;
}

static int refuse(const struct brokered_request *request)
{
    note_lack(request, request->call->arguments);
    return -request->call->cause;
}

/* clang-format off */
#define ANSWER(name, ...) {SCMP_SYS(name), 0, __VA_ARGS__}
#define REFUSE(name, cause, ...) {SCMP_SYS(name), cause, refuse, __VA_ARGS__}
#define HAS(argument, mask, bits) {argument, SCMP_CMP_MASKED_EQ, mask, bits}
#define IS(argument, value) HAS(argument, UINT32_MAX, value)
#define OF_ANOTHER {0, SCMP_CMP_NE, 0}

/* A datagram socket can send to any address without connecting. */
#define REFUSE_SOCKETS(name)                                                          \
    REFUSE(name, EACCES, "a loopback of its own", {0, SCMP_CMP_NE, AF_UNIX}),         \
    REFUSE(name, EACCES, "a loopback of its own", HAS(1, SOCKET_TYPE_MASK, SOCK_DGRAM)), \
    REFUSE(name, EACCES, "a loopback of its own", HAS(1, SOCKET_TYPE_MASK, SOCK_RAW))

/* A descriptor's owner is sent signals, and a lease holds up an open. */
#define REFUSE_CONTROL(name, request) REFUSE(name, EPERM, "a kind of " #name "()", IS(1, request))

const struct brokered_call brokered_calls[] = {
    ANSWER(openat, open_file, "dpf", HAS(2, PRELOAD_UNWATCHED, 0)),
    ANSWER(openat, open_file, "dpf", HAS(2, O_ACCMODE | O_TRUNC, O_TRUNC)),
    ANSWER(openat, open_file, "dpf", HAS(2, O_ACCMODE, O_ACCMODE)),
    ANSWER(open, open_file, "pf"), ANSWER(creat, create_file, "p"),
    ANSWER(execve, run_file, "p"), ANSWER(execveat, run_file, "dp"),
    ANSWER(mkdir, make_file, "p"), ANSWER(mkdirat, make_file, "dp"),
    ANSWER(mknod, make_file, "p"), ANSWER(mknodat, make_file, "dp"),
    ANSWER(symlink, make_file, "vp"), ANSWER(symlinkat, make_file, "vdp"),
    ANSWER(unlink, remove_file, "p"), ANSWER(unlinkat, remove_file, "dp"),
    ANSWER(rmdir, remove_file, "p"),

    /* With AT_EMPTY_PATH it is the C library's fstat(). */
    ANSWER(newfstatat, find_file, "dp-f", HAS(3, PRELOAD_UNWATCHED | AT_EMPTY_PATH, 0)),
    ANSWER(statx, find_file, "dpf", HAS(2, AT_EMPTY_PATH, 0)),
    ANSWER(faccessat, find_file, "dpv", HAS(2, PRELOAD_UNWATCHED, 0)),
    ANSWER(faccessat2, find_file, "dpvf"), ANSWER(access, find_file, "pv"),
    ANSWER(stat, find_file, "p"), ANSWER(statfs, find_file, "p"), ANSWER(chdir, find_file, "p"),
    ANSWER(lstat, find_link, "p"), ANSWER(readlink, find_link, "p"),
    ANSWER(readlinkat, find_link, "dp"),

    ANSWER(chmod, change_mode, "pv"), ANSWER(fchmod, change_mode, "dv"),
    ANSWER(fchmodat, change_mode, "dpv"),
    ANSWER(truncate, change_size, "pv"), ANSWER(utimensat, change_times, "dpvf"),
    ANSWER(rename, rename_file, "pP"), ANSWER(renameat, rename_file, "dpDP"),
    ANSWER(renameat2, rename_file, "dpDPf"),
    ANSWER(link, link_file, "pP"), ANSWER(linkat, link_file, "dpDP"),

    ANSWER(kill, reach_process, "i"), ANSWER(tkill, reach_process, "i"),
    ANSWER(tgkill, reach_process, "i"), ANSWER(rt_sigqueueinfo, reach_process, "i"),
    ANSWER(rt_tgsigqueueinfo, reach_process, "i"),
    ANSWER(prlimit64, reach_process, "i", OF_ANOTHER),
    ANSWER(sched_setaffinity, reach_process, "i", OF_ANOTHER),
    ANSWER(sched_setattr, reach_process, "i", OF_ANOTHER),
    ANSWER(sched_setparam, reach_process, "i", OF_ANOTHER),
    ANSWER(sched_setscheduler, reach_process, "i", OF_ANOTHER),
    ANSWER(setpriority, set_priority, "fi"),

    ANSWER(bind, name_socket, "dvf"), ANSWER(connect, refuse_to_connect, "dvf"),
    REFUSE_SOCKETS(socket), REFUSE_SOCKETS(socketpair),
    REFUSE(accept, EACCES, OWN_SOCKETS), REFUSE(accept4, EACCES, OWN_SOCKETS),

    REFUSE(openat2, ENOSYS, "openat2()"), REFUSE(utime, ENOSYS, "utime()"),
    REFUSE(utimes, ENOSYS, "utimes()"), REFUSE(futimesat, ENOSYS, "futimesat()"),
    REFUSE(shmget, ENOSYS, "System V IPC"), REFUSE(semget, ENOSYS, "System V IPC"),
    REFUSE(msgget, ENOSYS, "System V IPC"), REFUSE(mq_open, ENOSYS, "a message queue"),
    REFUSE(add_key, ENOSYS, "a keyring"), REFUSE(request_key, ENOSYS, "a keyring"),
    REFUSE(keyctl, ENOSYS, "a keyring"),
    REFUSE(inotify_add_watch, EACCES, "inotify"), REFUSE(io_uring_setup, ENOSYS, "io_uring"),
    REFUSE(pidfd_open, ENOSYS, "a pidfd"), REFUSE(pidfd_send_signal, ENOSYS, "a pidfd"),
    REFUSE(ioprio_set, EPERM, "a priority for its I/O"),
    REFUSE(perf_event_open, EPERM, "performance counters"),
    REFUSE_CONTROL(ioctl, FS_IOC_SETFLAGS), REFUSE_CONTROL(ioctl, FS_IOC_FSSETXATTR),
    REFUSE_CONTROL(ioctl, FIOSETOWN), REFUSE_CONTROL(ioctl, SIOCSPGRP),
    REFUSE_CONTROL(fcntl, F_SETOWN), REFUSE_CONTROL(fcntl, F_SETOWN_EX),
    REFUSE_CONTROL(fcntl, F_SETLEASE),
    {0},
};
/* clang-format on */

pid_t broker_serve(struct broker *broker)
{
    struct pollfd waiting = {broker->fd, POLLIN};
    struct brokered_request request = {broker, brokered_calls};

    if (poll(&waiting, 1, 0) <= 0)
        return 0;
    /* No process is left under the filter. */
    if (waiting.revents & POLLHUP)
        broker->fd = -1;
    if (!(waiting.revents & POLLIN) ||
        ioctl(broker->fd, SECCOMP_IOCTL_NOTIF_RECV, &request.notice) < 0)
        return 0;
    broker->calls++;
    if (broker->numbered == 0)
        broker->first_id = request.notice.id;
    if (request.notice.id - broker->first_id >= broker->numbered)
        broker->numbered = request.notice.id - broker->first_id + 1;
    while (request.call->answer && request.call->number != request.notice.data.nr)
        request.call++;

    const int answer = request.call->answer ? request.call->answer(&request) : -ENOSYS;
    struct seccomp_notif_resp response = {.id = request.notice.id};
    if (answer == LEFT_TO_LINUX)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (answer < 0)
        response.error = answer;
    else
        response.val = answer;
    /* It fails if a signal has reached the caller meanwhile. */
    broker->answered += ioctl(broker->fd, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
    return (pid_t)request.notice.pid;
}

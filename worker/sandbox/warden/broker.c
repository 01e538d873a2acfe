#include "worker/sandbox/warden/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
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
#include "worker/sandbox/warden/usage.h"

/* An answer is this, a negated errno, or the call's result. */
enum {
    LEFT_TO_LINUX = INT_MIN
};

/* The letters of a call's arguments. */
enum {
    PROCESS = 'i',
    FOLDER = 'd', /* A descriptor: the file itself, or where its path starts. */
    PATH = 'p',
    NEW_FOLDER = 'D',
    NEW_PATH = 'P',
    FLAGS = 'f',
    VALUE = 'v'
};

struct brokered_request {
    struct broker *broker;
    const struct brokered_call *call;
    struct seccomp_notif notice;
};

static uint64_t argument(const struct brokered_request *request, char letter, uint64_t otherwise)
{
    const char *at = strchr(request->call->arguments, letter);

    return at ? request->notice.data.args[at - request->call->arguments] : otherwise;
}

static void close_opened(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static int outcome(int result)
{
    return result < 0 ? -errno : result;
}

/* Returns how many bytes there were before unmapped memory. */
static size_t read_memory(const struct brokered_request *request, uint64_t address, void *into,
                          size_t size)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/mem", request->notice.pid);
    AUTO(close_opened) const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = pread(fd, into, size, (off_t)address);

    return got < 0 ? 0 : (size_t)got;
}

/* A path that leads us where the caller's leads it; or NULL. */
static char *read_path(const struct brokered_request *request, char folder_letter, char letter)
{
    static const char self[] = "/proc/self/";
    const uint64_t address = argument(request, letter, 0);
    const int folder_fd = (int)argument(request, folder_letter, (uint64_t)AT_FDCWD);
    const unsigned pid = request->notice.pid;
    char path[PATH_MAX] = "";

    if (address && !memchr(path, '\0', read_memory(request, address, path, sizeof(path))))
        return NULL;
    if (text_starts_with(path, self))
        return xasprintf("/proc/%u/%s", pid, path + strlen(self));
    if (*path == '/')
        return xstrdup(path);
    if (folder_fd == AT_FDCWD)
        return xasprintf("/proc/%u/cwd/%s", pid, path);
    return xasprintf("/proc/%u/fd/%d%s%s", pid, folder_fd, *path ? "/" : "", path);
}

/* Returns a descriptor of what lies where the program may write, or a negated errno. */
static int open_writable(const struct broker *broker, const char *path, int flags)
{
    const int fd = path ? outcome(open(path, O_PATH | O_CLOEXEC | flags)) : -EFAULT;

    if (fd < 0)
        return fd;
    EACH (folder, *broker->writable)
        if (usage_lies_in(*folder, fd))
            return fd;
    close(fd);
    return -EROFS;
}

static int open_named(const struct brokered_request *request)
{
    AUTO_FREE char *path = read_path(request, FOLDER, PATH);

    return open_writable(request->broker, path,
                         argument(request, FLAGS, 0) & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
}

static int change_mode(const struct brokered_request *request)
{
    AUTO(close_opened) const int fd = open_named(request);
    const mode_t mode = argument(request, VALUE, 0) & ACCESSPERMS;

    return fd < 0 ? fd : outcome(chmod(usage_path_of(fd).text, mode));
}

static int change_size(const struct brokered_request *request)
{
    AUTO(close_opened) const int fd = open_named(request);

    return fd < 0 ? fd
                  : outcome(truncate(usage_path_of(fd).text, (off_t)argument(request, VALUE, 0)));
}

static int change_times(const struct brokered_request *request)
{
    AUTO(close_opened) const int fd = open_named(request);
    const uint64_t address = argument(request, VALUE, 0);
    struct timespec times[2];

    if (address && read_memory(request, address, times, sizeof(times)) < sizeof(times))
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
    AUTO_FREE char *from = read_path(request, FOLDER, PATH);
    AUTO_FREE char *to = read_path(request, NEW_FOLDER, NEW_PATH);
    const char *names[2] = {"", ""};
    AUTO(close_opened) const int from_fd = open_folder(request->broker, from, &names[0]);
    AUTO(close_opened) const int to_fd = open_folder(request->broker, to, &names[1]);

    if (from_fd < 0 || to_fd < 0)
        return LEFT_TO_LINUX;
    return outcome(move(from_fd, names[0], to_fd, names[1], (unsigned)argument(request, FLAGS, 0)));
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
    const int64_t id = (pid_t)argument(request, PROCESS, 0);

    return id == 0 || (id != -1 && usage_is_descendant(llabs(id))) ? LEFT_TO_LINUX : -ESRCH;
}

static int set_priority(const struct brokered_request *request)
{
    return argument(request, FLAGS, 0) == PRIO_PROCESS ? reach_process(request) : -EPERM;
}

/* Landlock's rules are fixed before the program starts others, and so lack their folders. */
static int open_about_process(const struct brokered_request *request)
{
    AUTO_FREE char *path = read_path(request, FOLDER, PATH);
    const uint64_t access = argument(request, FLAGS, 0) & O_ACCMODE;
    char *rest = NULL;

    if (!path || !text_starts_with(path, "/proc/") ||
        !usage_is_descendant(strtoll(path + strlen("/proc/"), &rest, 10)) || *rest != '/' ||
        (access != O_RDONLY && !text_ends_with(rest, "/comm")))
        return -EACCES;
    *rest++ = '\0';

    const struct open_how how = {.flags = access | O_CLOEXEC,
                                 .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    AUTO(close_opened) const int folder_fd = open(path, O_PATH | O_CLOEXEC);
    AUTO(close_opened) const int fd = (int)syscall(SYS_openat2, folder_fd, rest, &how, sizeof(how));
    if (fd < 0)
        return -EACCES;

    struct seccomp_notif_addfd gift = {
        .id = request->notice.id, .srcfd = (uint32_t)fd, .newfd_flags = O_CLOEXEC};
    return outcome(ioctl(request->broker->fd, SECCOMP_IOCTL_NOTIF_ADDFD, &gift));
}

/* Nothing can connect to it. CUDA's has an abstract name, and needs no caller. */
static int name_socket(const struct brokered_request *request)
{
    struct sockaddr_un address = {0};
    const uint32_t size = (uint32_t)argument(request, FLAGS, 0);

    read_memory(request, argument(request, VALUE, 0), &address,
                size < sizeof(address) ? size : sizeof(address));
    if (*address.sun_path)
        request->broker->lack = LACK_SOCKETS;
    return LEFT_TO_LINUX;
}

/* Libraries try the other kinds only to learn what the machine has. */
static int refuse_network(const struct brokered_request *request)
{
    if (argument(request, VALUE, 0) == AF_INET &&
        (argument(request, FLAGS, 0) & ~(uint64_t)(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_STREAM)
        request->broker->lack = LACK_LOOPBACK;
    return -EACCES;
}

static int refuse_system_v(const struct brokered_request *request)
{
    request->broker->lack = LACK_SYSTEM_V;
    return -ENOSYS;
}

/* clang-format off */
#define OF_ANOTHER {0, SCMP_CMP_NE, 0}

const struct brokered_call brokered_calls[] = {
    {SCMP_SYS(chmod), change_mode, "pv"},
    {SCMP_SYS(fchmod), change_mode, "dv"},
    {SCMP_SYS(fchmodat), change_mode, "dpv"},
    {SCMP_SYS(truncate), change_size, "pv"},
    {SCMP_SYS(utimensat), change_times, "dpvf"},
    {SCMP_SYS(rename), rename_file, "pP"},
    {SCMP_SYS(renameat), rename_file, "dpDP"},
    {SCMP_SYS(renameat2), rename_file, "dpDPf"},
    {SCMP_SYS(link), link_file, "pP"},
    {SCMP_SYS(linkat), link_file, "dpDP"},
    {SCMP_SYS(kill), reach_process, "i"},
    {SCMP_SYS(tkill), reach_process, "i"},
    {SCMP_SYS(tgkill), reach_process, "i"},
    {SCMP_SYS(rt_sigqueueinfo), reach_process, "i"},
    {SCMP_SYS(rt_tgsigqueueinfo), reach_process, "i"},
    {SCMP_SYS(prlimit64), reach_process, "i", OF_ANOTHER},
    {SCMP_SYS(sched_setaffinity), reach_process, "i", OF_ANOTHER},
    {SCMP_SYS(sched_setattr), reach_process, "i", OF_ANOTHER},
    {SCMP_SYS(sched_setparam), reach_process, "i", OF_ANOTHER},
    {SCMP_SYS(sched_setscheduler), reach_process, "i", OF_ANOTHER},
    {SCMP_SYS(setpriority), set_priority, "fi"},
    {SCMP_SYS(bind), name_socket, "dvf"},
    {SCMP_SYS(socket), refuse_network, "vf", {0, SCMP_CMP_NE, AF_UNIX}},
    {SCMP_SYS(shmget), refuse_system_v, ""},
    {SCMP_SYS(semget), refuse_system_v, ""},
    {SCMP_SYS(msgget), refuse_system_v, ""},
    {SCMP_SYS(openat), open_about_process, "dpf",
     {0, SCMP_CMP_MASKED_EQ, UINT32_MAX, (uint32_t)PRELOAD_ASK_BROKER}},
    {0},
};
/* clang-format on */

void broker_serve(struct broker *broker)
{
    struct pollfd waiting = {broker->fd, POLLIN};
    struct brokered_request request = {broker, brokered_calls};

    if (poll(&waiting, 1, 0) <= 0)
        return;
    /* No process is left under the filter. */
    if (waiting.revents & POLLHUP)
        broker->fd = -1;
    if (!(waiting.revents & POLLIN) ||
        ioctl(broker->fd, SECCOMP_IOCTL_NOTIF_RECV, &request.notice) < 0)
        return;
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
    /* It fails if the caller has died meanwhile. */
    (void)ioctl(broker->fd, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

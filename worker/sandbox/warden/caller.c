#include "worker/sandbox/warden/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* These would lead us to our own folder in /proc. */
static const struct {
    const char *start, *within;
} own_paths[] = {{"/proc/self/", ""}, {"/proc/thread-self/", ""}, {"/dev/fd/", "fd/"}};

uint64_t caller_argument(const struct brokered_request *request, char letter, uint64_t otherwise)
{
    const char *at = strchr(request->call->arguments, letter);

    return at ? request->notice.data.args[at - request->call->arguments] : otherwise;
}

size_t caller_read(const struct brokered_request *request, uint64_t address, void *into,
                   size_t size)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/mem", request->notice.pid);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        const bool is_refused = errno == EACCES || errno == EPERM;

        /* The files of a caller that has just been killed are closed to us too. */
        request->broker->report->is_blind |=
            is_refused && seccomp_notify_id_valid(request->broker->fd, request->notice.id) == 0;
        return 0;
    }

    const ssize_t got = pread(fd, into, size, (off_t)address);
    close(fd);
    return got < 0 ? 0 : (size_t)got;
}

char *caller_path(const struct brokered_request *request, char folder_letter, char letter)
{
    const uint64_t address = caller_argument(request, letter, 0);
    const int folder_fd = (int)caller_argument(request, folder_letter, (uint64_t)AT_FDCWD);
    const unsigned pid = request->notice.pid;
    char path[PATH_MAX] = "";

    if (address && !memchr(path, '\0', caller_read(request, address, path, sizeof(path))))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(own_paths); i++)
        if (text_starts_with(path, own_paths[i].start))
            return xasprintf("/proc/%u/%s%s", pid, own_paths[i].within,
                             path + strlen(own_paths[i].start));
    if (*path == '/')
        return xstrdup(path);
    if (folder_fd == AT_FDCWD)
        return xasprintf("/proc/%u/cwd/%s", pid, path);
    return xasprintf("/proc/%u/fd/%d%s%s", pid, folder_fd, *path ? "/" : "", path);
}

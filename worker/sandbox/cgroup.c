#include "worker/sandbox/cgroup.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/file.h"

#define CHILD_PREFIX "sandbox-"

enum {
    SPARE_PROCESSES = 8 /* The sandbox's own, and enough for the warden to see the limit passed. */
};

static int write_value(const char *folder, const char *name, const char *value, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

    return file_write(path, value, strlen(value), err);
}

static int write_number(const char *folder, const char *name, int64_t number, struct error *err)
{
    AUTO_FREE char *value = xasprintf("%" PRId64, number);

    return write_value(folder, name, value, err);
}

char *cgroup_find_own(void)
{
    AUTO_FREE char *text = file_read_fact("/proc/self", "cgroup");

    /* Beside version 1, whose lines come first, version 2 has no controller. */
    if (!text_starts_with(text, "0::"))
        return NULL;
    return xasprintf("/sys/fs/cgroup%.*s", (int)strcspn(text + 3, "\n"), text + 3);
}

/* Root may write to any cgroup, so there only systemd's mark tells. */
static bool is_delegated(const char *folder)
{
    struct stat status;

    if (geteuid() != 0)
        return stat(folder, &status) == 0 && status.st_uid == geteuid();
    return getxattr(folder, "trusted.delegate", NULL, 0) > 0 ||
           getxattr(folder, "user.delegate", NULL, 0) > 0;
}

bool cgroup_adopt(const char *folder)
{
    AUTO_FREE char *controllers = file_read_fact(folder, "cgroup.controllers");
    AUTO_FREE char *processes = file_read_fact(folder, "cgroup.procs");
    AUTO_FREE char *only_us = xasprintf("%d\n", getpid());
    AUTO_FREE char *leaf = xasprintf("%s/worker", folder);
    struct error ignored;

    return is_delegated(folder) && strstr(controllers, "memory") && strstr(controllers, "pids") &&
           text_equal(processes, only_us) &&
           write_value(leaf, "cgroup.procs", only_us, &ignored) == 0 &&
           write_value(folder, "cgroup.subtree_control", "+memory +pids", &ignored) == 0;
}

char *cgroup_make(const char *folder, const struct limits *limits, struct error *err)
{
    char *cgroup = xasprintf("%s/" CHILD_PREFIX "%s", folder, nonce_make().text);
    AUTO_FREE char *swap = xasprintf("%s/memory.swap.max", cgroup);
    const int64_t *most = limits->most;

    /* The scratch folder lies in memory, and is charged here. */
    if (write_number(cgroup, "memory.max", most[LIMIT_MEMORY] + most[LIMIT_SCRATCH], err) == 0 &&
        write_number(cgroup, "pids.max", most[LIMIT_PROCESSES] + SPARE_PROCESSES, err) == 0 &&
        (!file_exists(swap) || write_number(cgroup, "memory.swap.max", 0, err) == 0))
        return cgroup;
    rmdir(cgroup);
    free(cgroup);
    return NULL;
}

bool cgroup_ran_out_of_memory(const char *cgroup)
{
    AUTO_FREE char *events = file_read_fact(cgroup, "memory.events");

    return strstr(events, "\noom_kill ") && !strstr(events, "\noom_kill 0");
}

#include "worker/machine/headroom.h"

#include <string.h>

#include "common/base/file.h"
#include "worker/sandbox/allotment.h"

enum {
    LOOK_EVERY_MS = 100,
    PROCESSES_MAX = 4096, /* A larger tree is taken to be busy. */
    CPU_FIELD = 36,       /* In a process's stat, counted from its state. */
};

#define BUILD_BYTES (INT64_C(2) << 30)

/* Empty when it cannot be read. */
static char *read_text(const char *root, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s%s", root, folder);

    return file_read_fact(path, name);
}

/* It runs on one of the cores, or waits for one of them or for a disk. */
static bool is_busy(const char *root, const char *folder, const cpu_set_t *cores)
{
    AUTO_FREE char *text = read_text(root, folder, "stat");
    const char *at = strrchr(text, ')');

    if (!at || !(text_starts_with(at, ") R ") || text_starts_with(at, ") D ")))
        return false;
    for (int field = 0; at && field <= CPU_FIELD; field++)
        at = strchr(at + 1, ' ');

    const size_t cpu = at ? strtoul(at, NULL, 10) : CPU_SETSIZE;
    return cpu < CPU_SETSIZE && CPU_ISSET(cpu, cores);
}

/* Of all processes below ours, or `most` if there are as many or Linux does not list them. Other
 * programs' load is left out: it would keep builds that only wait from ever starting. */
static size_t count_busy(const char *root, const cpu_set_t *cores, size_t most)
{
    AUTO_FREE char *own = xasprintf("%s/proc/thread-self/children", root);
    AUTO(strings_free) struct strings folders = {0};
    size_t busy = file_exists(own) ? 0 : most;

    strings_add(&folders, "/proc/thread-self");
    for (size_t i = 0; i < folders.count && busy < most; i++) {
        AUTO_FREE char *children = read_text(root, folders.items[i], "children");
        long pid;

        busy += i > 0 && is_busy(root, folders.items[i], cores);
        for (char *at = children; (pid = strtol(at, &at, 10)) > 0;)
            strings_add_take(&folders, xasprintf("/proc/%ld/task/%ld", pid, pid));
        if (folders.count > PROCESSES_MAX)
            return most;
    }
    return busy;
}

/* A compiler takes its memory late, so those that run are counted as if they had none yet. Of a
 * cgroup's limit, half is left to the trials. */
static bool has_memory(const char *root, size_t builds)
{
    AUTO_FREE char *text = read_text(root, "/proc", "meminfo");
    const char *line = strstr(text, "MemAvailable:");
    const int64_t bytes = (int64_t)builds * BUILD_BYTES;

    return line && strtoll(line + strlen("MemAvailable:"), NULL, 10) >= bytes / 1024 &&
           allotment_read(root).memory_bytes / 2 >= bytes;
}

bool headroom_allows_build(struct headroom *headroom, const char *root, const cpu_set_t *spare,
                           size_t builds, int64_t now_ms, struct loop *loop)
{
    /* A quarter of the threads stays free for the processes of the next trials. */
    const size_t threads = (size_t)(CPU_COUNT(spare) - CPU_COUNT(spare) / 4);

    if (builds > 0 && now_ms < headroom->look_ms) {
        loop_wake_at(loop, headroom->look_ms);
        return false;
    }
    headroom->look_ms = now_ms + LOOK_EVERY_MS;
    loop_wake_at(loop, headroom->look_ms);
    return builds == 0 ||
           (count_busy(root, spare, threads) < threads && has_memory(root, builds + 1));
}

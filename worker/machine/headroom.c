#include "worker/machine/headroom.h"

#include <string.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    WATCH_MS = 100,
    STALE_MS = 1000,
    TEXT_BYTES_MAX = 1 << 20
};

#define BUILD_BYTES (INT64_C(2) << 30)

/* Empty when it cannot be read. */
static char *read_text(const char *root, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s%s/%s", root, folder, name);
    struct buffer text = {0};
    struct error ignored;

    if (file_read(path, TEXT_BYTES_MAX, &text, &ignored) < 0)
        buffer_truncate(&text, 0);
    return buffer_release(&text);
}

/* A core's line counts its ticks as user, nice, system, idle, waiting for a disk, and more. */
static int64_t read_idle_ms(const char *root, const cpu_set_t *cores)
{
    AUTO_FREE char *text = read_text(root, "/proc", "stat");
    int64_t ticks = 0;

    for (char *at = text; (at = strstr(at, "\ncpu"));) {
        const size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);

        for (int column = 0; column < 5 && cpu < CPU_SETSIZE && CPU_ISSET(cpu, cores); column++) {
            const int64_t count = strtoll(at, &at, 10);

            ticks += column >= 3 ? count : 0;
        }
    }
    return ticks * 1000 / sysconf(_SC_CLK_TCK);
}

/* The lowest on the way up from our cgroup, whose line in /proc/self/cgroup has the mark. */
static int64_t read_limit_bytes(const char *root, const char *mark, const char *mount,
                                const char *name)
{
    AUTO_FREE char *text = read_text(root, "/proc/self", "cgroup");
    const char *line = strstr(text, mark);
    int64_t lowest = INT64_MAX;

    if (!line)
        return lowest;
    line += strlen(mark);

    AUTO_FREE char *folder = xasprintf("%s/%.*s/", mount, (int)strcspn(line, "\n"), line);
    for (char *end; (end = strrchr(folder + strlen(mount), '/'));) {
        *end = '\0';

        AUTO_FREE char *value = read_text(root, folder, name);
        const int64_t bytes = strtoll(value, NULL, 10);
        if (bytes > 0 && bytes < lowest)
            lowest = bytes;
    }
    return lowest;
}

/* A compiler takes its memory late, so those that run are counted as if they had none yet. Of a
 * cgroup's limit, half is left to the trials. */
static bool has_memory(const char *root, size_t builds)
{
    AUTO_FREE char *text = read_text(root, "/proc", "meminfo");
    const char *line = strstr(text, "MemAvailable:");
    const int64_t bytes = (int64_t)builds * BUILD_BYTES;

    return line && strtoll(line + strlen("MemAvailable:"), NULL, 10) >= bytes / 1024 &&
           read_limit_bytes(root, "0::/", "/sys/fs/cgroup", "memory.max") / 2 >= bytes &&
           read_limit_bytes(root, ":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes") /
                   2 >=
               bytes;
}

bool headroom_allows_build(struct headroom *headroom, const char *root, const cpu_set_t *spare,
                           size_t builds, int64_t now_ms, struct loop *loop)
{
    const struct headroom before = *headroom;
    const int64_t watched_ms = now_ms - before.read_ms;
    const int64_t threads = CPU_COUNT(spare);

    if (builds == 0)
        return true;
    if (watched_ms < WATCH_MS) {
        loop_wake_at(loop, before.read_ms + WATCH_MS);
        return false;
    }
    *headroom = (struct headroom){now_ms, read_idle_ms(root, spare)};
    loop_wake_at(loop, now_ms + WATCH_MS);

    /* A quarter stays free for the processes of the next trials, and half a thread at least. */
    const int64_t idle_ms = headroom->idle_ms - before.idle_ms;
    return watched_ms <= STALE_MS && 4 * idle_ms >= threads * watched_ms &&
           2 * idle_ms >= watched_ms && has_memory(root, builds + 1);
}

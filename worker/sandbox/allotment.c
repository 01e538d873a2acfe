#include "worker/sandbox/allotment.h"

#include <string.h>

#include "common/base/file.h"

/* Where a cgroup keeps one limit. A quota is divided by its period, which follows it in the same
 * file or has another. */
struct limit_file {
    const char *controller; /* Empty for version 2. */
    const char *name;
    const char *period_name;
};

static int64_t read_limit(const char *folder, const struct limit_file *file)
{
    AUTO_FREE char *text = file_read_fact(folder, file->name);
    AUTO_FREE char *other = file->period_name ? file_read_fact(folder, file->period_name) : NULL;
    char *rest = NULL;
    const int64_t most = strtoll(text, &rest, 10);
    const int64_t period = strtoll(other ? other : rest, NULL, 10);

    if (most <= 0)
        return INT64_MAX;
    return period <= 0 ? most : most < period ? 1 : most / period;
}

/* A line of /proc/self/cgroup is "ID:CONTROLLER,CONTROLLER:PATH". Returns the path, or NULL. */
static const char *find_path(const char *lines, const char *controller)
{
    AUTO_FREE char *wanted = xasprintf(",%s,", controller);

    for (const char *line = lines; *line; line = text_next_line(line)) {
        const char *names = line + strcspn(line, ":\n");
        const size_t length = *names == ':' ? strcspn(++names, ":\n") : 0;
        AUTO_FREE char *listed = xasprintf(",%.*s,", (int)length, names);

        if (names[length] == ':' && strstr(listed, wanted))
            return names + length + 1;
    }
    return NULL;
}

/* The lowest on the way up from our cgroup. */
static int64_t read_lowest(const char *root, const char *lines, const struct limit_file *file)
{
    const char *path = find_path(lines, file->controller);
    int64_t lowest = INT64_MAX;

    if (!path)
        return lowest;

    AUTO_FREE char *mount = xasprintf("%s/sys/fs/cgroup/%s", root, file->controller);
    AUTO_FREE char *folder = xasprintf("%s%.*s/", mount, (int)strcspn(path, "\n"), path);
    for (char *end; (end = strrchr(folder + strlen(mount), '/'));) {
        *end = '\0';

        const int64_t most = read_limit(folder, file);
        lowest = most < lowest ? most : lowest;
    }
    return lowest;
}

static int64_t read_either(const char *root, const char *name, struct limit_file of_version_1)
{
    AUTO_FREE char *lines = file_read_fact(root, "proc/self/cgroup");
    const int64_t most = read_lowest(root, lines, &(struct limit_file){"", name});

    return most < INT64_MAX ? most : read_lowest(root, lines, &of_version_1);
}

struct allotment allotment_read(const char *root)
{
    return (struct allotment){
        read_either(root, "memory.max", (struct limit_file){"memory", "memory.limit_in_bytes"}),
        read_either(root, "pids.max", (struct limit_file){"pids", "pids.max"}),
        read_either(root, "cpu.max",
                    (struct limit_file){"cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"}),
    };
}

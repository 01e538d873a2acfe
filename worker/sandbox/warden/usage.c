#include "worker/sandbox/warden/usage.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/file.h"

enum {
    TEXT_BYTES_MAX = 1 << 20,
    ENTRY_BYTES = 1024 /* So that empty files are not free. */
};

static bool read_about(int64_t pid, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = xasprintf("/proc/%lld/%s", (long long)pid, name);
    struct error ignored;

    return file_read(path, TEXT_BYTES_MAX, text, &ignored) == 0;
}

static int64_t field(const struct buffer *text, const char *key)
{
    const char *line = strstr(text->data, key);

    return line ? strtoll(line + strlen(key), NULL, 10) : 0;
}

static struct descendants list_processes(void)
{
    AUTO(strings_free) struct strings names = {0};
    struct descendants all = {0};
    struct error ignored;

    if (file_list("/proc", &names, &ignored) < 0)
        return all;
    EACH (name, names) {
        AUTO(buffer_free) struct buffer text = {0};
        int64_t pid;

        if (!text_to_integer(*name, &pid) || !read_about(pid, "status", &text))
            continue;
        *LIST_ADD(&all) = (struct descendant){
            .pid = (pid_t)pid,
            .parent = (pid_t)field(&text, "\nPPid:"),
            .threads = field(&text, "\nThreads:"),
            .memory_bytes = 1024 * (field(&text, "\nRssAnon:") + field(&text, "\nRssShmem:") +
                                    field(&text, "\nVmSwap:")),
        };
    }
    return all;
}

struct descendants usage_find_descendants(void)
{
    struct descendants all = list_processes();
    size_t found = 0;

    /* Breadth first, moving each one that is found to the front. */
    for (size_t next = 0; next <= found; next++) {
        const pid_t parent = next == 0 ? getpid() : all.items[next - 1].pid;

        for (size_t i = found; i < all.count; i++) {
            const struct descendant process = all.items[i];

            if (process.parent != parent)
                continue;
            all.items[i] = all.items[found];
            all.items[found++] = process;
        }
    }
    all.count = found;
    return all;
}

bool usage_is_descendant(int64_t pid)
{
    while (pid > 1) {
        AUTO(buffer_free) struct buffer text = {0};

        pid = read_about(pid, "status", &text) ? field(&text, "\nPPid:") : 0;
        if (pid == getpid())
            return true;
    }
    return false;
}

bool usage_is_thread_of(pid_t process, int64_t id)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task/%lld", process, (long long)id);

    return file_exists(path);
}

int64_t usage_fair_memory(const struct descendant *process)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (!read_about(process->pid, "smaps_rollup", &text) || !strstr(text.data, "\nPss_Anon:"))
        return process->memory_bytes;
    return 1024 * (field(&text, "\nPss_Anon:") + field(&text, "\nPss_Shmem:") +
                   field(&text, "\nSwapPss:"));
}

struct label usage_path_of(int fd)
{
    struct label path;

    TEXT_FORMAT(path.text, "/proc/self/fd/%d", fd);
    return path;
}

bool usage_lies_in(const char *folder, int fd)
{
    char real[PATH_MAX] = "";

    return readlink(usage_path_of(fd).text, real, sizeof(real) - 1) > 0 && file_holds(folder, real);
}

/* Package code may have put a link anywhere on the path since we looked. */
static void open_up(const char *top, const char *path)
{
    AUTO_FREE char *real_top = file_absolute(top);
    const int fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return;
    if (usage_lies_in(real_top, fd))
        chmod(usage_path_of(fd).text, S_IRWXU);
    close(fd);
}

int64_t usage_of_folder(const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int64_t bytes = 0;

    if (!walk)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR)
            continue;
        /* A folder that its owner cannot enter could be neither measured nor removed. */
        if (entry->fts_info == FTS_D && (entry->fts_statp->st_mode & S_IRWXU) != S_IRWXU)
            open_up(path, entry->fts_path);
        bytes += ENTRY_BYTES + 512 * entry->fts_statp->st_blocks;
    }
    fts_close(walk);
    return bytes;
}

int64_t usage_of_file_system(const char *path)
{
    struct statvfs status;

    if (statvfs(path, &status) < 0)
        return 0;
    return (int64_t)((status.f_blocks - status.f_bfree) * status.f_frsize +
                     (status.f_files - status.f_ffree) * ENTRY_BYTES);
}

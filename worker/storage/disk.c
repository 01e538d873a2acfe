#include "worker/storage/disk.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "worker/installed/installation.h"

enum {
    LOOK_GAP_MS = 1000,
    TRIM_GAP_MS = 10000
};

int64_t disk_free_bytes(const char *path)
{
    struct statvfs status;

    if (statvfs(path, &status) < 0 || status.f_blocks == 0)
        return INT64_MAX;
    if (status.f_files > 0 && status.f_favail == 0)
        return 0;
    return (int64_t)(status.f_bavail * status.f_frsize);
}

bool disk_look(struct disk *disk)
{
    struct error now = {0};

    if (spool_save(disk->spool, &now) < 0)
        error_wrap(&now, "a result is kept only in memory, until there is room for it");

    const int64_t own_bytes = disk_free_bytes(disk->folder);
    const int64_t work_bytes = disk_free_bytes(disk->work_folder);
    disk->free_bytes = work_bytes < own_bytes ? work_bytes : own_bytes;
    if (!*now.text && disk->free_bytes < DISK_FULL_BYTES)
        error_set(&now, ERROR_FAILED, "the disk is full: make at least %d MiB free in %s",
                  DISK_FULL_BYTES >> 20, work_bytes < own_bytes ? disk->work_folder : disk->folder);
    if (*now.text && !text_equal(now.text, disk->trouble.text))
        log_error("every slot is paused: %s", now.text);
    if (!*now.text && *disk->trouble.text)
        log_info("the disk has room again");
    disk->trouble = now;
    disk->look_at_ms = clock_ms() + LOOK_GAP_MS;
    return *now.text != '\0';
}

static void start_trimmer(struct disk *disk)
{
    AUTO_FREE char *program = installation_path("reprise-worker");
    AUTO_FREE char *size = xasprintf("%" PRId64, disk->cache_bytes_max);
    const char *const argv[] = {program, "trim", "--dir", disk->work_folder, "--size", size, NULL};
    struct error err;

    disk->cache_grew = false;
    disk->trim_at_ms = clock_ms() + TRIM_GAP_MS;
    disk->trimmer = process_start(&(struct process_spec){argv, .error_fd = STDERR_FILENO}, &err);
    if (disk->trimmer < 0)
        log_warning("cannot trim the cache: %s", err.text);
}

void disk_close(struct disk *disk)
{
    if (disk->trimmer > 0 && kill(disk->trimmer, SIGKILL) == 0)
        waitpid(disk->trimmer, NULL, 0);
}

void disk_advance(struct disk *disk, struct loop *loop)
{
    int status;

    if (disk->trimmer > 0 && process_ended(disk->trimmer, &status)) {
        if (status != 0)
            log_warning("the process that trims the cache %s", process_describe(status).text);
        disk->trimmer = 0;
    }
    if (clock_ms() >= disk->look_at_ms)
        disk_look(disk);
    if (disk->trimmer <= 0 && clock_ms() >= disk->trim_at_ms &&
        (disk->cache_grew || *disk->trouble.text))
        start_trimmer(disk);
    loop_wake_at(loop, disk->look_at_ms);
}

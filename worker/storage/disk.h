/* The room in the worker's folder. A full disk pauses the slots, and the cache is trimmed by a
 * process of its own, since measuring it may take seconds. */
#pragma once

#include <sys/types.h>

#include "common/service/loop.h"
#include "worker/storage/spool.h"

enum {
    DISK_FULL_BYTES = 32 << 20, /* With less than this free, two results might not fit. */
    DISK_ROOMY_BYTES = 2 * DISK_FULL_BYTES /* What trimming tries to leave free. */
};

/* The first four are set by the owner, and the rest starts zeroed. */
struct disk {
    const char *folder;
    const char *work_folder; /* It holds the cache, and may be the same. */
    struct spool *spool;
    int64_t cache_bytes_max;

    struct error trouble; /* Why no job should start; its text is empty otherwise. */
    int64_t free_bytes;
    int64_t look_at_ms;
    bool cache_grew; /* Set by whoever adds to the cache. */
    int64_t trim_at_ms;
    pid_t trimmer;
};

/* 0 when no file can be made there, and INT64_MAX when the file system does not say. */
int64_t disk_free_bytes(const char *path);

/* Looks at the disk now, and writes the results that did not fit. True when there is trouble. */
bool disk_look(struct disk *disk);

void disk_advance(struct disk *disk, struct loop *loop);
void disk_close(struct disk *disk); /* Ends the trimming. */

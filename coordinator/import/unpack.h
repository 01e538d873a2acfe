/* The bytes of a file that may be compressed with zstd or gzip, in any number of frames or
 * members, read in bounded memory.
 *
 * libarchive would be shorter, but it does not check gzip's checksums, and takes a member with a
 * damaged header for the end of the file. It would import altered numbers, or half of a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/error.h"

struct unpack;

struct unpack_state {
    int64_t done;    /* Of the file's own bytes. */
    int64_t total;   /* 0 for a pipe. */
    bool unreadable; /* An error was the system's, and not the content's. */
};

/* "-" is standard input. Errors do not repeat the path. */
struct unpack *unpack_open(const char *path, struct error *err);
void unpack_close(struct unpack *unpack); /* Accepts NULL. */

/* Returns how many bytes it gave, which is less than size only at the end. Compressed data that is
 * cut off or damaged is an error. */
MUST_CHECK ssize_t unpack_read(struct unpack *unpack, char *block, size_t size, struct error *err);

struct unpack_state unpack_state(const struct unpack *unpack);

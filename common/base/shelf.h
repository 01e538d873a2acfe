/* Texts that are needed again later, and that together may be too large for memory. They go into a
 * temporary file without a name. Where that cannot be written, they stay in memory. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"

struct shelved {
    size_t size;
    off_t offset;
    char *held; /* Or NULL, if it is in the file. */
};

/* Empty when zeroed. Its texts have places from 0, in the order in which they came. */
struct shelf {
    struct shelved *items;
    size_t count;
    int fd; /* 0 until the first text, and -1 if there is no file. */
    off_t end;
};

size_t shelf_put(struct shelf *shelf, const char *text, size_t size); /* Returns its place. */

/* Appends the text. Like an allocation, it aborts if the system cannot give it back. */
void shelf_get(const struct shelf *shelf, size_t place, struct buffer *text);
void shelf_free(struct shelf *shelf);

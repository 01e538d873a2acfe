/* What compilers and kernels print, held to LOG_BYTES_MAX by dropping its middle. Empty when
 * zeroed. */
#pragma once

#include <stdbool.h>

#include "common/base/buffer.h"

struct transcript {
    struct buffer kept; /* Only ever grows, so it can be sent while it is written. */
    struct buffer tail; /* Joins `kept` when the transcript is closed. */
    size_t dropped_bytes;
    bool closed;
};

void transcript_add(struct transcript *transcript, const void *data, size_t size);

/* Appends the tail to `kept`, after a line that says how much is missing. Whatever is added
 * later is dropped. */
void transcript_close(struct transcript *transcript);

/* The last lines, within bytes_max, as clean text for the caller to free. */
char *transcript_last(const struct transcript *transcript, size_t bytes_max);

void transcript_free(struct transcript *transcript);

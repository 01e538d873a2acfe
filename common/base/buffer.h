/* Growing bytes, always followed by a NUL. Empty when zeroed. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"

struct buffer {
    char *data; /* NULL until something is appended. */
    size_t size;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *data, size_t size);
char *buffer_extend(struct buffer *buffer, size_t size); /* Returns the room, for filling. */
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);

/* Appends text, after the separator unless the buffer is empty. */
void buffer_join(struct buffer *buffer, const char *separator, const char *text);

const char *buffer_text(const struct buffer *buffer); /* Never NULL. */
void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);

/* Hands the bytes, never NULL, to the caller, who frees them. Leaves the buffer empty. */
char *buffer_release(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

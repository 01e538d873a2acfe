/* Remembers what has been worked out, under keys of any bytes. Empty when zeroed. */
#pragma once

#include "common/base/buffer.h"

struct memo {
    struct memo_entry *entries;
};

/* The memory that belongs to the key. It is zeroed when the key is new, and never moves. */
void *memo_at(struct memo *memo, const void *key, size_t key_bytes, size_t value_bytes)
    __attribute__((returns_nonnull));
void *memo_at_text(struct memo *memo, const char *key, size_t value_bytes)
    __attribute__((returns_nonnull));

void *memo_find(const struct memo *memo, const void *key, size_t key_bytes); /* Or NULL. */

void memo_free(struct memo *memo);

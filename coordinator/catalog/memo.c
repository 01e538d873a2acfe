#include "coordinator/catalog/memo.h"

#include <stdalign.h>
#include <stdint.h>
#include <string.h>

#include "common/base/alloc.h"

/* Keys hold several digests, and uthash's own functions would take them byte by byte. */
static unsigned hash_words(const char *key, size_t size)
{
    uint64_t hash = size;

    for (size_t at = 0; at < size; at += sizeof(hash)) {
        uint64_t word = 0;

        if (size - at >= sizeof(word))
            memcpy(&word, key + at, sizeof(word));
        else
            memcpy(&word, key + at, size - at);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return (unsigned)hash;
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_words((const char *)(key), size))
#include <uthash.h>

struct memo_entry {
    UT_hash_handle hh;
    alignas(max_align_t) char value[]; /* The key follows it. */
};

void *memo_at(struct memo *memo, const void *key, size_t key_bytes, size_t value_bytes)
{
    struct memo_entry *entry;

    HASH_FIND(hh, memo->entries, key, (unsigned)key_bytes, entry);
    if (!entry) {
        entry = xcalloc(1, sizeof(*entry) + value_bytes + key_bytes);
        memcpy(entry->value + value_bytes, key, key_bytes);
        HASH_ADD_KEYPTR(hh, memo->entries, entry->value + value_bytes, (unsigned)key_bytes, entry);
    }
    return entry->value;
}

void *memo_find(const struct memo *memo, const void *key, size_t key_bytes)
{
    struct memo_entry *entry;

    HASH_FIND(hh, memo->entries, key, (unsigned)key_bytes, entry);
    return entry ? entry->value : NULL;
}

void *memo_at_text(struct memo *memo, const char *key, size_t value_bytes)
{
    return memo_at(memo, key, strlen(key), value_bytes);
}

void memo_free(struct memo *memo)
{
    struct memo_entry *entry = memo->entries;

    HASH_CLEAR(hh, memo->entries);
    while (entry) {
        struct memo_entry *next = entry->hh.next;

        free(entry);
        entry = next;
    }
}

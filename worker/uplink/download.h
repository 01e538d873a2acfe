/* Gets one part of a package by its digest: from the cache, or in chunks from the coordinator. */
#pragma once

#include "worker/uplink/uplink.h"

struct download {
    struct digest digest;
    char *path; /* In the cache. */
    struct buffer bytes;
    bool complete; /* The bytes have the digest. */
    int mismatches;
    bool has_grown;   /* Since it was started. */
    int64_t asked_ms; /* 0 unless a chunk is awaited. */
};

/* It is complete at once if the cache has the part intact, and otherwise goes on from what was
 * put aside. */
void download_start(struct download *download, const struct digest *digest,
                    const char *cache_folder);

/* Asks for the next chunk, or again for one that has not come. */
void download_advance(struct download *download, struct uplink *uplink);

/* Ignores a blob that is not the awaited one. Fails when the part is too large, or keeps arriving
 * with another digest. */
MUST_CHECK int download_on_blob(struct download *download, struct uplink *uplink,
                                const struct message *blob, struct error *err);

/* Keeps what has come, for a later start. False if the cache has gained nothing from it. */
bool download_put_aside(const struct download *download);

void download_free(struct download *download);

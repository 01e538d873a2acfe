/* The signing keys that an audit knows, and which of them speak for one worker. */
#pragma once

#include "common/json/json_schema.h"
#include "common/rerun/envelope.h"

struct known_key {
    struct public_key key;
    const char *worker;    /* What the export calls its holder. */
    int64_t witness;       /* From 1; equal for keys that cannot replicate one another. */
    bool trusted;          /* The auditor names it. */
    bool may_lack_sandbox; /* The export says that its worker is approved for that. */
    bool revoked;          /* In either list. */
};

/* Borrows the documents that it is given. Empty when zeroed. */
struct keyring {
    LIST(struct known_key) keys;
};

extern const struct json_schema keyring_key_schema;

/* Takes in the export's own list. */
MUST_CHECK int keyring_add_listed(struct keyring *ring, json_t *document, struct error *err);

/* Then the auditor's: a keys.json, a list of identities, or one. Keys that share a `worker`, a
 * `name`, an `owner` or a `host` in it become one witness; nothing in it can part two keys. */
MUST_CHECK int keyring_trust(struct keyring *ring, json_t *document, struct error *err);

struct known_key *keyring_find(const struct keyring *ring, const char *hex); /* Or NULL. */
void keyring_free(struct keyring *ring);

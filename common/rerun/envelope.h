/* Ed25519 keys, and DSSE envelopes around in-toto statements. */
#pragma once

#include <stdint.h>

#include "common/json/json_doc.h"

struct public_key {
    uint8_t bytes[32];
};

struct public_key_text {
    char text[65]; /* Hexadecimal. */
};

struct signing_key {
    struct public_key public_key;
    uint8_t secret[64];
};

struct signing_key signing_key_from_seed(const uint8_t seed[32]);

/* The file holds the seed in hexadecimal, and only its owner can read it. */
MUST_CHECK int signing_key_create(const char *path, struct error *err);
MUST_CHECK int signing_key_load(const char *path, struct signing_key *key, struct error *err);

struct public_key_text public_key_write(const struct public_key *key);

/* Appends the envelope as one line of JSON, without a newline. The messages, which may be NULL, are
 * not signed and travel beside the payload; see messages.h. */
void envelope_seal(const void *statement, size_t size, json_t *messages,
                   const struct signing_key *key, struct buffer *envelope);

/* If the key signed the payload, appends its bytes to statement and gives the caller the unsigned
 * messages, or NULL for none. To read a rerun, call rerun_open(). */
MUST_CHECK int envelope_open(const void *envelope, size_t size, const struct public_key *key,
                             struct buffer *statement, json_t **messages, struct error *err);

/* Takes the messages out of an envelope, whose signature still holds, and returns them. NULL when
 * it has none: it then keeps its bytes. */
json_t *envelope_take_messages(struct buffer *envelope);

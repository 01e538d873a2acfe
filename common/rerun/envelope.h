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

/* What an envelope holds. Empty when zeroed. */
struct payload {
    const char *statement; /* The end of signed_bytes. */
    size_t size;
    json_t *messages; /* Unsigned; or NULL. */
    struct buffer signed_bytes;

    /* Where the envelope has the statement just as base64_encode() writes it; or 0 and 0. */
    size_t text_at;
    size_t text_size;
};

/* Succeeds if the key signed the payload, which the caller frees either way. To read a rerun, call
 * rerun_open(). */
MUST_CHECK int envelope_open(const void *envelope, size_t size, const struct public_key *key,
                             struct payload *payload, struct error *err);
void payload_free(struct payload *payload);

/* Only where it lies, and what it decodes to. No signature is looked at. */
void envelope_find_payload(const void *envelope, size_t size, struct payload *payload);

/* An envelope is the rest, with the statement's base64 in the gap. */
struct envelope_parts {
    const char *statement;
    size_t statement_size;
    const char *rest;
    size_t rest_size;
    size_t gap_at;
};

/* A short cut to envelope_open(), which must be asked when this says no. The caller frees the
 * payload either way. */
bool envelope_open_parts(const struct envelope_parts *parts, const struct public_key *key,
                         struct payload *payload);

/* Takes the messages out of an envelope, whose signature still holds, and returns them. NULL when
 * it has none: it then keeps its bytes. */
json_t *envelope_take_messages(struct buffer *envelope);
void envelope_put_messages(struct buffer *envelope, json_t *messages); /* Undoes that. */

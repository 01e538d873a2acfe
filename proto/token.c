/* After the prefix, in base64 for URLs without padding: the secret key, the coordinator's key, each
 * endpoint with a NUL, and the start of the SHA-256 of all these. */
#include "proto/token.h"

#include <ctype.h>
#include <sodium.h>
#include <string.h>
#include <zmq.h>

#include "common/textfile/encoding.h"
#include "proto/endpoint.h"

enum {
    KEY_BYTES = 32,
    KEYS_BYTES = 2 * KEY_BYTES,
    CHECK_BYTES = 4,
    ALPHABET = sodium_base64_VARIANT_URLSAFE_NO_PADDING
};

static void wipe(struct buffer *secret)
{
    if (secret->data)
        explicit_bzero(secret->data, secret->capacity);
    buffer_free(secret);
}

static int check_endpoints(const struct strings *endpoints, struct error *err)
{
    if (endpoints->count == 0 || endpoints->count > TOKEN_ENDPOINTS_MAX)
        return FAIL(err, "a token names 1 to %d coordinators", TOKEN_ENDPOINTS_MAX);
    EACH (endpoint, *endpoints)
        if (!endpoint_is_valid(*endpoint))
            return FAIL(err, "the coordinator \"%.200s\" is not " ENDPOINT_RULE, *endpoint);
    return 0;
}

int token_make(struct token *token, const char *coordinator_key, const struct strings *endpoints,
               struct error *err)
{
    if (!link_key_is_valid(coordinator_key))
        return FAIL(err, "the coordinator's key is not 40 characters of Z85");
    if (check_endpoints(endpoints, err) < 0)
        return -1;
    if (zmq_curve_keypair(token->keys.public_key.text, token->keys.secret_key.text) < 0)
        return FAIL_ERRNO(err, "cannot make a key");
    TEXT_COPY(token->coordinator_key.text, coordinator_key);
    strings_extend(&token->endpoints, endpoints);
    return 0;
}

char *token_encode(const struct token *token)
{
    AUTO(wipe) struct buffer bytes = {0};
    struct buffer text = {0};
    uint8_t hash[crypto_hash_sha256_BYTES];

    zmq_z85_decode((uint8_t *)buffer_extend(&bytes, KEY_BYTES), token->keys.secret_key.text);
    zmq_z85_decode((uint8_t *)buffer_extend(&bytes, KEY_BYTES), token->coordinator_key.text);
    EACH (endpoint, token->endpoints)
        buffer_append(&bytes, *endpoint, strlen(*endpoint) + 1);
    crypto_hash_sha256(hash, (const uint8_t *)bytes.data, bytes.size);
    buffer_append(&bytes, hash, CHECK_BYTES);

    const size_t room = sodium_base64_encoded_len(bytes.size, ALPHABET);
    buffer_puts(&text, TOKEN_PREFIX);
    sodium_bin2base64(buffer_extend(&text, room), room, (const uint8_t *)bytes.data, bytes.size,
                      ALPHABET);
    return buffer_release(&text);
}

/* Leaves out what pasting adds, such as quotes and breaks. The check tells if that was too much. */
static int read_word(const char *data, size_t size, struct buffer *word, struct error *err)
{
    AUTO(wipe) struct buffer text = {0};

    if (size > TOKEN_TEXT_BYTES_MAX)
        return FAIL(err, "it is too long for a token");
    buffer_append(&text, data, size);
    if (encoding_decode(&text, err) < 0)
        return FAIL(err, "it is not text, and so no token");
    for (const char *c = buffer_text(&text); *c; c++)
        if (isalnum((unsigned char)*c) || *c == '-' || *c == '_')
            buffer_append(word, c, 1);
    return word->size == 0 ? FAIL(err, "it holds no token") : 0;
}

/* Leaves the bytes without their check. */
static bool unpack(const char *text, struct buffer *bytes)
{
    const size_t length = strlen(text);
    uint8_t *room = (uint8_t *)buffer_extend(bytes, length + 1);
    uint8_t hash[crypto_hash_sha256_BYTES];
    size_t size;

    if (sodium_base642bin(room, length, text, length, NULL, &size, NULL, ALPHABET) < 0 ||
        size < KEYS_BYTES + CHECK_BYTES)
        return false;
    size -= CHECK_BYTES;
    crypto_hash_sha256(hash, room, size);

    const bool holds = memcmp(hash, room + size, CHECK_BYTES) == 0;
    buffer_truncate(bytes, size);
    return holds;
}

int token_decode(const char *data, size_t size, struct token *token, struct error *err)
{
    AUTO(wipe) struct buffer word = {0};
    AUTO(wipe) struct buffer bytes = {0};

    if (read_word(data, size, &word, err) < 0)
        return -1;

    const char *start = strstr(word.data, TOKEN_PREFIX);
    if (!start)
        return FAIL(err, "it is no token of this release, which would start with " TOKEN_PREFIX);
    if (!unpack(start + strlen(TOKEN_PREFIX), &bytes))
        return FAIL(err, "the token is cut short or mistyped; copy all of it again");
    zmq_z85_encode(token->keys.secret_key.text, (const uint8_t *)bytes.data, KEY_BYTES);
    zmq_z85_encode(token->coordinator_key.text, (const uint8_t *)bytes.data + KEY_BYTES, KEY_BYTES);
    if (zmq_curve_public(token->keys.public_key.text, token->keys.secret_key.text) < 0)
        return FAIL_ERRNO(err, "cannot read the token's key");
    for (size_t at = KEYS_BYTES; at < bytes.size; at += strlen(bytes.data + at) + 1)
        strings_add(&token->endpoints, bytes.data + at);
    return check_endpoints(&token->endpoints, err);
}

void token_free(struct token *token)
{
    strings_free(&token->endpoints);
    explicit_bzero(token, sizeof(*token));
}

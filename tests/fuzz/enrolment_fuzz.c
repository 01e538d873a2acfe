/* Both ends of an enrolment. The input is tried as a token, as the inside of a token whose check
 * holds, and as the frame that an invited key sends. */
#include <sodium.h>

#include "proto/endpoint.h"
#include "proto/identity.h"
#include "proto/token.h"
#include "tests/fuzz/fuzz.h"

static bool take_token(const char *data, size_t size)
{
    AUTO(token_free) struct token token = {0};
    AUTO(token_free) struct token again = {0};
    struct error err;

    if (token_decode(data, size, &token, &err) < 0)
        return false;

    AUTO_FREE char *text = token_encode(&token);
    assert(token_decode(text, strlen(text), &again, &err) == 0);
    assert(link_key_is_valid(token.keys.public_key.text));
    assert(text_equal(token.keys.secret_key.text, again.keys.secret_key.text));
    assert(text_equal(token.coordinator_key.text, again.coordinator_key.text));
    assert(token.endpoints.count == again.endpoints.count);
    EACH (endpoint, token.endpoints)
        assert(endpoint_is_valid(*endpoint) && strings_has(&again.endpoints, *endpoint));
    return true;
}

static bool take_inside(const char *data, size_t size)
{
    const int alphabet = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
    AUTO(buffer_free) struct buffer bytes = {0};
    AUTO(buffer_free) struct buffer text = {0};
    uint8_t hash[crypto_hash_sha256_BYTES];

    crypto_hash_sha256(hash, (const uint8_t *)data, size);
    buffer_append(&bytes, data, size);
    buffer_append(&bytes, hash, 4);
    buffer_puts(&text, TOKEN_PREFIX);

    const size_t room = sodium_base64_encoded_len(bytes.size, alphabet);
    sodium_bin2base64(buffer_extend(&text, room), room, (const uint8_t *)bytes.data, bytes.size,
                      alphabet);
    return take_token(text.data, strlen(text.data));
}

static bool take_frame(const char *data, size_t size)
{
    AUTO(message_free) struct message message = {0};
    struct error err;

    if (message_decode(data, size, &message, &err) < 0 || message.type != MESSAGE_ENROL)
        return false;
    assert(identity_is_name(message.name) && link_key_is_valid(message.link_key));
    assert(strlen(message.signing_key) == 64 && text_made_of(message.signing_key, HEX_DIGITS));
    assert(json_array_size(message.hardware) > 0 && json_array_size(message.hardware) <= 64);
    /* PostgreSQL would refuse the whole turn over a NUL or a broken character. */
    for (size_t i = 0; i < json_array_size(message.hardware); i++) {
        const json_t *name = json_array_get(message.hardware, i);
        AUTO_FREE char *clean = text_clean(json_string_value(name), json_string_length(name), "");

        assert(text_equal(clean, json_string_value(name)));
    }
    return true;
}

int fuzz_one(const char *data, size_t size)
{
    return take_token(data, size) || take_inside(data, size) || take_frame(data, size) ? 0 : -1;
}

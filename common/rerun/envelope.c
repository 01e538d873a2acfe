#include "common/rerun/envelope.h"

#include <sodium.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/file.h"
#include "common/json/json_fast.h"
#include "common/json/json_schema.h"
#include "common/rerun/messages.h"

#define PAYLOAD_TYPE "application/vnd.in-toto+json"

/* clang-format off */
static const struct json_schema envelope_schema = {FIELDS(
    MUST("payloadType", ONE_OF(PAYLOAD_TYPE)),
    MUST("payload", &schema_text),
    MAY(MESSAGES_KEY, OPEN_OBJECT(MUST("salt", &schema_text))),
    MUST("signatures", LIST_OF(OPEN_OBJECT(MUST("sig", &schema_text)), 1, 1))),
    .open = true};
/* clang-format on */

static void start_sodium(void)
{
    if (sodium_init() < 0)
        abort();
}

struct signing_key signing_key_from_seed(const uint8_t seed[32])
{
    struct signing_key key;

    start_sodium();
    crypto_sign_seed_keypair(key.public_key.bytes, key.secret, seed);
    return key;
}

int signing_key_create(const char *path, struct error *err)
{
    uint8_t seed[crypto_sign_SEEDBYTES];
    char text[2 * sizeof(seed) + 1];

    random_bytes(seed, sizeof(seed));
    hex_encode(text, seed, sizeof(seed));
    text[sizeof(text) - 1] = '\n';
    return file_replace(path, text, sizeof(text), 0600, err);
}

int signing_key_load(const char *path, struct signing_key *key, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    uint8_t seed[crypto_sign_SEEDBYTES];

    if (file_read(path, 4096, &text, err) < 0)
        return -1;
    buffer_truncate(&text, strcspn(text.data, "\r\n"));
    if (!hex_decode(seed, sizeof(seed), text.data))
        return FAIL(err, "%s does not hold a signing key of 64 hex digits", path);
    *key = signing_key_from_seed(seed);
    return 0;
}

struct public_key_text public_key_write(const struct public_key *key)
{
    struct public_key_text written;

    hex_encode(written.text, key->bytes, sizeof(key->bytes));
    return written;
}

/* The signed bytes are this and then the statement: DSSE's pre-authentication encoding. */
static void begin_signed(size_t statement_size, struct buffer *message)
{
    buffer_printf(message, "DSSEv1 %zu " PAYLOAD_TYPE " %zu ", strlen(PAYLOAD_TYPE),
                  statement_size);
}

void envelope_seal(const void *statement, size_t size, json_t *messages,
                   const struct signing_key *key, struct buffer *envelope)
{
    AUTO(buffer_free) struct buffer message = {0};
    uint8_t signature[crypto_sign_BYTES];

    begin_signed(size, &message);
    buffer_append(&message, statement, size);
    crypto_sign_detached(signature, NULL, (uint8_t *)message.data, message.size, key->secret);

    AUTO_FREE char *payload = base64_encode(statement, size);
    AUTO_FREE char *sig = base64_encode(signature, sizeof(signature));
    json_auto_t *document = json_pack(
        "{ss ss s[{ss ss}] sO*}", "payloadType", PAYLOAD_TYPE, "payload", payload, "signatures",
        "keyid", public_key_write(&key->public_key).text, "sig", sig, MESSAGES_KEY, messages);
    json_doc_canonical(document, envelope);
}

static const char *const payload_path[] = {"payload", NULL};

struct opening {
    const char *envelope;
    struct payload *payload;
};

static bool take_payload(struct json_fast *fast, void *context)
{
    const struct opening *opening = context;
    struct payload *payload = opening->payload;
    const char *end = json_fast_character(fast, '"') && payload->text_size == 0
                          ? memchr(fast->at, '"', (size_t)(fast->end - fast->at))
                          : NULL;

    if (!end || end - fast->at < 4)
        return false;
    payload->text_at = (size_t)(fast->at - opening->envelope);
    payload->text_size = (size_t)(end - fast->at);
    payload->size = payload->text_size / 4 * 3 - (end[-1] == '=') - (end[-2] == '=');
    fast->at = end + 1;
    begin_signed(payload->size, &payload->signed_bytes);
    return base64_append_decoded(&payload->signed_bytes, end - payload->text_size,
                                 payload->text_size);
}

/* Nearly all of an envelope is its payload. Where it can, this decodes that straight from there. */
static json_t *parse_envelope(const char *envelope, size_t size, struct payload *payload,
                              struct error *err)
{
    json_t *document = size > 0 ? json_fast_document(&(struct json_fast){
                                      envelope, envelope + size, payload_path, take_payload,
                                      &(struct opening){envelope, payload}})
                                : NULL;

    if (!document) {
        payload_free(payload);
        return json_doc_parse(envelope, size, 1, err);
    }
    if (payload->text_size > 0)
        json_object_set_new(document, "payload", json_string("decoded"));
    return document;
}

static bool decode_payload(const json_t *document, struct payload *payload)
{
    AUTO_FREE uint8_t *statement =
        base64_decode(json_doc_text(document, "payload"), &payload->size);

    if (!statement)
        return false;
    begin_signed(payload->size, &payload->signed_bytes);
    buffer_append(&payload->signed_bytes, statement, payload->size);
    return true;
}

static int verify(json_t *document, const struct public_key *key, struct payload *payload,
                  struct error *err)
{
    const struct buffer *message = &payload->signed_bytes;
    size_t signature_size = 0;

    if (!document || json_schema_check(document, &envelope_schema, "", err) < 0)
        return FAIL_WRAP(err, "not a DSSE envelope");

    AUTO_FREE uint8_t *signature =
        base64_decode(json_doc_text(json_array_get(json_doc_at(document, "signatures"), 0), "sig"),
                      &signature_size);
    if (!signature || (message->size == 0 && !decode_payload(document, payload)))
        return FAIL(err, "the envelope's payload or signature is not base64");
    start_sodium();
    if (signature_size != crypto_sign_BYTES ||
        crypto_sign_verify_detached(signature, (uint8_t *)message->data, message->size, key->bytes))
        return FAIL(err, "the signature does not hold for the key %s", public_key_write(key).text);
    payload->statement = message->data + message->size - payload->size;
    payload->messages = json_incref(json_doc_at(document, MESSAGES_KEY));
    return 0;
}

int envelope_open(const void *envelope, size_t size, const struct public_key *key,
                  struct payload *payload, struct error *err)
{
    *payload = (struct payload){0};

    json_auto_t *document = parse_envelope(envelope, size, payload, err);
    return verify(document, key, payload, err);
}

void envelope_find_payload(const void *envelope, size_t size, struct payload *payload)
{
    struct error ignored;

    *payload = (struct payload){0};
    json_decref(parse_envelope(envelope, size, payload, &ignored));
}

static bool take_gap(struct json_fast *fast, void *gap)
{
    return json_fast_character(fast, '"') && fast->at == gap && json_fast_character(fast, '"');
}

bool envelope_open_parts(const struct envelope_parts *parts, const struct public_key *key,
                         struct payload *payload)
{
    json_auto_t *document = json_fast_document(
        &(struct json_fast){parts->rest, parts->rest + parts->rest_size, payload_path, take_gap,
                            (char *)parts->rest + parts->gap_at});
    struct error ignored;

    *payload = (struct payload){.size = parts->statement_size};
    if (!json_doc_at(document, "payload"))
        return false;
    json_object_set_new(document, "payload", json_string("decoded"));
    begin_signed(parts->statement_size, &payload->signed_bytes);
    buffer_append(&payload->signed_bytes, parts->statement, parts->statement_size);
    return verify(document, key, payload, &ignored) == 0;
}

void payload_free(struct payload *payload)
{
    json_decref(payload->messages);
    buffer_free(&payload->signed_bytes);
    *payload = (struct payload){0};
}

json_t *envelope_take_messages(struct buffer *envelope)
{
    struct error ignored;
    json_auto_t *document = json_doc_parse(envelope->data, envelope->size, 1, &ignored);
    json_t *messages = json_doc_at(document, MESSAGES_KEY);

    if (!json_doc_text(messages, "salt"))
        return NULL;
    json_incref(messages);
    json_object_del(document, MESSAGES_KEY);
    buffer_truncate(envelope, 0);
    json_doc_canonical(document, envelope);
    return messages;
}

void envelope_put_messages(struct buffer *envelope, json_t *messages)
{
    struct error ignored;
    json_auto_t *document = json_doc_parse(envelope->data, envelope->size, 1, &ignored);

    if (json_object_set(document, MESSAGES_KEY, messages) < 0)
        return;
    buffer_truncate(envelope, 0);
    json_doc_canonical(document, envelope);
}

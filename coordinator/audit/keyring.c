#include "coordinator/audit/keyring.h"

#include <string.h>
#include <strings.h>

static bool is_key(const char *text)
{
    struct public_key key;

    return hex_decode(key.bytes, sizeof(key.bytes), text);
}

/* clang-format off */
const struct json_schema keyring_key_schema = {
    SCHEMA_TEXT, .accepts = is_key, .expected = "64 hex digits"};

static const struct json_schema listed_schema = {FIELDS(
    MUST("keys", LIST_OF(OBJECT(
        MUST("signing_key", &keyring_key_schema),
        MUST("worker", &schema_line),
        MAY("owner", &schema_line),
        MAY("unsandboxed", &schema_flag),
        MUST("revoked", &schema_flag)), 0, 0)))};

static const struct json_schema trusted_schema = {SCHEMA_LIST, .item = OPEN_OBJECT(
    MUST("signing_key", &keyring_key_schema),
    MAY("worker", &schema_line),
    MAY("name", &schema_line),
    MAY("owner", &schema_line),
    MAY("host", &schema_line),
    MAY("revoked", &schema_flag))};
/* clang-format on */

struct known_key *keyring_find(const struct keyring *ring, const char *hex)
{
    struct public_key key;

    if (!hex_decode(key.bytes, sizeof(key.bytes), hex))
        return NULL;
    EACH (known, ring->keys)
        if (memcmp(known->key.bytes, key.bytes, sizeof(key.bytes)) == 0)
            return known;
    return NULL;
}

/* Makes one witness of the keys whose entries agree in the field. */
static void unite(struct keyring *ring, const json_t *entries, const char *field)
{
    json_auto_t *first_keys = json_object();
    size_t index;
    json_t *entry;

    json_array_foreach (entries, index, entry) {
        const struct known_key *key = keyring_find(ring, json_doc_text(entry, "signing_key"));
        const char *value = json_doc_text(entry, field);

        if (!key || !value)
            continue;
        if (!json_object_get(first_keys, value))
            json_object_set(first_keys, value, json_doc_at(entry, "signing_key"));

        const int64_t from = key->witness;
        const int64_t to =
            keyring_find(ring, json_string_value(json_object_get(first_keys, value)))->witness;
        EACH (known, ring->keys)
            if (known->witness == from)
                known->witness = to;
    }
}

int keyring_add_listed(struct keyring *ring, json_t *document, struct error *err)
{
    size_t index;
    json_t *entry;

    if (json_schema_check(document, &listed_schema, "", err) < 0)
        return -1;
    json_array_foreach (json_doc_at(document, "keys"), index, entry) {
        const char *hex = json_doc_text(entry, "signing_key");
        struct known_key key = {.worker = json_doc_text(entry, "worker"),
                                .witness = (int64_t)index + 1,
                                .may_lack_sandbox = json_doc_flag(entry, "unsandboxed"),
                                .revoked = json_doc_flag(entry, "revoked")};

        if (keyring_find(ring, hex))
            return FAIL(err, "it lists the key %s twice", hex);
        hex_decode(key.key.bytes, sizeof(key.key.bytes), hex);
        *LIST_ADD(&ring->keys) = key;
    }
    unite(ring, json_doc_at(document, "keys"), "worker");
    unite(ring, json_doc_at(document, "keys"), "owner");
    return 0;
}

/* Other fields are passed over, but a misspelt one of these would let a false level pass. */
static int check_spelling(json_t *entry, size_t index, struct error *err)
{
    static const char *const starts[][2] = {
        {"revok", "revoked"}, {"host", "host"}, {"owner", "owner"}, {"worker", "worker"}};
    const char *field;
    json_t *value;

    json_object_foreach (entry, field, value)
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (strncasecmp(field, starts[i][0], strlen(starts[i][0])) == 0 &&
                !json_object_get(entry, starts[i][1]))
                return FAIL(err,
                            "keys[%zu]: the field \"%.40s\" would be passed over; did you mean %s?",
                            index, field, starts[i][1]);
    return 0;
}

int keyring_trust(struct keyring *ring, json_t *document, struct error *err)
{
    json_auto_t *entries = json_doc_at(document, "keys")
                               ? json_incref(json_doc_at(document, "keys"))
                           : json_is_array(document) ? json_incref(document)
                                                     : json_pack("[O]", document);
    size_t index;
    json_t *entry;

    if (json_schema_check(entries, &trusted_schema, "keys", err) < 0)
        return -1;
    json_array_foreach (entries, index, entry) {
        struct known_key *key = keyring_find(ring, json_doc_text(entry, "signing_key"));

        if (check_spelling(entry, index, err) < 0)
            return -1;
        if (key) {
            key->trusted = true;
            key->revoked = key->revoked || json_doc_flag(entry, "revoked");
        }
    }
    unite(ring, entries, "worker");
    unite(ring, entries, "name");
    unite(ring, entries, "owner");
    unite(ring, entries, "host");
    return 0;
}

void keyring_free(struct keyring *ring)
{
    free(ring->keys.items);
    *ring = (struct keyring){0};
}

#include "common/rerun/messages.h"

#include "common/json/json_schema.h"
#include "common/rerun/order.h"

static const char *const names[] = {"detail", "hardware_fault", "calibration", "unread"};

/* clang-format off */
static const struct json_schema messages_schema = {FIELDS(
    MUST("salt", SCHEMA(SCHEMA_TEXT, 32, 32)),
    MAY("detail", TEXT_UP_TO(RERUN_DETAIL_BYTES_MAX)),
    MAY("hardware_fault", &schema_text),
    MAY("calibration", &schema_text),
    MAY("unread", &schema_text))};
/* clang-format on */

static json_t *holder_of(const json_t *predicate, const char *name)
{
    return text_equal(name, "detail") ? (json_t *)predicate : json_doc_at(predicate, "health");
}

static const char *signed_digest(const json_t *predicate, const char *name)
{
    return json_doc_text(holder_of(predicate, name), name);
}

bool messages_expected(const json_t *predicate)
{
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (signed_digest(predicate, names[i]))
            return true;
    return false;
}

json_t *messages_conceal(json_t *predicate)
{
    if (!messages_expected(predicate))
        return NULL;

    /* Without a secret salt, a guess at a host's name could be tried against the digest. */
    const struct nonce salt = nonce_make();
    json_t *messages = json_pack("{ss}", "salt", salt.text);

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        json_t *holder = holder_of(predicate, names[i]);
        const char *text = json_doc_text(holder, names[i]);

        if (!text)
            continue;
        json_object_set_new(messages, names[i], json_string(text));
        json_object_set_new(holder, names[i], json_string(order_salted(&salt, text).text));
    }
    return messages;
}

int messages_check(const json_t *predicate, json_t *messages, struct error *err)
{
    struct nonce salt;

    if (!messages)
        return 0;
    if (json_schema_check(messages, &messages_schema, MESSAGES_KEY, err) < 0)
        return -1;
    TEXT_COPY(salt.text, json_doc_text(messages, "salt"));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *digest = signed_digest(predicate, names[i]);
        const char *text = json_doc_text(messages, names[i]);

        /* An empty fault would be none with the messages, and one without them. */
        if ((digest || text) &&
            (!text || !*text || !text_equal(digest, order_salted(&salt, text).text)))
            return FAIL(err, MESSAGES_KEY ".%s is empty, or not the text whose digest was signed",
                        names[i]);
    }
    return 0;
}

const char *messages_text(const json_t *predicate, const json_t *messages, const char *name)
{
    return signed_digest(predicate, name)
               ? json_doc_text_or(messages, name, "(message not included)")
               : NULL;
}

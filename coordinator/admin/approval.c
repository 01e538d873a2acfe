#include "coordinator/admin/approval.h"

#include <ctype.h>
#include <string.h>

#include "common/json/json_schema.h"
#include "common/rerun/envelope.h"
#include "proto/link.h"

bool approval_is_name(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("._-", *c))
            return false;
    return isalnum((unsigned char)*text) && strlen(text) <= 64;
}

static bool is_signing_key(const char *text)
{
    struct public_key key;

    return hex_decode(key.bytes, sizeof(key.bytes), text);
}

/* clang-format off */
static const struct json_schema identity_schema = {FIELDS(
    MUST("name", SCHEMA(SCHEMA_TEXT, .accepts = approval_is_name,
                       .expected = "up to 64 letters, digits and . _ -")),
    MUST("link_key", SCHEMA(SCHEMA_TEXT, .accepts = link_key_is_valid,
                           .expected = "40 characters of Z85")),
    MUST("signing_key", SCHEMA(SCHEMA_TEXT, .accepts = is_signing_key,
                              .expected = "64 lowercase hex digits")),
    MUST("hardware", LIST_OF(&schema_line, 1, 64))),
    .open = true};
/* clang-format on */

int approval_store(struct store *store, json_t *identity, const char *actor, struct error *err)
{
    if (json_schema_check(identity, &identity_schema, "", err) < 0)
        return FAIL_WRAP(err, "not a worker's identity");

    const struct param name = P_TEXT(json_doc_text(identity, "name"));
    const struct param link_key = P_TEXT(json_doc_text(identity, "link_key"));
    const struct param signing_key = P_TEXT(json_doc_text(identity, "signing_key"));
    AUTO_BATCH(look);
    AUTO_BATCH(write);

    batch_add(look, SQL_BEGIN);
    batch_add(look, SQL_WRITERS_LOCK);
    const struct rows *others = batch_add(look, SQL_WORKER_CONFLICTS, name, link_key, signing_key);
    if (store_run(store, look, err) < 0)
        return -1;
    if (rows_count(others) > 0)
        return FAIL(err, "the %s worker %s has %s already", rows_text(others, 0, "state"),
                    rows_text(others, 0, "name"),
                    rows_flag(others, 0, "same_name") ? "this name" : "one of these keys");
    batch_add(write, SQL_WORKER_APPROVE, name, link_key, signing_key,
              P_JSON(json_doc_at(identity, "hardware")), P_TEXT(actor));
    batch_add(write, SQL_ACT_RECORD, P_TEXT("approve"), name, P_TEXT(NULL), P_TEXT(actor));
    batch_add(write, SQL_NOTIFY);
    batch_add(write, SQL_COMMIT);
    return store_run(store, write, err);
}

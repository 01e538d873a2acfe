#include "coordinator/admin/approval.h"

#include "proto/identity.h"

int approval_store(struct store *store, json_t *identity, bool unsandboxed, const char *actor,
                   struct error *err)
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
    /* The act comes first: a review of the worker's reruns names it. */
    batch_add(write, SQL_ACT_RECORD, P_TEXT("approve"), name,
              P_TEXT(unsandboxed ? "without a sandbox" : NULL), P_TEXT(actor));
    batch_add(write, SQL_WORKER_APPROVE, name, link_key, signing_key,
              P_JSON(json_doc_at(identity, "hardware")), P_TEXT(actor), P_FLAG(unsandboxed));
    batch_add(write, SQL_NOTIFY);
    batch_add(write, SQL_COMMIT);
    return store_run(store, write, err);
}

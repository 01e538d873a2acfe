#include "coordinator/recovery/workers.h"

int64_t *recovery_worker(struct recovery *recovery, const char *name)
{
    return memo_at_text(&recovery->workers, name, sizeof(int64_t));
}

/* Rotated keys share their worker, so one that is known is enough. */
static int find_worker(struct recovery *recovery, const char *name, struct error *err)
{
    json_auto_t *keys = json_array();

    EACH (key, recovery->audit.keyring.keys)
        if (text_equal(key->worker, name))
            json_array_append_new(keys, json_string(public_key_write(&key->key).text));
    return store_read(recovery->catalog->store,
                      FIRST_VALUE(NULL, "id", recovery_worker(recovery, name)), err,
                      SQL_RECOVER_FIND_WORKER, P_JSON(keys));
}

/* Those that cannot replicate one another in the export cannot here either. */
static int add_gone_worker(struct recovery *recovery, const struct known_key *key,
                           struct error *err)
{
    const struct public_key_text text = public_key_write(&key->key);
    AUTO_FREE char *owner = xasprintf("gone-%.12s", text.text);
    int64_t sibling = 0;
    bool has_sibling = false;

    EACH (other, recovery->audit.keyring.keys) {
        if (other->witness != key->witness || text_equal(other->worker, key->worker))
            continue;
        has_sibling = true;
        sibling = sibling ?: *recovery_worker(recovery, other->worker);
    }
    recovery->counts.gone_workers++;
    return store_read(recovery->catalog->store,
                      FIRST_VALUE(NULL, "id", recovery_worker(recovery, key->worker)), err,
                      SQL_RECOVER_ADD_WORKER, P_TEXT(text.text), P_INTEGER(sibling),
                      P_TEXT(has_sibling ? owner : NULL), P_TEXT(recovery->actor));
}

int recovery_find_workers(struct recovery *recovery, struct error *err)
{
    AUTO(buffer_free) struct buffer unknown = {0};

    EACH (key, recovery->audit.keyring.keys)
        if (find_worker(recovery, key->worker, err) < 0)
            return -1;
    EACH (key, recovery->audit.keyring.keys) {
        if (*recovery_worker(recovery, key->worker))
            continue;
        if (!key->revoked && !recovery->workers_are_gone)
            buffer_printf(&unknown, "\n  %s %s", public_key_write(&key->key).text, key->worker);
        else if (add_gone_worker(recovery, key, err) < 0)
            return -1;
    }
    if (unknown.size == 0)
        return 0;
    return FAIL(err,
                "the database does not know these keys. Approve their workers again, or add --gone "
                "if they have left for good and you trust the export's word on them:%s",
                unknown.data);
}

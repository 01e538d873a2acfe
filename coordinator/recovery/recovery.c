#include "coordinator/recovery/recovery.h"

#include <string.h>

#include "common/base/file.h"
#include "coordinator/audit/audit_run.h"
#include "coordinator/recovery/exported.h"
#include "coordinator/recovery/spooled.h"
#include "coordinator/recovery/workers.h"
#include "coordinator/store/array.h"

/* The parameters that say why, by whom and when. */
#define ACT_OF(recovery, act) \
    P_TEXT((act).reason), P_TEXT((act).by ?: (recovery)->actor), P_TEXT((act).at)

static void add_stored_ids(struct recovery *recovery, const json_t *listed, struct array *ids)
{
    for (size_t i = 0; i < json_array_size(listed); i++)
        array_add_integer(
            ids,
            exported_stored_as(recovery, json_doc_integer(json_array_get(listed, i), "", 0)).id);
}

/* Repeats the act. Where that does not make the rerun lapse, it is voided. */
static int recover_lapse(struct recovery *recovery, const struct listed_rerun *rerun,
                         struct error *err)
{
    const struct known_key *key = keyring_find(&recovery->audit.keyring, rerun->signing_key);
    const struct recovered_rerun stored = exported_stored_as(recovery, rerun->id);
    const bool *counts =
        memo_at(&recovery->packages, &stored.package, sizeof(int64_t), sizeof(bool));
    struct listed_act act = rerun->set_aside;
    struct store *store = recovery->catalog->store;
    int changed = 0;

    act.reason = act.reason ?: lapse_names[rerun->lapse];
    if (rerun->lapse == LAPSE_IS_REVOKED) {
        changed =
            store_read(store, NO_ROWS, err, SQL_RECOVER_REVOKE,
                       P_INTEGER(*recovery_worker(recovery, key->worker)), ACT_OF(recovery, act));
        recovery->counts.revoked_workers += changed > 0;
    }
    /* One that counts was added again after its removal. */
    if (rerun->lapse == LAPSE_IS_REMOVED && !*counts)
        changed =
            store_do(store, err, SQL_RECOVER_REMOVE, P_INTEGER(stored.id), ACT_OF(recovery, act));
    if (changed >= 0)
        changed = store_read(store, NO_ROWS, err, SQL_RECOVER_VOID, P_INTEGER(stored.id),
                             ACT_OF(recovery, act));
    recovery->counts.voids += changed > 0;
    return changed;
}

/* A rerun without a sandbox lapses by itself, and only until its worker is approved for that. */
static int recover_lapses(struct recovery *recovery, const struct listed_record *record,
                          struct error *err)
{
    EACH (rerun, record->reruns)
        if (rerun->lapse != LAPSE_NONE && rerun->lapse != LAPSE_IS_UNSANDBOXED &&
            recover_lapse(recovery, rerun, err) < 0)
            return -1;
    return 0;
}

static int recover_acts(struct recovery *recovery, struct error *err)
{
    const struct listed_act unnamed = {.reason = "an export has it as revoked"};

    EACH (record, recovery->audit.facts.records)
        if (recover_lapses(recovery, record, err) < 0)
            return -1;
    EACH (record, recovery->audit.facts.grounds)
        if (recover_lapses(recovery, record, err) < 0)
            return -1;
    /* A rerun that was voided first does not tell of its worker's revocation. */
    EACH (key, recovery->audit.keyring.keys) {
        const int revoked =
            key->revoked ? store_read(recovery->catalog->store, NO_ROWS, err, SQL_RECOVER_REVOKE,
                                      P_INTEGER(*recovery_worker(recovery, key->worker)),
                                      ACT_OF(recovery, unnamed))
                         : 0;

        if (revoked < 0 ||
            (key->may_lack_sandbox && store_do(recovery->catalog->store, err, SQL_RECOVER_APPROVAL,
                                               P_INTEGER(*recovery_worker(recovery, key->worker)),
                                               P_TEXT(recovery->actor)) < 0))
            return -1;
        recovery->counts.revoked_workers += revoked;
    }
    return 0;
}

static int recover_trust(struct recovery *recovery, const struct stated_device *device,
                         struct error *err)
{
    AUTO(array_free) struct array proof = {0};
    AUTO(array_free) struct array order = {0};

    add_stored_ids(recovery, device->reruns, &proof);
    for (const char *const *name = trust_names; *name; name++)
        array_add_text(&order, *name);
    return store_do(recovery->catalog->store, err, SQL_RECOVER_TRUST, P_TEXT(device->hash),
                    P_TEXT(trust_names[device->trust]), array_integers(&proof),
                    array_texts(&order));
}

static int recover_doubt(struct recovery *recovery, const struct stated_doubt *doubt,
                         struct error *err)
{
    const bool on_worker = doubt->kind == DOUBT_WORKER;
    AUTO(array_free) struct array reruns = {0};
    AUTO_BATCH(batch);

    add_stored_ids(recovery, doubt->reruns, &reruns);

    const struct rows *rows = batch_add(
        batch, SQL_RECOVER_DOUBT, P_TEXT(doubt_kind_names[doubt->kind]),
        P_TEXT(doubt_cause_names[doubt->cause]), P_TEXT(on_worker ? NULL : doubt->subject),
        P_INTEGER(on_worker ? *recovery_worker(recovery, doubt->subject) : 0),
        P_TEXT(doubt->solution), P_TEXT(doubt->reason), array_integers(&reruns));
    if (store_run(recovery->catalog->store, batch, err) < 0)
        return -1;
    recovery->counts.doubts += rows_flag(rows, 0, "added");
    if (!doubt->lifted)
        return 0;
    return store_do(recovery->catalog->store, err, SQL_RECOVER_LIFT,
                    P_INTEGER(rows_integer(rows, 0, "id")), ACT_OF(recovery, doubt->lift));
}

static int take_finding(void *context, const struct finding *finding, struct error *err)
{
    struct recovery *recovery = context;

    if (!*recovery_worker(recovery, finding->key->worker) &&
        recovery_find_workers(recovery, err) < 0)
        return -1;
    if (exported_store_rerun(recovery, finding, err) < 0)
        return -1;
    /* Under the first rules, each device with a rerun counted. */
    if (recovery->audit.facts.rules > 1)
        return 0;
    return recover_trust(recovery,
                         &(struct stated_device){finding->rerun.device.text, TRUST_EARLIER}, err);
}

static int recover(struct recovery *recovery, const char *folder, struct error *err)
{
    struct audit *audit = &recovery->audit;

    audit->observer = (struct finding_observer){take_finding, recovery};
    if (audit_run(audit, folder, NULL, err) < 0)
        return -1;
    if (audit->problems.count > 0)
        return FAIL(err, "it does not hold, as `reprise verify` shows: %s: %s",
                    audit->problems.items[0].file, audit->problems.items[0].problem);
    if (recover_acts(recovery, err) < 0)
        return -1;
    EACH (device, audit->facts.devices)
        if (recover_trust(recovery, device, err) < 0)
            return -1;
    EACH (doubt, audit->facts.doubts)
        if (recover_doubt(recovery, doubt, err) < 0)
            return -1;
    return exported_store_pairings(recovery, err);
}

static int recover_export(struct recovery *recovery, const char *folder, struct error *err)
{
    const int result = recover(recovery, folder, err);

    audit_close(&recovery->audit);
    memo_free(&recovery->workers);
    memo_free(&recovery->reruns);
    memo_free(&recovery->packages);
    return result < 0 ? FAIL_WRAP(err, "the export %s", folder) : 0;
}

struct dated_export {
    const char *folder;
    struct label as_of; /* Empty in the first format. */
};

/* The audit reports facts that cannot be read. */
static struct dated_export date_export(const char *folder)
{
    AUTO(arena_clear) struct arena arena = {0};
    struct dated_export dated = {folder};
    struct facts facts;
    struct error ignored;

    if (facts_read(folder, &arena, &facts, &ignored) == 0 && facts.as_of)
        TEXT_COPY(dated.as_of.text, facts.as_of);
    return dated;
}

static int newest_first(const void *a, const void *b)
{
    return strcmp(((const struct dated_export *)b)->as_of.text,
                  ((const struct dated_export *)a)->as_of.text);
}

/* The first to bring a rerun has the say: an older export does not know that a removed package was
 * added again, and a spool does not know that its result was ordered. */
int recovery_run(struct recovery *recovery, const struct strings *paths, struct error *err)
{
    AUTO_FREE struct dated_export *exports = xcalloc(paths->count + 1, sizeof(*exports));
    AUTO(strings_free) struct strings spools = {0};
    size_t count = 0;

    EACH (path, *paths) {
        AUTO_FREE char *facts = xasprintf("%s/" FOLDER_FACTS, *path);

        if (file_exists(facts))
            exports[count++] = date_export(*path);
        else
            strings_add(&spools, *path);
    }
    qsort(exports, count, sizeof(*exports), newest_first);
    for (size_t i = 0; i < count; i++)
        if (recover_export(recovery, exports[i].folder, err) < 0)
            return -1;
    EACH (path, spools)
        if (spooled_store(recovery, *path, err) < 0)
            return -1;
    return 0;
}

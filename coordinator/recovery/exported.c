#include "coordinator/recovery/exported.h"

#include <inttypes.h>

#include "common/rerun/packed_envelope.h"
#include "coordinator/admin/upgrade.h"
#include "coordinator/audit/pairings.h"
#include "coordinator/recovery/reruns.h"
#include "coordinator/recovery/workers.h"
#include "coordinator/store/array.h"

static struct recovered_rerun *place_of(struct recovery *recovery, int64_t id)
{
    return memo_at(&recovery->reruns, &id, sizeof(id), sizeof(struct recovered_rerun));
}

struct recovered_rerun exported_stored_as(struct recovery *recovery, int64_t id)
{
    return *place_of(recovery, id);
}

/* With the messages that the export has apart. */
static int pack_envelope(struct recovery *recovery, const struct finding *finding,
                         struct buffer *packed, struct error *err)
{
    AUTO(buffer_free) struct buffer envelope = {0};
    AUTO(payload_free) struct payload payload = {0};

    if (audit_read(&recovery->audit, finding->path.text, RESULT_BYTES_MAX, &envelope, err) < 0)
        return -1;
    if (finding->entry->messages)
        envelope_put_messages(&envelope, finding->entry->messages);
    if (envelope_open(envelope.data, envelope.size, &finding->key->key, &payload, err) < 0)
        return -1;
    envelope_pack(envelope.data, envelope.size, &payload, packed);
    return 0;
}

/* The vouch and the device's name, without which no later export could count the rerun. */
static int store_its_grounds(struct recovery *recovery, const struct finding *finding,
                             int64_t package, struct error *err)
{
    const struct listed_vouch *vouch = finding->vouch;
    const char *product = finding->original->product;
    const struct text_list names = {
        json_object_get(recovery->audit.facts.added_device_names, product)};
    AUTO_BATCH(batch);

    if (vouch)
        batch_add(batch, SQL_RECOVER_VOUCH, P_TEXT(finding->rerun.record.text), P_INTEGER(package),
                  P_TEXT(vouch->act.reason), P_TEXT(vouch->act.by), P_TEXT(vouch->act.at));
    if (text_list_has(names, finding->rerun.slot.name))
        batch_add(batch, SQL_PRODUCT_ADD, P_TEXT(product), P_TEXT(finding->rerun.slot.name));
    else if (!vouch)
        return 0;
    return store_run(recovery->catalog->store, batch, err);
}

/* As the upgrade would have, had the database had it then. */
static int void_if_slowed(struct recovery *recovery, int64_t id, struct error *err)
{
    AUTO(array_free) struct array ids = {0};
    int64_t voided = 0;

    array_add_integer(&ids, id);
    if (store_read(recovery->catalog->store, FIRST_VALUE(NULL, "reruns", &voided), err,
                   SQL_UPGRADE_SLOWED_VOID, array_integers(&ids)) < 0)
        return -1;
    recovery->counts.voids += voided;
    return 0;
}

static int add_rerun(struct recovery *recovery, const struct finding *finding,
                     struct lost_rerun *lost, struct buffer *packed, struct error *err)
{
    /* The first rules knew no other software. */
    const bool first_rules = recovery->audit.facts.rules == 1;
    AUTO_FREE char *originals = xasprintf("%s/" FOLDER_ORIGINALS, recovery->audit.folder);
    struct judgement judgement = finding->judgement;

    /* It ran with the package that was added again, and would lapse with this one. */
    if (finding->valid && lost->stored.removed_before)
        lost->stored.package = 0;
    if (lost_rerun_check(recovery, lost, originals, err) < 0 ||
        store_its_grounds(recovery, finding, lost->stored.package, err) < 0 ||
        lost_rerun_plan(recovery, lost, first_rules, err) < 0 ||
        pack_envelope(recovery, finding, packed, err) < 0)
        return -1;
    if (finding->entry->verdict != judgement.verdict)
        TEXT_COPY(judgement.reason, finding->entry->reason ?: "");
    judgement.verdict = finding->entry->verdict;
    if (!first_rules)
        return lost_rerun_store(recovery, lost, &judgement, finding->entry->other_software, err);
    if (lost_rerun_store(recovery, lost, &judgement,
                         need_has_other_software(&lost->plan.need, &finding->rerun.slot), err) < 0)
        return -1;
    return upgrade_was_disturbed(&finding->rerun)
               ? void_if_slowed(recovery, lost->stored.rerun, err)
               : 0;
}

int exported_store_rerun(struct recovery *recovery, const struct finding *finding,
                         struct error *err)
{
    struct signed_rerun sealed = {.rerun = finding->rerun};
    struct lost_rerun lost = {&sealed, &finding->key->key,
                              *recovery_worker(recovery, finding->key->worker),
                              finding->entry->campaign};
    int result = lost_rerun_look(recovery, &lost, err);
    const bool is_new = !lost.stored.rerun;

    if (result >= 0 && is_new)
        result = add_rerun(recovery, finding, &lost, &sealed.packed, err);
    buffer_free(&sealed.packed);
    if (result < 0)
        return FAIL_WRAP(err, "rerun %" PRId64 " of %s", finding->entry->id,
                         finding->original->name);

    bool *counts =
        memo_at(&recovery->packages, &lost.stored.package, sizeof(int64_t), sizeof(bool));
    *counts |= finding->valid;
    *place_of(recovery, finding->entry->id) =
        (struct recovered_rerun){lost.stored.rerun, lost.stored.package, is_new};
    return 0;
}

/* As SQL's listed_round. */
static void add_rounds(struct recovery *recovery, const json_t *member, json_t *rounds)
{
    const char *record = json_doc_text(member, "record");
    size_t index;
    json_t *entry;

    json_array_append_new(rounds, json_pack("{ss}", "run_digest", record));
    json_array_foreach (json_doc_at(member, "reruns"), index, entry) {
        const struct recovered_rerun *stored = place_of(recovery, json_doc_integer(entry, "id", 0));

        json_array_append_new(rounds,
                              json_pack("{ss sI sO sb}", "run_digest", record, "rerun",
                                        (json_int_t)stored->id, "round",
                                        json_doc_at(entry, "round"), "added", stored->added));
    }
}

int exported_store_pairings(struct recovery *recovery, struct error *err)
{
    size_t index;
    json_t *pairing;

    json_array_foreach (pairings_listed(&recovery->audit), index, pairing) {
        const json_t *members = json_doc_at(pairing, "members");
        json_auto_t *rounds = json_array();
        bool is_new = false;

        for (size_t i = 0; i < json_array_size(members); i++)
            add_rounds(recovery, json_array_get(members, i), rounds);
        if (store_read(recovery->catalog->store, FIRST_VALUE(NULL, "is_new", &is_new), err,
                       SQL_RECOVER_PAIRING, P_TEXT(json_doc_text(pairing, "campaign")),
                       P_TEXT(json_doc_text(pairing, "group")),
                       P_TEXT(json_doc_text(pairing, "device")), P_JSON(rounds),
                       P_TEXT(recovery->actor)) < 0)
            return -1;
        recovery->counts.pairings += is_new;
    }
    return 0;
}

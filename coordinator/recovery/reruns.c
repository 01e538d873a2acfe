#include <inttypes.h>

#include "common/rerun/packed_envelope.h"
#include "coordinator/campaign/plan.h"
#include "coordinator/recovery/recovery.h"
#include "coordinator/store/turn/turn_write.h"

/* 0 for what the database lacks. */
struct stored_parts {
    int64_t attempt, rerun, package;
    bool has_record;
};

static int look(struct recovery *recovery, const struct finding *finding,
                struct stored_parts *found, struct error *err)
{
    static const struct field fields[] =
        TABLE_OF(FIELD(stored_parts, attempt), FIELD(stored_parts, rerun),
                 FIELD(stored_parts, package), FIELD(stored_parts, has_record));
    const struct rerun *rerun = &finding->rerun;

    return store_read(recovery->catalog->store, FIRST_ROW(NULL, fields, found), err,
                      SQL_RECOVER_LOOK, P_INTEGER(*recovery_worker(recovery, finding->key->worker)),
                      P_INTEGER(rerun->attempt), P_TEXT(rerun->nonce.text),
                      P_TEXT(rerun->record.text), P_TEXT(rerun->problem.text),
                      P_TEXT(rerun->solution.text));
}

/* What a job for the record with this package needs, since devices are checked with such jobs. */
static int plan_with(struct catalog *catalog, const char *digest, int64_t package,
                     struct plan *plan, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};

    strings_add(&selection.digests, digest);
    if (catalog_select(catalog, &selection, &records, err) < 0)
        return -1;
    if (records.count != 1)
        return FAIL(err, "its record cannot be selected");

    struct record record = records.items[0];
    EACH (candidate, records.items[0].packages) {
        if (candidate->id == package) {
            record.packages.items = candidate;
            record.packages.count = 1;
        }
    }
    if (plan_record(catalog, &record, false, plan, err) < 0)
        return -1;
    plan->record = NULL;
    return plan->has_need ? 0 : FAIL(err, "its record has no profile");
}

static int remake_attempt(struct recovery *recovery, const struct finding *finding,
                          const struct lane *lane, struct stored_parts *parts, struct error *err)
{
    struct store *store = recovery->catalog->store;
    const struct rerun *rerun = &finding->rerun;
    const struct param campaign = P_TEXT(finding->entry->campaign);
    int64_t id = 0;

    if (store_do(store, err, SQL_RECOVER_CAMPAIGN, campaign, P_TEXT(recovery->actor)) < 0 ||
        store_read(store, FIRST_VALUE(NULL, "id", &id), err, SQL_RECOVER_LANE, campaign,
                   P_TEXT(lane->profile.digest.text), P_JSON(lane->profile.document),
                   P_JSON(lane->need.document)) < 0 ||
        store_read(store, FIRST_VALUE(NULL, "id", &id), err, SQL_RECOVER_JOB, P_INTEGER(id),
                   P_INTEGER(parts->package)) < 0)
        return -1;
    return store_read(store, FIRST_VALUE(NULL, "id", &parts->attempt), err, SQL_RECOVER_ATTEMPT,
                      P_INTEGER(id), P_INTEGER(*recovery_worker(recovery, finding->key->worker)),
                      P_INTEGER(rerun->attempt), P_TEXT(rerun->nonce.text),
                      P_TEXT(rerun->host.text), P_TEXT(rerun->device.text),
                      P_TEXT(rerun->finished_at.text));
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

static int write_rerun(struct recovery *recovery, const struct finding *finding,
                       const struct plan *plan, struct lane *lane, int64_t attempt,
                       struct error *err)
{
    const struct rerun *rerun = &finding->rerun;
    const struct job job = {
        .lane = lane,
        .problem_key = problem_key(&rerun->problem, &lane->profile.digest, lane->need.product)};
    AUTO_FREE double *cases_ns = xcalloc(rerun->outcome.timings.cases.count + 1, sizeof(double));
    json_auto_t *cases = case_list_encode(&plan->order.cases);
    AUTO(buffer_free) struct buffer packed = {0};
    struct judgement judgement = finding->judgement;
    AUTO_BATCH(batch);

    if (pack_envelope(recovery, finding, &packed, err) < 0)
        return -1;
    if (finding->entry->verdict != judgement.verdict)
        TEXT_COPY(judgement.reason, finding->entry->reason ?: "");
    judgement.verdict = finding->entry->verdict;
    batch_add(batch, SQL_RECOVER_RESULT, P_INTEGER(attempt), P_TEXT(rerun->record.text),
              P_TEXT(binding_names[rerun->binding]), P_JSON(cases),
              P_TEXT(finding->entry->envelope));
    batch_add(batch, SQL_RECOVER_DEVICE, P_TEXT(rerun->device.text), P_TEXT(rerun->slot.name),
              P_INTEGER(attempt), P_FLAG(verdict_is_timed(judgement.verdict)));
    turn_write_rerun(
        batch,
        &(struct decision){DECISION_STORE_RERUN,
                           &(struct fleet_worker){.signing_key = finding->key->key}, attempt, &job,
                           .rerun = {&(struct signed_rerun){.rerun = *rerun, .packed = packed},
                                     &judgement, cases_ns, finding->entry->other_software}});
    return store_run(recovery->catalog->store, batch, err);
}

static int add_rerun(struct recovery *recovery, const struct finding *finding,
                     struct stored_parts *parts, struct error *err)
{
    const struct listed_vouch *vouch = finding->vouch;
    const struct rerun *rerun = &finding->rerun;
    struct plan plan;

    if (*rerun->fleet.text && !digest_equal(&rerun->fleet, &recovery->fleet))
        return FAIL(err, "it was signed for another fleet than this database's");
    if (!parts->has_record)
        return FAIL(err,
                    "the database lacks its record; run `reprise import %s/" FOLDER_ORIGINALS "`",
                    recovery->audit.folder);
    if (!parts->package)
        return FAIL(err,
                    "the database lacks its package, with the solution %s; run `reprise package "
                    "add` for it again",
                    digest_short(rerun->solution.text).text);
    if ((vouch &&
         store_do(recovery->catalog->store, err, SQL_RECOVER_VOUCH, P_TEXT(rerun->record.text),
                  P_INTEGER(parts->package), P_TEXT(vouch->act.reason), P_TEXT(vouch->act.by),
                  P_TEXT(vouch->act.at)) < 0) ||
        plan_with(recovery->catalog, rerun->record.text, parts->package, &plan, err) < 0)
        return -1;

    struct lane lane = {.profile = *(finding->profile ?: plan.profile), .need = plan.need};
    if ((!parts->attempt && remake_attempt(recovery, finding, &lane, parts, err) < 0) ||
        write_rerun(recovery, finding, &plan, &lane, parts->attempt, err) < 0)
        return -1;
    recovery->counts.reruns++;
    return look(recovery, finding, parts, err);
}

int recovery_store_rerun(struct recovery *recovery, const struct finding *finding,
                         struct error *err)
{
    const int64_t id = finding->entry->id;
    struct stored_parts parts = {0};

    if (look(recovery, finding, &parts, err) < 0 ||
        (!parts.rerun && add_rerun(recovery, finding, &parts, err) < 0))
        return FAIL_WRAP(err, "rerun %" PRId64 " of %s", id, finding->original->name);

    struct recovered_rerun *stored = memo_at(&recovery->reruns, &id, sizeof(id), sizeof(*stored));
    bool *counts = memo_at(&recovery->packages, &parts.package, sizeof(int64_t), sizeof(bool));
    *stored = (struct recovered_rerun){parts.rerun, parts.package};
    *counts |= finding->valid;
    return 0;
}

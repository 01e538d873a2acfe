#include "coordinator/recovery/reruns.h"

#include "coordinator/store/turn/turn_write.h"

enum {
    RERUNS_REMEMBERED = 500 /* The catalog keeps all that it has read for them. */
};

int lost_rerun_look(struct recovery *recovery, struct lost_rerun *lost, struct error *err)
{
    static const struct field fields[] = TABLE_OF(
        FIELD(stored_parts, attempt), FIELD(stored_parts, rerun), FIELD(stored_parts, package),
        FIELD(stored_parts, has_record), FIELD(stored_parts, has_order),
        FIELD(stored_parts, was_refused), FIELD(stored_parts, removed_before));
    const struct rerun *rerun = &lost->sealed->rerun;

    return store_read(recovery->catalog->store, FIRST_ROW(NULL, fields, &lost->stored), err,
                      SQL_RECOVER_LOOK, P_INTEGER(lost->worker), P_INTEGER(rerun->attempt),
                      P_TEXT(rerun->nonce.text), P_TEXT(rerun->record.text),
                      P_TEXT(rerun->problem.text), P_TEXT(rerun->solution.text),
                      P_TEXT(recovery->audit.facts.as_of),
                      P_TEXT(lost->spooled ? rerun->finished_at.text : NULL));
}

int lost_rerun_check(const struct recovery *recovery, const struct lost_rerun *lost,
                     const char *originals, struct error *err)
{
    const struct rerun *rerun = &lost->sealed->rerun;

    if (*rerun->fleet.text && !digest_equal(&rerun->fleet, &recovery->fleet))
        return FAIL(err, "it was signed for another fleet than this database's");
    if (!lost->stored.has_record && originals)
        return FAIL(err, "the database lacks its record; run `reprise import %s`", originals);
    if (!lost->stored.has_record)
        return FAIL(err, "the database lacks its record %s; import that again", rerun->record.text);
    if (!lost->stored.package)
        return FAIL(err,
                    "the database lacks its package, with the solution %s; run `reprise package "
                    "add` for it again",
                    digest_short(rerun->solution.text).text);
    return 0;
}

/* By today's table, since an export may be older than the finding that its profile was wrong. */
static int find_profile(struct catalog *catalog, const struct record *record,
                        struct lost_rerun *lost, struct error *err)
{
    const struct digest *ran = &lost->sealed->rerun.profile;
    const json_t *run = NULL;
    const json_t *protocol = NULL;

    if (catalog_spec(catalog, record->digest, MANIFEST_RUN, &run, err) < 0 ||
        catalog_spec(catalog, record->protocol_digest, MANIFEST_PROTOCOL, &protocol, err) < 0)
        return -1;

    const struct protocol_key key =
        protocol_key_of(run, protocol, lost->plan.environment, record->operation);
    lost->published_error = json_doc_number(run, "correctness.maximumAbsoluteError", 0);
    lost->standing = protocols_standing(&catalog->sources, &key, ran);
    lost->profile = lost->standing == PROFILE_FOREIGN ? lost->plan.profile
                                                      : sources_profile(&catalog->sources, ran);
    return 0;
}

int lost_rerun_plan(struct recovery *recovery, struct lost_rerun *lost, bool any_libraries,
                    struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};

    strings_add(&selection.digests, lost->sealed->rerun.record.text);
    if (catalog_select(recovery->catalog, &selection, &records, err) < 0)
        return -1;
    if (records.count != 1)
        return FAIL(err, "its record cannot be selected");

    struct record record = records.items[0];
    EACH (candidate, records.items[0].packages) {
        if (candidate->id == lost->stored.package) {
            record.packages.items = candidate;
            record.packages.count = 1;
        }
    }
    if (plan_record(recovery->catalog, &record, any_libraries, &lost->plan, err) < 0)
        return -1;
    lost->plan.record = NULL;
    lost->claimed_ns = record.claimed_ns;
    if (!lost->plan.has_need)
        return FAIL(err, "its record has no profile");
    return find_profile(recovery->catalog, &record, lost, err);
}

static int remake_attempt(struct recovery *recovery, struct lost_rerun *lost, struct error *err)
{
    struct store *store = recovery->catalog->store;
    const struct rerun *rerun = &lost->sealed->rerun;
    int64_t id = 0;

    if (store_read(store, FIRST_VALUE(NULL, "id", &id), err, SQL_RECOVER_CAMPAIGN,
                   P_TEXT(lost->campaign), P_TEXT(rerun->record.text),
                   P_TEXT(recovery->actor)) < 0 ||
        store_read(store, FIRST_VALUE(NULL, "id", &id), err, SQL_RECOVER_LANE, P_INTEGER(id),
                   P_TEXT(lost->profile->digest.text), P_JSON(lost->profile->document),
                   P_JSON(lost->plan.need.document)) < 0 ||
        store_read(store, FIRST_VALUE(NULL, "id", &id), err, SQL_RECOVER_JOB, P_INTEGER(id),
                   P_INTEGER(lost->stored.package)) < 0)
        return -1;
    return store_read(store, FIRST_VALUE(NULL, "id", &lost->stored.attempt), err,
                      SQL_RECOVER_ATTEMPT, P_INTEGER(id), P_INTEGER(lost->worker),
                      P_INTEGER(rerun->attempt), P_TEXT(rerun->nonce.text),
                      P_TEXT(rerun->host.text), P_TEXT(rerun->device.text),
                      P_TEXT(rerun->finished_at.text));
}

static int write_rerun(struct recovery *recovery, const struct lost_rerun *lost,
                       const struct judgement *judgement, bool other_software, struct error *err)
{
    const struct rerun *rerun = &lost->sealed->rerun;
    const struct param attempt = P_INTEGER(lost->stored.attempt);
    const struct profile *current = lost->plan.profile;
    struct lane lane = {.profile = *lost->profile, .need = lost->plan.need};
    const struct job job = {
        .lane = &lane,
        .problem_key = problem_key(&rerun->problem, &lane.profile.digest, lane.need.product)};
    AUTO_FREE double *cases_ns = xcalloc(rerun->outcome.timings.cases.count + 1, sizeof(double));
    json_auto_t *cases = case_list_encode(&lost->plan.order.cases);
    AUTO_BATCH(batch);

    if (judgement->estimate.measured_ns > 0)
        timings_estimate_cases(&rerun->outcome.timings, lost->profile, cases_ns);
    batch_add(batch, SQL_RECOVER_RESULT, attempt, P_TEXT(rerun->record.text),
              P_TEXT(binding_names[rerun->binding]), P_JSON(cases),
              P_TEXT(digest_of(lost->sealed->packed.data, lost->sealed->packed.size).text));
    batch_add(batch, SQL_RECOVER_CHARGE, attempt, P_INTEGER(result_device_ms(rerun)));
    batch_add(batch, SQL_RECOVER_DEVICE, P_TEXT(rerun->device.text), P_TEXT(rerun->slot.name),
              attempt, P_FLAG(verdict_is_timed(judgement->verdict)));
    if (lost->standing >= PROFILE_REPLACED)
        batch_add(batch, SQL_RECOVER_PROFILE_CHANGE, attempt, P_TEXT(rerun->record.text),
                  P_TEXT(current->digest.text), P_JSON(current->document),
                  P_FLAG(lost->standing == PROFILE_WRONG));
    turn_write_rerun(
        batch,
        &(struct decision){DECISION_STORE_RERUN, &(struct fleet_worker){.signing_key = *lost->key},
                           lost->stored.attempt, &job,
                           .rerun = {lost->sealed, judgement, cases_ns, other_software}});
    return store_run(recovery->catalog->store, batch, err);
}

int lost_rerun_store(struct recovery *recovery, struct lost_rerun *lost,
                     const struct judgement *judgement, bool other_software, struct error *err)
{
    if ((!lost->stored.attempt && remake_attempt(recovery, lost, err) < 0) ||
        write_rerun(recovery, lost, judgement, other_software, err) < 0)
        return -1;
    if (++recovery->counts.reruns % RERUNS_REMEMBERED == 0 &&
        catalog_forget(recovery->catalog, err) < 0)
        return -1;
    return lost_rerun_look(recovery, lost, err);
}

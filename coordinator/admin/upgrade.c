#include "coordinator/admin/upgrade.h"

#include "coordinator/admin/rederive.h"
#include "coordinator/binding/candidate.h"
#include "coordinator/sources/protocols.h"
#include "coordinator/store/array.h"
#include "coordinator/store/schema.h"
#include "coordinator/store/stored_rerun.h"

enum {
    PAGE_RERUNS = 500,
    PAGE_PACKAGES = 8,
    SECOND_RULES_SCHEMA = 2 /* The first with today's rules of evidence. */
};

/* The parameters of SQL_UPGRADE_CHANGES_ADD, and the profiles that they name. */
struct changes {
    struct array lanes;
    struct array profiles;
    struct array records;
    struct array wrong;
    json_t *documents;
};

static void changes_free(struct changes *changes)
{
    array_free(&changes->lanes);
    array_free(&changes->profiles);
    array_free(&changes->records);
    array_free(&changes->wrong);
    json_decref(changes->documents);
}

static void check_record(const struct sources *sources, const json_t *specs,
                         const struct rows *rows, size_t row, struct changes *changes)
{
    const struct protocol_key key = {
        .protocol = json_object_get(specs, rows_text(rows, row, "protocol_digest")),
        .operation = rows_text(rows, row, "operation"),
        .date = rows_text(rows, row, "observed_at"),
        .event_timed = protocols_event_timed(rows_number(rows, row, "latency_ms")),
    };
    const struct digest old = rows_digest(rows, row, "profile_digest");
    const enum profile_standing standing = protocols_standing(sources, &key, &old);
    struct protocol_match match;
    struct error ignored;

    if (standing < PROFILE_REPLACED || protocols_match(sources, &key, &match, &ignored) < 0)
        return;
    array_add_integer(&changes->lanes, rows_integer(rows, row, "lane_id"));
    array_add_text(&changes->profiles, match.profile->digest.text);
    array_add_text(&changes->records, rows_text(rows, row, "run_digest"));
    array_add_integer(&changes->wrong, standing == PROFILE_WRONG);
    json_object_set(changes->documents, match.profile->digest.text, match.profile->document);
}

static int find_changes(struct store *store, struct changes *changes, struct error *err)
{
    AUTO(sources_free) struct sources sources = {0};
    json_auto_t *specs = json_object();
    AUTO_BATCH(batch);
    const struct rows *stored = batch_add(batch, SQL_UPGRADE_PROTOCOLS);
    const struct rows *records = batch_add(batch, SQL_UPGRADE_RECORDS);

    if (store_run(store, batch, err) < 0)
        return -1;
    sources_load(&sources);
    for (size_t row = 0; row < rows_count(stored); row++)
        json_object_set_new(specs, rows_text(stored, row, "digest"),
                            rows_json(stored, row, "spec"));
    for (size_t row = 0; row < rows_count(records); row++)
        check_record(&sources, specs, records, row, changes);
    return 0;
}

static int change_profiles(struct store *store, struct upgrade *upgrade, struct error *err)
{
    AUTO(changes_free) struct changes changes = {.documents = json_object()};
    AUTO_BATCH(batch);

    if (find_changes(store, &changes, err) < 0)
        return -1;
    batch_add(batch, SQL_UPGRADE_PROFILES_ADD, P_JSON(changes.documents));
    batch_add(batch, SQL_UPGRADE_CHANGES_ADD, array_integers(&changes.lanes),
              array_texts(&changes.profiles), array_texts(&changes.records),
              array_integers(&changes.wrong));
    batch_add(batch, SQL_UPGRADE_RECORDS_MOVE);
    batch_add(batch, SQL_UPGRADE_JOBS_CLOSE);
    const struct rows *lapsed =
        batch_add(batch, SQL_UPGRADE_REVIEWS_ADD, P_INTEGER(SOURCES_EDITION));
    if (store_run(store, batch, err) < 0)
        return -1;
    upgrade->lapsed = rows_integer(lapsed, 0, "records");
    return 0;
}

/* Today's rule allows locked clocks more than the first did, so they need no second look. */
bool upgrade_was_disturbed(const struct rerun *rerun)
{
    AUTO(buffer_free) struct buffer reason = {0};

    health_find_disturbance(&rerun->health, &(struct clocks){0}, &reason);
    return reason.size > 0;
}

/* Takes out the reruns that today's rules would not have counted, as only their envelopes tell. One
 * that does not open is left for an export to report. */
static int review_envelopes(struct store *store, struct upgrade *upgrade, struct error *err)
{
    static const struct field fields[] =
        TABLE_OF(RERUN_FIELD(id), RERUN_FIELD(signing_key), RERUN_FIELD(envelope));
    AUTO(array_free) struct array unsandboxed = {0};
    AUTO(array_free) struct array disturbed = {0};
    AUTO(array_free) struct array refused = {0};
    int64_t last = 0;

    for (size_t count = PAGE_RERUNS; count == PAGE_RERUNS;) {
        AUTO(arena_clear) struct arena arena = {0};
        struct stored_reruns reruns = {0};

        if (store_read(store, ALL_ROWS(&arena, fields, &reruns), err, SQL_UPGRADE_ENVELOPES,
                       P_INTEGER(last), P_INTEGER(PAGE_RERUNS)) < 0)
            return -1;
        count = reruns.count;
        EACH (stored, reruns) {
            AUTO(rerun_free) struct rerun rerun = {0};

            last = stored->id;
            if (stored_rerun_open(stored, &rerun, err) < 0)
                continue;
            if (rerun.slot.is_unsandboxed)
                array_add_integer(&unsandboxed, stored->id);
            upgrade->unsandboxed += rerun.slot.is_unsandboxed;
            if (rerun.outcome.refused)
                array_add_integer(&refused, stored->id);
            if (upgrade_was_disturbed(&rerun))
                array_add_integer(&disturbed, stored->id);
        }
    }
    if (store_read(store, FIRST_VALUE(NULL, "reruns", &upgrade->slowed), err,
                   SQL_UPGRADE_SLOWED_VOID, array_integers(&disturbed)) < 0)
        return -1;
    return store_do(store, err, SQL_UPGRADE_SANDBOXES_MARK, array_integers(&unsandboxed),
                    array_integers(&refused));
}

/* One that does not open is left for a plan to report. */
static void add_traits(const struct rows *rows, size_t row, struct batch *batch)
{
    AUTO(buffer_free) struct buffer packed_problem = {0};
    AUTO(buffer_free) struct buffer packed_solution = {0};
    struct error ignored;

    rows_bytes(rows, row, "problem", &packed_problem);
    rows_bytes(rows, row, "solution", &packed_solution);

    struct problem *problem = problem_unpack(packed_problem.data, packed_problem.size, &ignored);
    struct solution *solution =
        solution_unpack(packed_solution.data, packed_solution.size, &ignored);
    if (problem && solution) {
        json_auto_t *traits = traits_encode(problem, solution);

        batch_add(batch, SQL_UPGRADE_TRAITS_SET, P_INTEGER(rows_integer(rows, row, "id")),
                  P_JSON(traits));
    }
    problem_destroy(problem);
    solution_destroy(solution);
}

/* Otherwise each plan would read the files of these packages again. */
static int renew_traits(struct store *store, struct error *err)
{
    int64_t last = 0;

    for (;;) {
        AUTO_BATCH(reading);
        AUTO_BATCH(writing);
        const struct rows *rows = batch_add(reading, SQL_UPGRADE_PACKAGES, P_INTEGER(last),
                                            P_INTEGER(TRAITS_VERSION), P_INTEGER(PAGE_PACKAGES));

        if (store_run(store, reading, err) < 0)
            return -1;
        if (rows_count(rows) == 0)
            return 0;
        for (size_t row = 0; row < rows_count(rows); row++)
            add_traits(rows, row, writing);
        last = rows_integer(rows, rows_count(rows) - 1, "id");
        if (store_run(store, writing, err) < 0)
            return -1;
    }
}

int upgrade_database(struct store *store, struct upgrade *upgrade, struct error *err)
{
    *upgrade = (struct upgrade){.migrations = schema_migrate(store, err)};
    if (upgrade->migrations < 0)
        return -1;

    const int version_before = schema_version() - upgrade->migrations;
    if (version_before < SOURCES_EDITION && change_profiles(store, upgrade, err) < 0)
        return -1;
    if (version_before < SECOND_RULES_SCHEMA &&
        (review_envelopes(store, upgrade, err) < 0 ||
         rederive_levels(store, &upgrade->changed, err) < 0))
        return -1;
    return renew_traits(store, err) < 0 ? -1 : store_do(store, err, SQL_COMMIT);
}

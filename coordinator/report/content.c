#include "coordinator/report/content.h"

#include <assert.h>

#include "common/rerun/envelope.h"
#include "common/terminal/meter.h"
#include "coordinator/binding/differences.h"
#include "coordinator/campaign/plan.h"
#include "coordinator/catalog/record_summary.h"
#include "coordinator/report/spread.h"

enum {
    /* An envelope can take megabytes, so that only a few are held at a time. */
    RERUNS_PER_QUERY = 32
};

struct content_reader {
    struct catalog *catalog;
    json_t *content;
    struct plan *plans; /* One for each of the content's records. The catalog owns them. */
    json_t *places;     /* A record's place in both, by its digest. */
};

static void drop_nulls(json_t *object)
{
    const char *key;
    json_t *value;
    void *next;

    json_object_foreach_safe (object, next, key, value)
        if (json_is_null(value))
            json_object_del(object, key);
}

static json_t *list_remedies(void)
{
    json_t *remedies = json_object();

    for (enum block block = 0; block < BLOCK_COUNT; block++) {
        AUTO_FREE char *remedy = plan_remedy(block, "RECORD");

        json_object_set_new(remedies, block_names[block], json_string(remedy));
    }
    return remedies;
}

static int read_campaign(struct content_reader *reading, const char *name, struct error *err)
{
    AUTO_BATCH(batch);
    const struct rows *campaigns = batch_add(batch, SQL_REPORT_CAMPAIGN, P_TEXT(name));
    const struct rows *records = batch_add(batch, SQL_REPORT_RECORDS, P_TEXT(name));
    const struct rows *spent = batch_add(batch, SQL_REPORT_TIME, P_TEXT(name));

    if (store_run(reading->catalog->store, batch, err) < 0)
        return -1;
    if (rows_count(campaigns) == 0)
        return FAIL(err, "there is no campaign %.200s", name);

    json_auto_t *list = rows_to_json(campaigns);
    json_object_update_new(reading->content,
                           json_pack("{sO so so so s{} s{}}", "campaign", json_array_get(list, 0),
                                     "records", rows_to_json(records), "time", rows_to_json(spent),
                                     "remedies", list_remedies(), "profiles", "problems"));
    return 0;
}

/* The campaign keeps what blocked a record when it was enqueued; these are today's causes. */
static json_t *list_causes(const struct plan *plan)
{
    json_t *causes = json_object();

    for (enum block block = 0; block < BLOCK_COUNT; block++)
        if (plan->causes[block])
            json_object_set_new(causes, block_names[block],
                                json_doc_clean_text(plan->causes[block]));
    return causes;
}

static void describe_record(json_t *row, const struct plan *plan)
{
    json_object_update_new(row, record_summary(plan->record));
    json_object_set_new(row, "reruns", json_array());
    if (text_equal(json_doc_text(row, "outcome"), "blocked"))
        json_object_set_new(row, "causes", list_causes(plan));
    drop_nulls(row);
}

static int read_records(struct content_reader *reading, struct error *err)
{
    struct catalog *catalog = reading->catalog;
    const json_t *rows = json_doc_at(reading->content, "records");
    AUTO(meter_clear) struct meter meter = {.title = "Reading records"};
    AUTO(selection_free) struct selection selection = {0};
    struct records records = {0};
    size_t index;
    json_t *row;

    json_array_foreach (rows, index, row)
        strings_add(&selection.digests, json_doc_text(row, "run_digest"));
    /* An empty selection would be one of everything. */
    if (selection.digests.count > 0 && catalog_select(catalog, &selection, &records, err) < 0)
        return -1;
    arena_take(&catalog->arena, records.items);
    assert(records.count == json_array_size(rows));
    reading->plans = arena_calloc(&catalog->arena, records.count, sizeof(struct plan));
    for (index = 0; index < records.count; index++) {
        const struct record *record = &records.items[index];

        row = json_array_get(rows, index);
        assert(text_equal(record->digest, json_doc_text(row, "run_digest")));
        if (plan_record(catalog, record, false, &reading->plans[index], err) < 0)
            return FAIL_WRAP(err, "record %s", digest_short(record->digest).text);
        describe_record(row, &reading->plans[index]);
        json_object_set_new(reading->places, record->digest, json_integer((json_int_t)index));
        meter_show(&meter, (int64_t)index + 1, (int64_t)records.count);
    }
    return 0;
}

static int name_cases(struct content_reader *reading, json_t *rerun, struct error *err)
{
    json_t *problems = json_doc_at(reading->content, "problems");
    const char *digest = json_doc_text(rerun, "problem_digest");
    const struct digest key = digest_short(digest);

    json_object_set_new(rerun, "problem", json_string(key.text));
    if (json_object_get(problems, key.text))
        return 0;

    const struct problem *problem = catalog_problem(reading->catalog, digest, err);
    if (!problem)
        return -1;

    json_t *names = json_array();
    EACH (entry, problem->cases) {
        AUTO_FREE char *name = cases_describe(problem->definition, entry);

        json_array_append_new(names, json_doc_clean_text(name));
    }
    return json_object_set_new(problems, key.text, names);
}

static int add_spread(struct content_reader *reading, json_t *rerun, const struct profile *profile,
                      const struct rows *envelopes, size_t row, struct error *err)
{
    AUTO(buffer_free) struct buffer envelope = {0};
    AUTO(buffer_free) struct buffer statement = {0};
    AUTO(rerun_free) struct rerun decoded = {0};
    struct public_key key;

    rows_bytes(envelopes, row, "envelope", &envelope);
    if (!hex_decode(key.bytes, sizeof(key.bytes), rows_text(envelopes, row, "signing_key")))
        return FAIL(err, "its signing key is not 64 hex digits");
    if (envelope_open(envelope.data, envelope.size, &key, &statement, err) < 0 ||
        rerun_decode(statement.data, statement.size, &decoded, err) < 0 ||
        name_cases(reading, rerun, err) < 0)
        return -1;
    return json_object_set_new(rerun, "cases",
                               spread_of_timings(&decoded.outcome.timings, profile));
}

static int add_rerun(struct content_reader *reading, json_t *rerun, const struct rows *envelopes,
                     size_t row, struct error *err)
{
    static const char *const spent[] = {"run_digest", "environment", "problem_digest"};
    const size_t place = (size_t)json_integer_value(
        json_object_get(reading->places, json_doc_text(rerun, "run_digest")));
    const struct plan *plan = &reading->plans[place];
    json_auto_t *document = json_incref(json_doc_at(rerun, "profile"));
    struct profile profile;
    struct error trouble;

    if (profile_decode(document, &profile, err) < 0)
        return FAIL_WRAP(err, "the profile of rerun %.0f", json_doc_number(rerun, "id", 0));
    json_object_set_new(rerun, "profile", json_string(profile.name));
    json_object_set_new(json_doc_at(reading->content, "profiles"), profile.name,
                        json_pack("{sf ss ss}", "band", profile.band, "statistic",
                                  statistic_names[profile.statistic], "aggregate",
                                  aggregate_names[profile.aggregate]));
    json_object_set_new(rerun, "differences",
                        differences_from_plan(plan, json_doc_at(rerun, "environment")));
    /* The page tells of a damaged envelope, which need not cost the rest of the report. */
    if (json_doc_at(rerun, "measured_ns") &&
        add_spread(reading, rerun, &profile, envelopes, row, &trouble) < 0)
        json_object_set_new(rerun, "unreadable", json_doc_clean_text(trouble.text));
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        json_object_del(rerun, spent[i]);
    drop_nulls(rerun);
    return json_array_append(
        json_doc_at(json_array_get(json_doc_at(reading->content, "records"), place), "reruns"),
        rerun);
}

static int read_some_reruns(struct content_reader *reading, const json_t *ids, struct error *err)
{
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_REPORT_RERUNS, P_JSON(ids));
    const struct rows *envelopes = batch_add(batch, SQL_REPORT_ENVELOPES, P_JSON(ids));
    size_t index;
    json_t *rerun;

    if (store_run(reading->catalog->store, batch, err) < 0)
        return -1;

    json_auto_t *reruns = rows_to_json(rows);
    assert(rows_count(rows) == rows_count(envelopes));
    json_array_foreach (reruns, index, rerun)
        if (add_rerun(reading, rerun, envelopes, index, err) < 0)
            return -1;
    return 0;
}

static int read_reruns(struct content_reader *reading, const char *campaign, struct error *err)
{
    json_auto_t *rows =
        store_ask(reading->catalog->store, err, SQL_REPORT_RERUN_IDS, P_TEXT(campaign));
    AUTO(meter_clear) struct meter meter = {.title = "Reading reruns"};
    json_auto_t *ids = json_array();
    size_t index;
    json_t *row;

    json_array_foreach (rows, index, row) {
        json_array_append(ids, json_doc_at(row, "id"));
        if (json_array_size(ids) < RERUNS_PER_QUERY && index + 1 < json_array_size(rows))
            continue;
        if (read_some_reruns(reading, ids, err) < 0)
            return -1;
        json_array_clear(ids);
        meter_show(&meter, (int64_t)index + 1, (int64_t)json_array_size(rows));
    }
    return rows ? 0 : -1;
}

json_t *content_read(struct catalog *catalog, const char *campaign, struct error *err)
{
    json_auto_t *content = json_object();
    json_auto_t *places = json_object();
    struct content_reader reading = {.catalog = catalog, .content = content, .places = places};

    if (store_do(catalog->store, err, SQL_BEGIN_SNAPSHOT) < 0 ||
        read_campaign(&reading, campaign, err) < 0 || read_records(&reading, err) < 0 ||
        read_reruns(&reading, campaign, err) < 0 || store_do(catalog->store, err, SQL_COMMIT) < 0)
        return NULL;
    return json_incref(content);
}

#include "coordinator/report/content.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "common/terminal/meter.h"
#include "coordinator/binding/differences.h"
#include "coordinator/campaign/listed_trust.h"
#include "coordinator/campaign/plan.h"
#include "coordinator/campaign/time_parts.h"
#include "coordinator/catalog/record_summary.h"
#include "coordinator/report/boards.h"
#include "coordinator/report/html.h"
#include "coordinator/report/spread.h"
#include "coordinator/store/stored_rerun.h"

enum {
    /* An envelope can take megabytes, so that only a few are held at a time. */
    RERUNS_PER_QUERY = 32,
    RECORDS_PER_PAGE = 512,
};

static const struct field heading_fields[] = TABLE_OF(
    FIELD(campaign, name), FIELD(campaign, target, .names = level_names),
    FIELD(campaign, state, .names = campaign_status_names), FIELD(campaign, records),
    FIELD(campaign, at_target), FIELD(campaign, disputed), FIELD(campaign, blocked),
    FIELD(campaign, pending), FIELD(campaign, spent_seconds), FIELD(campaign, budget_seconds),
    FIELD(campaign, created_at), FIELD(campaign, as_of), FIELD(campaign, uses_host));

static const struct field record_fields[] = TABLE_OF(
    FIELD(campaign_record, run_digest), FIELD(campaign_record, level_before, .names = level_names),
    FIELD(campaign_record, outcome, .names = record_outcome_names),
    FIELD(campaign_record, blocked_by), FIELD(campaign_record, job_id));

static const struct field rerun_fields[] = TABLE_OF(
    RERUN_FIELD(id), RERUN_FIELD(campaign), RERUN_FIELD(job_id), RERUN_FIELD(worker),
    RERUN_FIELD(slot), RERUN_FIELD(device_name), RERUN_FIELD(binding, .names = binding_names),
    RERUN_FIELD(verdict, .names = verdict_names), RERUN_FIELD(reason), RERUN_FIELD(trials),
    RERUN_FIELD(measured_ns), RERUN_FIELD(low_ns), RERUN_FIELD(high_ns), RERUN_FIELD(counted),
    RERUN_FIELD(stored_at), RERUN_FIELD(set_aside, .names = set_aside_names), RERUN_FIELD(doubt_id),
    RERUN_FIELD(device_start), FIELD_AS("void_reason", stored_rerun, lapse_reason),
    RERUN_FIELD(lapse, .names = lapse_names), RERUN_FIELD(run_digest, .unprinted = true),
    RERUN_FIELD(environment, .unprinted = true), RERUN_FIELD(profile_document, .unprinted = true),
    RERUN_FIELD(problem_digest, .unprinted = true), RERUN_FIELD(signing_key, .unprinted = true),
    RERUN_FIELD(envelope, .unprinted = true));

struct time_spent {
    const char *worker, *outcome;
    int64_t slot, attempts;
    double seconds;
};

static const struct field time_fields[] =
    TABLE_OF(FIELD(time_spent, worker), FIELD(time_spent, slot), FIELD(time_spent, outcome),
             FIELD(time_spent, attempts), FIELD(time_spent, seconds));

struct shown_record {
    struct plan plan;
    json_t *reruns; /* Borrowed from the content. */
};

struct content_reader {
    struct catalog *catalog;
    const char *name;
    json_t *profiles, *problems; /* The content's. */
    json_t *records;             /* Of the page at hand. */
    struct memo shown;           /* The same, by digest. */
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

static json_t *list_weights(void)
{
    json_t *weights = json_object();

    for (enum verdict verdict = 0; verdict_names[verdict]; verdict++)
        if (verdict_weight(verdict) != WEIGHT_NOTHING)
            json_object_set_new(weights, verdict_names[verdict],
                                json_string(weight_names[verdict_weight(verdict)]));
    return weights;
}

static json_t *list_parts(const struct time_parts *parts)
{
    json_t *list = json_array();

    EACH (part, *parts)
        if (part->seconds > 0)
            json_array_append_new(list, json_pack("{ss ss sb sf}", "part", part->part, "words",
                                                  time_part_words(part), "idle", part->idle,
                                                  "seconds", part->seconds));
    return list;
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

static int add_record(struct content_reader *reading, const struct campaign_record *row,
                      const struct record *record, struct error *err)
{
    struct shown_record *shown = memo_at_text(&reading->shown, record->digest, sizeof(*shown));

    assert(text_equal(record->digest, row->run_digest));
    if (plan_record(reading->catalog, record, false, &shown->plan, err) < 0)
        return FAIL_WRAP(err, "record %s", digest_short(record->digest).text);

    json_t *entry = fields_to_json(record_fields, row);
    json_object_update_new(entry, record_summary(record));
    json_object_set_new(entry, "reruns", shown->reruns = json_array());
    if (row->outcome == RECORD_BLOCKED)
        json_object_set_new(entry, "causes", list_causes(&shown->plan));
    drop_nulls(entry);
    return json_array_append_new(reading->records, entry);
}

static int read_records(struct content_reader *reading, const struct campaign_record *rows,
                        size_t count, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    struct records records = {0};

    for (size_t i = 0; i < count; i++)
        strings_add(&selection.digests, rows[i].run_digest);
    if (catalog_select(reading->catalog, &selection, &records, err) < 0)
        return -1;
    arena_take(&reading->catalog->arena, records.items);
    assert(records.count == count);
    for (size_t i = 0; i < count; i++)
        if (add_record(reading, &rows[i], &records.items[i], err) < 0)
            return -1;
    return 0;
}

static int name_cases(struct content_reader *reading, const char *digest, json_t *entry,
                      struct error *err)
{
    const struct digest key = digest_short(digest);

    json_object_set_new(entry, "problem", json_string(key.text));
    if (json_object_get(reading->problems, key.text))
        return 0;

    const struct problem *problem = catalog_problem(reading->catalog, digest, err);
    if (!problem)
        return -1;

    json_t *names = json_array();
    EACH (one, problem->cases) {
        AUTO_FREE char *name = cases_describe(problem->definition, one);

        json_array_append_new(names, json_doc_clean_text(name));
    }
    return json_object_set_new(reading->problems, key.text, names);
}

static int add_spread(struct content_reader *reading, const struct stored_rerun *rerun,
                      const struct profile *profile, json_t *entry, struct error *err)
{
    AUTO(rerun_free) struct rerun opened = {0};

    if (stored_rerun_open(rerun, &opened, err) < 0 ||
        name_cases(reading, rerun->problem_digest, entry, err) < 0)
        return -1;
    return json_object_set_new(entry, "cases", spread_of_timings(&opened.outcome.timings, profile));
}

static int add_rerun(struct content_reader *reading, const struct stored_rerun *rerun,
                     struct error *err)
{
    const struct shown_record *shown =
        memo_at_text(&reading->shown, rerun->run_digest, sizeof(*shown));
    json_auto_t *entry = fields_to_json(rerun_fields, rerun);
    struct profile profile;
    struct error trouble;

    if (profile_decode(rerun->profile_document, &profile, err) < 0)
        return FAIL_WRAP(err, "the profile of rerun %" PRId64, rerun->id);
    json_object_set_new(entry, "profile", json_string(profile.name));
    json_object_set_new(reading->profiles, profile.name,
                        json_pack("{sf ss ss}", "band", profile.band, "statistic",
                                  statistic_names[profile.statistic], "aggregate",
                                  aggregate_names[profile.aggregate]));
    json_object_set_new(entry, "differences",
                        differences_from_plan(&shown->plan, rerun->environment));
    /* The page tells of a damaged envelope, which need not cost the rest of the report. */
    if (!isnan(rerun->measured_ns) && add_spread(reading, rerun, &profile, entry, &trouble) < 0)
        json_object_set_new(entry, "unreadable", json_doc_clean_text(trouble.text));
    drop_nulls(entry);
    return json_array_append(shown->reruns, entry);
}

static int read_reruns(struct content_reader *reading, const struct campaign_record *rows,
                       size_t count, struct error *err)
{
    struct catalog *catalog = reading->catalog;
    LIST(int64_t) ids = {0};

    if (store_read(catalog->store, ALL_VALUES(&catalog->arena, "id", &ids), err,
                   SQL_REPORT_RERUN_IDS, P_TEXT(reading->name), P_TEXT(rows[0].run_digest),
                   P_TEXT(rows[count - 1].run_digest)) < 0)
        return -1;
    for (size_t next = 0; next < ids.count;) {
        AUTO(arena_clear) struct arena arena = {0};
        json_auto_t *some = json_array();
        struct stored_reruns reruns = {0};

        while (next < ids.count && json_array_size(some) < RERUNS_PER_QUERY)
            json_array_append_new(some, json_integer(ids.items[next++]));
        if (store_read(catalog->store, ALL_ROWS(&arena, rerun_fields, &reruns), err,
                       SQL_REPORT_RERUNS, P_JSON(some)) < 0)
            return -1;
        EACH (rerun, reruns)
            if (add_rerun(reading, rerun, err) < 0)
                return -1;
    }
    return 0;
}

/* As text, a record takes a tenth of the memory. */
static int write_records(struct content_reader *reading, struct buffer *text, struct error *err)
{
    struct catalog *catalog = reading->catalog;
    AUTO(meter_clear) struct meter meter = {.title = "Reading records"};
    LIST(struct campaign_record) rows = {0};

    if (store_read(catalog->store, ALL_ROWS(&catalog->arena, record_fields, &rows), err,
                   SQL_REPORT_RECORDS, P_TEXT(reading->name)) < 0)
        return -1;
    for (size_t done = 0, count = 0; done < rows.count; done += count) {
        count = rows.count - done < RECORDS_PER_PAGE ? rows.count - done : RECORDS_PER_PAGE;
        if (read_records(reading, rows.items + done, count, err) < 0 ||
            read_reruns(reading, rows.items + done, count, err) < 0)
            return -1;
        for (size_t i = 0; i < count; i++)
            html_add_record(json_array_get(reading->records, i), text);
        json_array_clear(reading->records);
        memo_free(&reading->shown);
        meter_show(&meter, (int64_t)(done + count), (int64_t)rows.count);
    }
    return 0;
}

static void reader_free(struct content_reader *reading)
{
    json_decref(reading->records);
    json_decref(reading->profiles);
    json_decref(reading->problems);
    memo_free(&reading->shown);
}

json_t *content_read(struct catalog *catalog, const char *name, struct campaign *campaign,
                     struct buffer *records, struct error *err)
{
    AUTO(reader_free)
    struct content_reader reading = {catalog, name, json_object(), json_object(), json_array()};
    LIST(struct time_spent) time = {0};
    struct time_parts parts = {0};
    struct listed_devices devices = {0};
    struct listed_doubts doubts = {0};
    json_auto_t *boards = NULL;
    AUTO_BATCH(batch);

    batch_add(batch, SQL_BEGIN_SNAPSHOT);
    const struct rows *found =
        batch_read(batch, FIRST_ROW(&catalog->arena, heading_fields, campaign), SQL_REPORT_CAMPAIGN,
                   P_TEXT(name));
    batch_read(batch, ALL_ROWS(&catalog->arena, time_fields, &time), SQL_REPORT_TIME, P_TEXT(name));
    batch_read(batch, ALL_ROWS(&catalog->arena, time_part_fields, &parts), SQL_CAMPAIGN_TIME,
               P_TEXT(name));
    batch_read(batch, ALL_ROWS(&catalog->arena, listed_device_fields, &devices),
               SQL_DEVICES_OF_CAMPAIGN, P_TEXT(name));
    batch_read(batch, ALL_ROWS(&catalog->arena, listed_doubt_fields, &doubts),
               SQL_DOUBTS_OF_CAMPAIGN, P_TEXT(name));
    if (store_run(catalog->store, batch, err) < 0 ||
        (rows_count(found) == 0 && FAIL(err, "there is no campaign %.200s", name) < 0) ||
        write_records(&reading, records, err) < 0 ||
        !(boards = boards_read(catalog->store, name, err)) ||
        store_do(catalog->store, err, SQL_COMMIT) < 0)
        return NULL;
    return json_pack(
        "{so so so so sO sO so so so sO}", "campaign", fields_to_json(heading_fields, campaign),
        "time", fields_list_to_json(time_fields, &time), "remedies", list_remedies(), "weights",
        list_weights(), "profiles", reading.profiles, "problems", reading.problems, "devices",
        fields_list_to_json(listed_device_fields, &devices), "doubts",
        fields_list_to_json(listed_doubt_fields, &doubts), "parts", list_parts(&parts), "boards",
        boards);
}

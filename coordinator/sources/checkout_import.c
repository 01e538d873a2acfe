#include "coordinator/sources/checkout_import.h"

#include <string.h>

/* clang-format off */
static const struct {
    const char *name;
    const char *remedy;
} causes[UNBOUND_COUNT] = {
    [UNBOUND_OTHER_PROBLEM] = {"other_problem", "check out the revision that the record names"},
    [UNBOUND_MISFIT] = {"misfit",
        "none, unless another revision of the checkout has the problem that the record states"},
    [UNBOUND_CONTRADICTED] = {"contradicted", "check out the revision that the record names"},
    [UNBOUND_OTHER_COMMIT] = {"other_commit",
        "fetch that commit into the checkout; or add it with --solution FILE --for RECORD --vouch TEXT"},
    [UNBOUND_ALTERED] = {"altered", "undo the change; or add the package with --for RECORD --vouch TEXT"},
    [UNBOUND_NO_INPUT_FILE] = {"no_input_file",
        "check out the input files, or their Git LFS pointers, and add the checkout again"},
    [UNBOUND_NO_PROBLEM] = {"no_problem", "mend or update the checkout, and add it again"},
    [UNBOUND_NO_SOLUTION] = {"no_solution", "check out the revision that the record names"},
    [UNBOUND_NOT_FETCHED] = {"not_fetched",
        "reprise fetch sources --source gpumode-kernelbot, and add the checkout again"},
};
/* clang-format on */

static int compare_dates(const void *a, const void *b)
{
    const struct record *one = &((const struct checkout_entry *)a)->record;
    const struct record *other = &((const struct checkout_entry *)b)->record;
    const int order = strcmp(one->observed_at, other->observed_at);

    return order ? order : strcmp(one->digest, other->digest);
}

int checkout_import_start(struct checkout_import *checkout, const char *source, enum unbound cause,
                          const char *reason, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};
    const json_t *environment;
    enum device_kind kind;

    checkout->packages = json_object();
    checkout->report = json_pack("{ss si s[]}", "source", source, "left_out", 0, "skipped");
    strings_add(&selection.sources, source);
    if (catalog_select(checkout->catalog, &selection, &records, err) < 0)
        return -1;
    if (records.count == 0)
        return FAIL(err, "the database has no record from %s; run `reprise fetch export` first",
                    source);
    EACH (record, records) {
        if (catalog_spec(checkout->catalog, record->environment_digest, MANIFEST_ENVIRONMENT,
                         &environment, err) < 0)
            return -1;
        if (record->withdrawn || !text_equal(record->status, run_status_names[RUN_PASSED]) ||
            !record->source_digest || !environment_device_kind(environment, &kind))
            json_doc_tally(checkout->report, "left_out", 1);
        else
            *LIST_ADD(&checkout->entries) = (struct checkout_entry){*record, false, cause, reason};
    }
    if (checkout->entries.count > 0)
        qsort(checkout->entries.items, checkout->entries.count, sizeof(struct checkout_entry),
              compare_dates);
    return 0;
}

void checkout_import_free(struct checkout_import *checkout)
{
    free(checkout->entries.items);
    json_decref(checkout->packages);
    json_decref(checkout->report);
}

void checkout_import_refuse(struct checkout_import *checkout, struct checkout_entry *entry,
                            enum unbound cause, const char *reason)
{
    entry->cause = cause;
    entry->reason = arena_strdup(&checkout->catalog->arena, reason);
}

void checkout_import_skip_file(struct checkout_import *checkout, const char *path,
                               const char *reason)
{
    json_array_append_new(json_doc_at(checkout->report, "skipped"),
                          json_pack("{so so}", "path", json_doc_clean_text(path), "reason",
                                    json_doc_clean_text(reason)));
}

/* What an earlier command learnt of the package holds here as it will in a plan. */
static void recall(json_t *candidate, const struct record *record)
{
    EACH (stored, record->packages) {
        if (!text_equal(stored->problem, json_doc_text(candidate, "problem")) ||
            !text_equal(stored->solution, json_doc_text(candidate, "solution")))
            continue;
        json_array_extend(json_doc_at(candidate, "commits"), (json_t *)stored->commits);
        if (stored->edited)
            json_object_set_new(candidate, "edited", json_true());
        if (stored->vouched)
            json_object_set_new(candidate, "vouched", json_true());
    }
}

int checkout_import_upload(struct checkout_import *checkout, const struct package_upload *upload,
                           const struct checkout_group *group, struct error *err)
{
    AUTO(records_free) struct records records = {0};
    bool binds = false;
    struct bound bound;

    EACH (entry, *group)
        *LIST_ADD(&records) = (*entry)->record;

    json_t *candidate = package_upload_candidate(checkout->catalog, upload, &records);
    EACH (entry, *group) {
        json_auto_t *own = json_deep_copy(candidate);

        recall(own, &(*entry)->record);
        if (binding_check_upload(checkout->catalog, &(*entry)->record, own, &bound, err) < 0)
            return -1;
        if (bound.holds)
            binds = (*entry)->bound = true;
        else
            checkout_import_refuse(checkout, *entry, bound.cause, bound.why_not.text);
    }
    if (!binds)
        return 0;

    AUTO_FREE char *key =
        xasprintf("%s %s", upload->problem->digest.text, upload->solution->digest.text);
    if (package_upload_store(checkout->catalog, upload, candidate, checkout->actor, false, err) < 0)
        return -1;
    json_doc_tally(checkout->packages, key, json_doc_flag(candidate, "new"));
    return 0;
}

static const char *operation_of(const struct checkout_entry *entry)
{
    return entry->record.operation ? entry->record.operation : "an unknown operation";
}

/* Each problem's reason is that of its first record. */
static json_t *describe_cause(const struct checkout_import *checkout, enum unbound cause)
{
    json_t *problems = json_object();
    json_int_t count = 0;

    EACH (entry, checkout->entries) {
        if (entry->bound || entry->cause != cause)
            continue;
        if (!json_object_get(problems, operation_of(entry)))
            json_object_set_new(
                problems, operation_of(entry),
                json_pack("{so s[]}", "reason", json_doc_clean_text(entry->reason), "records"));
        json_array_append_new(
            json_doc_at(json_object_get(problems, operation_of(entry)), "records"),
            json_string(entry->record.digest));
        count++;
    }
    return json_pack("{ss sI ss so}", "cause", causes[cause].name, "records", count, "remedy",
                     causes[cause].remedy, "problems", problems);
}

void checkout_import_finish(struct checkout_import *checkout)
{
    json_t *report = checkout->report;
    const char *key;
    json_t *is_new;

    json_object_update_new(report,
                           json_pack("{sI si sI si s{} s[]}", "records",
                                     (json_int_t)checkout->entries.count, "bound_records", 0,
                                     "packages", (json_int_t)json_object_size(checkout->packages),
                                     "new_packages", 0, "bound", "unbound"));
    json_object_foreach (checkout->packages, key, is_new)
        json_doc_tally(report, "new_packages", json_integer_value(is_new));
    EACH (entry, checkout->entries) {
        if (!entry->bound)
            continue;
        json_doc_tally(report, "bound_records", 1);
        json_doc_tally(json_doc_at(report, "bound"), operation_of(entry), 1);
    }
    for (enum unbound cause = 0; cause < UNBOUND_COUNT; cause++) {
        json_auto_t *described = describe_cause(checkout, cause);

        if (json_doc_integer(described, "records", 0) > 0)
            json_array_append(json_doc_at(report, "unbound"), described);
    }
}

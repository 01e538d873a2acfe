#include "coordinator/sources/checkout_import.h"

#include <string.h>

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

    checkout->source = source;
    strings_add(&selection.sources, source);
    if (!checkout->chosen && catalog_select(checkout->catalog, &selection, &records, err) < 0)
        return -1;
    if (!checkout->chosen && records.count == 0)
        return FAIL(err, "the database has no record from %s; run `reprise fetch export` first",
                    source);

    const struct records *offered = checkout->chosen ? checkout->chosen : &records;
    EACH (record, *offered) {
        if (!text_equal(record->source, source))
            continue;
        if (catalog_spec(checkout->catalog, record->environment_digest, MANIFEST_ENVIRONMENT,
                         &environment, err) < 0)
            return -1;
        if (record->withdrawn || !text_equal(record->status, run_status_names[RUN_PASSED]) ||
            !record->code.source_digest || !environment_device_kind(environment, &kind))
            checkout->left_out++;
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
    memo_free(&checkout->packages);
    free(checkout->skipped.items);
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
    struct arena *arena = &checkout->catalog->arena;

    *LIST_ADD(&checkout->skipped) =
        (struct skipped_file){arena_strdup(arena, path), arena_strdup(arena, reason)};
}

/* What an earlier command learnt of the package holds here as it will in a plan. */
static void recall(struct candidate *candidate, const struct record *record)
{
    EACH (stored, record->packages) {
        if (!text_equal(stored->problem, candidate->problem) ||
            !text_equal(stored->solution, candidate->solution))
            continue;
        json_array_extend(candidate->commits.list, stored->commits.list);
        candidate->edited |= stored->edited;
        candidate->vouched |= stored->vouched;
    }
}

int checkout_import_upload(struct checkout_import *checkout, const struct package_upload *upload,
                           const struct checkout_group *group, struct error *err)
{
    AUTO(records_free) struct records records = {0};
    const struct candidate *rival = NULL;
    const char *removal;
    int64_t other_problems = 0;
    bool binds = false;
    struct bound bound;

    EACH (entry, *group)
        *LIST_ADD(&records) = (*entry)->record;

    struct candidate candidate = package_upload_candidate(checkout->catalog, upload, &records);
    if (package_upload_find_removal(checkout->catalog, &candidate, &removal, err) < 0)
        return -1;
    EACH (entry, *group) {
        json_auto_t *commits = json_copy(candidate.commits.list);
        struct candidate own = candidate;

        own.commits.list = commits;
        recall(&own, &(*entry)->record);
        if (record_bind(checkout->catalog, &(*entry)->record, &own, &bound, err) < 0 ||
            (bound.holds &&
             record_find_rival(checkout->catalog, &(*entry)->record, own.problem, &rival, err) < 0))
            return -1;
        other_problems += bound.holds && rival;
        if (bound.holds && removal)
            checkout_import_refuse(
                checkout, *entry, UNBOUND_REMOVED,
                arena_printf(&checkout->catalog->arena, "its package was %s", removal));
        else if (bound.holds)
            binds = (*entry)->bound = true;
        else
            checkout_import_refuse(checkout, *entry, bound.cause, bound.why_not.text);
    }
    if (!binds)
        return 0;

    const void *const key[] = {upload->problem, upload->solution};
    bool *counted = memo_at(&checkout->packages, key, sizeof(key), sizeof(*counted));
    const int is_new =
        package_upload_store(checkout->catalog, upload, &candidate, checkout->actor, false, err);
    if (is_new < 0)
        return -1;
    checkout->package_count += !*counted;
    checkout->new_packages += is_new;
    checkout->other_problems += is_new ? other_problems : 0;
    *counted = true;
    return 0;
}

#include "coordinator/catalog/record_key.h"

#include <string.h>

#include "coordinator/binding/fit.h"

struct record_key record_key_of(const struct record *record, const struct candidate *package)
{
    struct record_key key = {
        {record->status, record->withdrawn, record->operation, record->observed_at,
         record->operation_digest, record->workload_digest, record->protocol_digest,
         record->environment_digest},
        {record->is_rerun, record->claimed_ns > 0, protocols_event_timed(record->latency_ms)},
    };

    if (package) {
        key.texts.problem = package->problem;
        key.texts.uuid_start = fit_uuid_in_name(record->name);
        key.texts.dated_problem = record->dated_problem;
        key.texts.dated_commit = record->dated_commit;
        key.flags.edited = package->edited;
        key.flags.vouched = package->vouched;
        key.flags.other_task = package->other_task;
        key.traits = package->traits;
    }
    return key;
}

void *record_key_memo(const struct record_key *key, struct memo *memo, size_t value_bytes)
{
    const char *texts[sizeof(key->texts) / sizeof(char *)];
    AUTO(buffer_free) struct buffer bytes = {0};

    memcpy(texts, &key->texts, sizeof(texts));
    buffer_append(&bytes, &key->flags, sizeof(key->flags));
    buffer_append(&bytes, &key->traits, sizeof(key->traits));
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_append(&bytes, texts[i] ? "+" : "-", 1);
        buffer_append(&bytes, texts[i], texts[i] ? strlen(texts[i]) + 1 : 0);
    }
    return memo_at(memo, bytes.data, bytes.size, value_bytes);
}

static int bind_problem(struct catalog *catalog, const struct record_key *key,
                        const json_t *protocol, struct record_facts *facts, struct error *err)
{
    struct binding_record record = {
        .operation_name = key->texts.operation,
        .uuid_start = key->texts.uuid_start,
        .protocol = protocol,
        .environment = facts->environment,
        .source = facts->match.source ? &facts->match.source->convention : NULL,
        .profile = facts->match.profile,
        .dated_problem = key->texts.dated_problem,
        .dated_commit = key->texts.dated_commit,
    };

    if (!(facts->problem = catalog_problem(catalog, key->texts.problem, err)) ||
        catalog_spec(catalog, key->texts.operation_digest, MANIFEST_OPERATION, &record.operation,
                     err) < 0 ||
        catalog_spec(catalog, key->texts.workload_digest, MANIFEST_CASE, &record.workload, err) < 0)
        return -1;
    facts->bound = binding_check_problem(
        &record, &(struct binding_package){facts->problem, key->traits, key->flags.edited,
                                           key->flags.vouched, key->flags.other_task});
    arena_take(&catalog->arena, facts->bound.cases.items);
    return 0;
}

int record_key_read(struct catalog *catalog, const struct record_key *key,
                    struct record_facts *facts, struct error *err)
{
    *facts = (struct record_facts){.passed =
                                       !key->texts.withdrawn &&
                                       text_equal(key->texts.status, run_status_names[RUN_PASSED])};

    struct protocol_key asked = {.operation = key->texts.operation,
                                 .date = key->texts.date,
                                 .event_timed = key->flags.event_timed,
                                 .is_rerun = key->flags.is_rerun,
                                 .lacks_claim = facts->passed && !key->flags.has_claim};
    if (catalog_spec(catalog, key->texts.protocol_digest, MANIFEST_PROTOCOL, &asked.protocol, err) <
            0 ||
        catalog_spec(catalog, key->texts.environment_digest, MANIFEST_ENVIRONMENT,
                     &facts->environment, err) < 0)
        return -1;
    asked.environment = facts->environment;
    (void)!protocols_match(&catalog->sources, &asked, &facts->match, &facts->no_profile);
    return key->texts.problem ? bind_problem(catalog, key, asked.protocol, facts, err) : 0;
}

int record_bind(struct catalog *catalog, const struct record *record,
                const struct candidate *package, struct bound *bound, struct error *err)
{
    const struct record_key key = record_key_of(record, package);
    struct record_facts facts;

    if (record_key_read(catalog, &key, &facts, err) < 0)
        return -1;
    *bound = facts.bound;
    binding_check_code(&record->code, package, bound);
    return 0;
}

int record_find_rival(struct catalog *catalog, const struct record *record, const char *problem,
                      const struct candidate **rival, struct error *err)
{
    struct bound bound;

    *rival = NULL;
    EACH (package, record->packages) {
        if (record_bind(catalog, record, package, &bound, err) < 0)
            return -1;
        if (!bound.holds)
            continue;
        *rival = text_equal(package->problem, problem) ? NULL : package;
        break;
    }
    return 0;
}

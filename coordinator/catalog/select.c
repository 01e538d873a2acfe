/* catalog_select() and catalog_find(). A selection takes two round trips, however many records
 * there are, and reads no manifest or package of a record's own. */
#include <endian.h>
#include <fnmatch.h>
#include <string.h>

#include "coordinator/catalog/catalog.h"
#include "coordinator/store/array.h"

/* The columns of SQL_RECORDS_SELECT, which are too many to be found by name in every row. Those of
 * SQL_VOUCHES_SELECT are the first of them, up to COLUMN_SPEC. */
enum column {
    COLUMN_RUN_DIGEST,
    COLUMN_PACKAGE,
    COLUMN_SINCE,
    COLUMN_PROBLEM,
    COLUMN_SOLUTION,
    COLUMN_SOLUTION_NAME,
    COLUMN_SOLUTION_SYMBOL,
    COLUMN_SOLUTION_TREE,
    COLUMN_SOLUTION_COMMAND,
    COLUMN_COMMITS,
    COLUMN_EDITED,
    COLUMN_ENTRY_DIGEST,
    COLUMN_SPEC,
    COLUMN_SOURCE_DIGEST,
    COLUMN_SYMBOL,
    COLUMN_INTERFACE,
    COLUMN_COMMIT,
    COLUMN_TREE,
    COLUMN_COMMAND,
    COLUMN_NAME,
    COLUMN_TITLE,
    COLUMN_BENCHMARK,
    COLUMN_IS_RERUN,
    COLUMN_SOURCE,
    COLUMN_STATUS,
    COLUMN_CLAIMED_NS,
    COLUMN_OBSERVED_AT,
    COLUMN_IMPLEMENTATION,
    COLUMN_WORKLOAD,
    COLUMN_PROTOCOL,
    COLUMN_ENVIRONMENT,
    COLUMN_LEVEL,
    COLUMN_DISPUTED,
    COLUMN_WITHDRAWN,
    COLUMN_DATED_PROBLEM,
    COLUMN_DATED_COMMIT,
    COLUMN_LATENCY_MS,
    COLUMN_REFERENCE_MS,
    COLUMN_OTHER_TASK,
    COLUMN_GROUP,
    COLUMN_CLAIMED_RANK,
    COLUMN_COUNT
};

/* What a workload's or an environment's manifest says of the records that name it. */
struct outline {
    bool asked;
    const char *hardware;
    const char *operation_digest;
    const char *operation_name;
};

/* A row of either query. */
struct found {
    uint64_t order; /* The first digits of the record's digest. */
    const char *digest;
    struct record *record; /* NULL for a vouch. */
    struct candidate *candidate;
    const struct outline *workload;
    const struct outline *environment;
};

struct selecting {
    struct catalog *catalog;
    struct memo outlines;
    struct array unknown; /* The digests whose outlines are wanted. */
    struct found *found;
    size_t count;
};

static void selecting_free(struct selecting *selecting)
{
    memo_free(&selecting->outlines);
    array_free(&selecting->unknown);
    free(selecting->found);
}

static void destroy_batch(void *batch)
{
    batch_destroy(batch);
}

/* Equal texts give one and the same value. */
static json_t *read_json(struct catalog *catalog, const char *text)
{
    json_t **value = memo_at_text(&catalog->documents, text, sizeof(json_t *));

    if (!*value)
        *value = arena_take_json(&catalog->arena, json_loads(text, 0, NULL));
    return *value;
}

/* Likewise. NULL for traits of another version. */
static const struct traits *find_traits(struct catalog *catalog, const char *text)
{
    struct traits *traits = memo_at_text(&catalog->traits, text, sizeof(*traits));

    return traits->document || traits_decode(read_json(catalog, text), traits) ? traits : NULL;
}

static int read_traits(struct catalog *catalog, const char *stored, struct candidate *candidate,
                       struct error *err)
{
    if ((candidate->traits = find_traits(catalog, stored)))
        return 0;

    const struct problem *problem = catalog_problem(catalog, candidate->problem, err);
    const struct solution *solution =
        problem ? catalog_solution(catalog, candidate->solution, err) : NULL;
    if (!solution)
        return -1;

    json_auto_t *traits = traits_encode(problem, solution);
    AUTO_FREE char *text = json_doc_canonical_text(traits);
    candidate->traits = find_traits(catalog, text);
    return 0;
}

static int read_candidate(struct catalog *catalog, const char *const *cells, bool vouched,
                          struct candidate *candidate, struct error *err)
{
    *candidate = (struct candidate){
        .id = strtoll(cells[COLUMN_PACKAGE], NULL, 10),
        .problem = cells[COLUMN_PROBLEM],
        .solution = cells[COLUMN_SOLUTION],
        .name = cells[COLUMN_SOLUTION_NAME],
        .code = {cells[vouched ? COLUMN_ENTRY_DIGEST : COLUMN_SOURCE_DIGEST],
                 cells[COLUMN_SOLUTION_SYMBOL], cells[COLUMN_SOLUTION_TREE],
                 cells[COLUMN_SOLUTION_COMMAND]},
        .commits = {cells[COLUMN_COMMITS] ? read_json(catalog, cells[COLUMN_COMMITS]) : NULL},
        .since = cells[COLUMN_SINCE],
        .edited = *cells[COLUMN_EDITED] == 't',
        .vouched = vouched,
        .other_task = !vouched && text_equal(cells[COLUMN_OTHER_TASK], "t"),
    };
    return read_traits(catalog, cells[COLUMN_SPEC], candidate, err);
}

/* From "2026-08-01 12:00:00.5+00". */
static void read_time(const char *text, struct record *record)
{
    const size_t day = sizeof(record->observed_on) - 1;
    const size_t second = sizeof(record->observed_at) - 2;

    memcpy(record->observed_on, text, strnlen(text, day));
    memcpy(record->observed_at, text, strnlen(text, second));
    record->observed_at[day] = 'T';
    record->observed_at[second] = 'Z';
}

static void read_record(const char *const *cells, struct record *record)
{
    *record = (struct record){
        .digest = cells[COLUMN_RUN_DIGEST],
        .name = cells[COLUMN_NAME],
        .title = cells[COLUMN_TITLE],
        .source = cells[COLUMN_SOURCE],
        .status = cells[COLUMN_STATUS],
        .withdrawn = cells[COLUMN_WITHDRAWN],
        .claimed_ns = cells[COLUMN_CLAIMED_NS] ? strtod(cells[COLUMN_CLAIMED_NS], NULL) : 0,
        .group = cells[COLUMN_GROUP],
        .claimed_rank =
            cells[COLUMN_CLAIMED_RANK] ? strtoll(cells[COLUMN_CLAIMED_RANK], NULL, 10) : 0,
        .latency_ms = cells[COLUMN_LATENCY_MS] ? strtod(cells[COLUMN_LATENCY_MS], NULL) : 0,
        .reference_ms = cells[COLUMN_REFERENCE_MS] ? strtod(cells[COLUMN_REFERENCE_MS], NULL) : 0,
        .operation = cells[COLUMN_BENCHMARK],
        .is_rerun = *cells[COLUMN_IS_RERUN] == 't',
        .level = (enum level)text_index(level_names, cells[COLUMN_LEVEL]),
        .disputed = text_equal(cells[COLUMN_DISPUTED], "t"),
        .code = {cells[COLUMN_SOURCE_DIGEST], cells[COLUMN_SYMBOL], cells[COLUMN_INTERFACE],
                 cells[COLUMN_COMMIT], cells[COLUMN_TREE], cells[COLUMN_COMMAND]},
        .implementation_digest = cells[COLUMN_IMPLEMENTATION],
        .workload_digest = cells[COLUMN_WORKLOAD],
        .protocol_digest = cells[COLUMN_PROTOCOL],
        .environment_digest = cells[COLUMN_ENVIRONMENT],
        .dated_problem = cells[COLUMN_DATED_PROBLEM],
        .dated_commit = cells[COLUMN_DATED_COMMIT],
    };
    read_time(cells[COLUMN_OBSERVED_AT], record);
}

static const struct outline *want_outline(struct selecting *selecting, const char *digest)
{
    struct outline *outline = memo_at_text(&selecting->outlines, digest, sizeof(*outline));

    if (!outline->asked)
        array_add_text(&selecting->unknown, digest);
    outline->asked = true;
    return outline;
}

static uint64_t order_of(const char *digest)
{
    uint64_t digits = 0;

    memcpy(&digits, digest + strlen(DIGEST_PREFIX), sizeof(digits));
    return be64toh(digits);
}

static int read_rows(struct selecting *selecting, const struct rows *rows, bool vouches,
                     struct error *err)
{
    struct arena *arena = &selecting->catalog->arena;
    const size_t count = rows_count(rows);
    struct record *records = arena_calloc(arena, vouches ? 0 : count, sizeof(*records));
    struct candidate *candidates = arena_calloc(arena, count, sizeof(*candidates));
    const char *cells[COLUMN_COUNT];

    for (size_t row = 0; row < count; row++) {
        struct found *found = &selecting->found[selecting->count++];

        rows_cells(rows, row, cells, vouches ? COLUMN_SPEC + 1 : COLUMN_COUNT);
        found->digest = cells[COLUMN_RUN_DIGEST];
        found->order = order_of(found->digest);
        if (cells[COLUMN_PACKAGE]) {
            found->candidate = &candidates[row];
            if (read_candidate(selecting->catalog, cells, vouches, found->candidate, err) < 0)
                return -1;
        }
        if (vouches)
            continue;
        found->record = &records[row];
        read_record(cells, found->record);
        found->workload = want_outline(selecting, cells[COLUMN_WORKLOAD]);
        found->environment = want_outline(selecting, cells[COLUMN_ENVIRONMENT]);
    }
    return 0;
}

static int read_outlines(struct selecting *selecting, struct error *err)
{
    struct batch *batch = arena_take_with(&selecting->catalog->arena, batch_new(), destroy_batch);
    const struct rows *rows =
        batch_add(batch, SQL_MANIFESTS_OUTLINE, array_texts(&selecting->unknown));

    if (store_run(selecting->catalog->store, batch, err) < 0)
        return -1;
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct outline *outline =
            memo_at_text(&selecting->outlines, rows_text(rows, row, "digest"), sizeof(*outline));

        outline->hardware = rows_text(rows, row, "hardware");
        outline->operation_digest = rows_text(rows, row, "operation_digest");
        outline->operation_name = rows_text(rows, row, "operation_name");
    }
    return 0;
}

static int compare_digests(const struct found *one, const struct found *other)
{
    if (one->order != other->order)
        return one->order < other->order ? -1 : 1;
    return strcmp(one->digest, other->digest);
}

/* By record, and then the newest candidate first. */
static int compare_found(const void *a, const void *b)
{
    const int by_digest = compare_digests(a, b);
    const struct candidate *one = ((const struct found *)a)->candidate;
    const struct candidate *other = ((const struct found *)b)->candidate;

    if (by_digest || !one || !other)
        return by_digest ? by_digest : !one - !other;

    const int by_time = strcmp(other->since, one->since);
    return by_time ? by_time : (other->id > one->id) - (other->id < one->id);
}

static bool matches_operation(const struct strings *globs, const struct found *found)
{
    const char *names[] = {found->record->operation, found->workload->operation_name};

    EACH (glob, *globs)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (names[i] && fnmatch(*glob, names[i], FNM_CASEFOLD) == 0)
                return true;
    return globs->count == 0;
}

static struct candidates gather_candidates(struct arena *arena, const struct found *found,
                                           size_t count)
{
    if (count == 1)
        return (struct candidates){found->candidate, found->candidate != NULL};

    struct candidates candidates = {arena_calloc(arena, count, sizeof(struct candidate))};
    for (size_t i = 0; i < count; i++)
        if (found[i].candidate)
            candidates.items[candidates.count++] = *found[i].candidate;
    return candidates;
}

/* Each run of rows with one digest is a record, unless it has only vouches. */
static void gather(const struct selecting *selecting, const struct selection *selection,
                   struct records *records)
{
    const struct found *end = selecting->found + selecting->count;
    const size_t limit = selection->limit ? (size_t)selection->limit : SIZE_MAX;

    for (const struct found *next = selecting->found; next < end && records->count < limit;) {
        const struct found *first = next;
        const struct found *own = next;

        for (next++; next < end && compare_digests(first, next) == 0; next++)
            own = next->record ? next : own;
        if (!own->record || !matches_operation(&selection->operations, own))
            continue;

        struct record *record = LIST_ADD(records);
        *record = *own->record;
        record->hardware = own->environment->hardware;
        record->operation_digest = own->workload->operation_digest;
        if (!record->operation)
            record->operation = own->workload->operation_name;
        record->packages =
            gather_candidates(&selecting->catalog->arena, first, (size_t)(next - first));
    }
}

static struct param list_param(struct catalog *catalog, const struct strings *list)
{
    return P_JSON(arena_take_json(&catalog->arena, json_doc_from_strings(list)));
}

static struct param digests_param(struct array *array, const struct strings *digests)
{
    EACH (digest, *digests)
        array_add_text(array, *digest);
    return array_texts(array);
}

int catalog_select(struct catalog *catalog, const struct selection *selection,
                   struct records *records, struct error *err)
{
    AUTO(selecting_free) struct selecting selecting = {catalog};
    AUTO(array_free) struct array runs = {0};
    AUTO(array_free) struct array sources = {0};
    const struct param digests = digests_param(&runs, &selection->digests);
    struct batch *batch = arena_take_with(&catalog->arena, batch_new(), destroy_batch);

    batch_add(batch, SQL_BULK_SETUP);
    const struct rows *vouches = batch_add(batch, SQL_VOUCHES_SELECT, digests);
    const struct rows *rows = batch_add(
        batch, SQL_RECORDS_SELECT, digests, list_param(catalog, &selection->sources),
        list_param(catalog, &selection->hardware), list_param(catalog, &selection->levels),
        digests_param(&sources, &selection->source_digests), P_INTEGER(selection->top),
        P_FLAG(selection->disputed));
    if (store_run(catalog->store, batch, err) < 0)
        return -1;
    if (rows_count(rows) == 0)
        return 0;
    selecting.found = xcalloc(rows_count(rows) + rows_count(vouches), sizeof(struct found));
    if (read_rows(&selecting, rows, false, err) < 0 ||
        read_rows(&selecting, vouches, true, err) < 0 || read_outlines(&selecting, err) < 0)
        return -1;
    qsort(selecting.found, selecting.count, sizeof(struct found), compare_found);
    gather(&selecting, selection, records);
    return 0;
}

int catalog_find(struct catalog *catalog, const char *text, struct record *record,
                 struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};
    struct digest digest;

    if (catalog_resolve(catalog, text, &digest, err) < 0)
        return -1;
    strings_add(&selection.digests, digest.text);
    if (catalog_select(catalog, &selection, &records, err) < 0)
        return -1;
    if (records.count == 0)
        return FAIL(err, "the record %s is gone", digest.text);
    *record = records.items[0];
    return 0;
}

#include "coordinator/catalog/catalog.h"

#include <inttypes.h>
#include <string.h>

#include "coordinator/catalog/naming.h"
#include "coordinator/store/schema.h"

enum {
    PREFIX_DIGITS_MIN = 4
};

static int begin_with(struct catalog *catalog, struct store *store, struct error *err)
{
    static const struct field fields[] = {
        FIELD(catalog_product, product), FIELD(catalog_product, devices), {0}};

    *catalog = (struct catalog){.store = store};
    sources_load(&catalog->sources);
    if (!catalog->store ||
        store_read(catalog->store, ALL_ROWS(&catalog->arena, fields, &catalog->products), err,
                   SQL_PRODUCTS_LIST) < 0)
        return -1;
    return 0;
}

int catalog_open(struct catalog *catalog, const char *database_url, struct error *err)
{
    return begin_with(catalog, schema_connect(database_url, err), err);
}

int catalog_forget(struct catalog *catalog, struct error *err)
{
    struct store *store = catalog->store;

    catalog->store = NULL;
    catalog_close(catalog);
    return begin_with(catalog, store, err);
}

void catalog_close(struct catalog *catalog)
{
    store_close(catalog->store);
    arena_clear(&catalog->arena);
    sources_free(&catalog->sources);
    memo_free(&catalog->specs);
    memo_free(&catalog->traits);
    memo_free(&catalog->problems);
    memo_free(&catalog->solutions);
    memo_free(&catalog->documents);
    memo_free(&catalog->plans);
    memo_free(&catalog->needs);
}

static int refuse_ambiguous(const char *text, const struct rows *rows, struct error *err)
{
    AUTO(buffer_free) struct buffer list = {0};
    const int64_t total = rows_integer(rows, 0, "total");

    for (size_t row = 0; row < rows_count(rows); row++) {
        const char *shown = rows_text(rows, row, rows_text(rows, row, "title") ? "title" : "name");
        AUTO_FREE char *title = text_clean(shown, strlen(shown), "");
        const double claimed_ns = rows_number(rows, row, "claimed_ns");

        buffer_printf(&list, "\n  %.23s  %.100s  %s", rows_text(rows, row, "run_digest"), title,
                      claimed_ns > 0 ? text_latency(claimed_ns).text : "no claim");
    }
    return FAIL(err, "%.200s stands for %" PRId64 " records; name one by its digest:%s%s", text,
                total, list.data, (size_t)total > rows_count(rows) ? "\n  …" : "");
}

int catalog_resolve(struct catalog *catalog, const char *text, struct digest *digest,
                    struct error *err)
{
    AUTO_FREE char *prefix = naming_digest_prefix(text, PREFIX_DIGITS_MIN);
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_RECORD_RESOLVE, P_TEXT(clean), P_TEXT(prefix));

    if (store_run(catalog->store, batch, err) < 0)
        return -1;
    if (rows_count(rows) == 0)
        return FAIL(err,
                    "there is no record %.200s; give a digest or at least %d of its digits, a "
                    "KernelIndex run id or a manifest name, of a record that has been imported",
                    clean, PREFIX_DIGITS_MIN);
    if (rows_count(rows) > 1)
        return refuse_ambiguous(clean, rows, err);
    *digest = rows_digest(rows, 0, "run_digest");
    return 0;
}

static int compare_ranks(const void *a, const void *b)
{
    const struct record *one = a;
    const struct record *other = b;
    const int64_t rank = one->claimed_rank ?: INT64_MAX;
    const int64_t other_rank = other->claimed_rank ?: INT64_MAX;

    if (rank != other_rank)
        return rank < other_rank ? -1 : 1;
    return strcmp(one->digest, other->digest);
}

void records_sort_by_rank(struct records *records)
{
    if (records->count > 1)
        qsort(records->items, records->count, sizeof(struct record), compare_ranks);
}

void records_free(struct records *records)
{
    free(records->items);
    *records = (struct records){0};
}

void selection_free(struct selection *selection)
{
    strings_free(&selection->digests);
    strings_free(&selection->sources);
    strings_free(&selection->hardware);
    strings_free(&selection->operations);
    strings_free(&selection->levels);
    strings_free(&selection->source_digests);
}

int catalog_spec(struct catalog *catalog, const char *digest, enum manifest_kind kind,
                 const json_t **spec, struct error *err)
{
    AUTO_FREE char *key = xasprintf("%d %s", (int)kind, digest ? digest : "");
    struct {
        bool asked;
        json_t *spec;
    } *known = memo_at_text(&catalog->specs, key, sizeof(*known));
    const struct destination to = FIRST_VALUE(&catalog->arena, "spec", &known->spec);

    if (!known->asked &&
        (kind == MANIFEST_CASE
             ? store_read(catalog->store, to, err, SQL_WORKLOAD_GET, P_TEXT(digest))
             : store_read(catalog->store, to, err, SQL_MANIFEST_GET, P_TEXT(digest),
                          P_TEXT(manifest_kind_names[kind]))) < 0)
        return -1;
    known->asked = true;
    *spec = known->spec;
    return 0;
}

int catalog_blob(struct catalog *catalog, const char *digest, struct buffer *content,
                 struct error *err)
{
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_BLOB_GET, P_TEXT(digest));

    if (store_run(catalog->store, batch, err) < 0)
        return -1;
    if (rows_count(rows) == 0)
        return FAIL_AS(err, ERROR_NOT_FOUND, "the database holds nothing with the digest %s",
                       digest);
    rows_bytes(rows, 0, "content", content);
    return 0;
}

static void destroy_problem(void *problem)
{
    problem_destroy(problem);
}

static void destroy_solution(void *solution)
{
    solution_destroy(solution);
}

static void **part_at(struct memo *parts, const char *digest)
{
    return memo_at_text(parts, digest, sizeof(void *));
}

static void *take_part(struct catalog *catalog, void **known, void *part,
                       void (*destroy)(void *part))
{
    if (*known)
        destroy(part);
    else
        *known = arena_take_with(&catalog->arena, part, destroy);
    return *known;
}

const struct problem *catalog_take_problem(struct catalog *catalog, struct problem *problem)
{
    if (!problem)
        return NULL;
    return take_part(catalog, part_at(&catalog->problems, problem->digest.text), problem,
                     destroy_problem);
}

const struct solution *catalog_take_solution(struct catalog *catalog, struct solution *solution)
{
    if (!solution)
        return NULL;
    return take_part(catalog, part_at(&catalog->solutions, solution->digest.text), solution,
                     destroy_solution);
}

const struct problem *catalog_problem(struct catalog *catalog, const char *digest,
                                      struct error *err)
{
    AUTO(buffer_free) struct buffer packed = {0};
    const struct problem *known = *part_at(&catalog->problems, digest);

    if (known || catalog_blob(catalog, digest, &packed, err) < 0)
        return known;
    return catalog_take_problem(catalog, problem_unpack(packed.data, packed.size, err));
}

const struct solution *catalog_solution(struct catalog *catalog, const char *digest,
                                        struct error *err)
{
    AUTO(buffer_free) struct buffer packed = {0};
    const struct solution *known = *part_at(&catalog->solutions, digest);

    if (known || catalog_blob(catalog, digest, &packed, err) < 0)
        return known;
    return catalog_take_solution(catalog, solution_unpack(packed.data, packed.size, err));
}

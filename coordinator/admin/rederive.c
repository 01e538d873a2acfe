#include "coordinator/admin/rederive.h"

#include "coordinator/binding/differences.h"
#include "coordinator/sources/protocols.h"
#include "coordinator/store/array.h"
#include "coordinator/store/turn/history.h"
#include "coordinator/store/turn/turn_write.h"

enum {
    PAGE_RECORDS = 2000
};

static bool ran_other_software(const struct sources *sources, const struct rows *rows, size_t row)
{
    json_auto_t *slot = rows_json(rows, row, "slot_environment");
    json_auto_t *python = rows_json(rows, row, "python");
    json_auto_t *prefers = rows_json(rows, row, "prefers");
    json_auto_t *environment = rows_json(rows, row, "environment");
    json_auto_t *protocol = rows_json(rows, row, "protocol");
    json_auto_t *ran = differences_environment(slot, python);
    const struct source *source =
        sources_by_harness(sources, json_doc_text(protocol, "harness.name"));
    const struct software software = software_of(ran);
    json_auto_t *stated = differences_stated_versions(environment, source ? source->not_libraries
                                                                          : (struct text_list){0});

    return software_differs(&software, (struct versions){stated}) ||
           software_differs(&software, (struct versions){prefers});
}

/* Only a refutation counts differently for its software. */
static int mark_software(struct store *store, struct error *err)
{
    AUTO(sources_free) struct sources sources = {0};
    AUTO(array_free) struct array ids = {0};
    AUTO_BATCH(batch);
    const struct rows *rows = batch_add(batch, SQL_UPGRADE_REFUTATIONS);

    if (store_run(store, batch, err) < 0)
        return -1;
    sources_load(&sources);
    for (size_t row = 0; row < rows_count(rows); row++)
        if (ran_other_software(&sources, rows, row))
            array_add_integer(&ids, rows_integer(rows, row, "id"));
    return store_do(store, err, SQL_UPGRADE_SOFTWARE_MARK, array_integers(&ids));
}

struct rederivation {
    struct store *store;
    struct digest last; /* The record that was read last. */
    int64_t act;        /* 0 before the first change. */
    int64_t changed;
};

/* Returns how many records it has read. */
static int rederive_page(struct rederivation *work, struct error *err)
{
    AUTO(array_free) struct array changed = {0};
    AUTO_BATCH(reading);
    AUTO_BATCH(writing);
    const struct rows *rows =
        batch_add(reading, SQL_UPGRADE_HISTORIES, P_TEXT(work->last.text), P_INTEGER(PAGE_RECORDS));

    if (store_run(work->store, reading, err) < 0)
        return -1;
    for (size_t row = 0; row < rows_count(rows); row++) {
        struct record_state record = {rows_digest(rows, row, "run_digest")};
        const struct standing before = {
            (enum level)text_index(level_names, rows_text(rows, row, "level")),
            rows_flag(rows, row, "disputed")};

        history_read(rows, row, &record.history);

        const struct standing after = level_derive(&record.history);
        free(record.history.reruns.items);
        work->last = record.digest;
        if (after.level == before.level && after.disputed == before.disputed)
            continue;
        if (!work->act && store_read(work->store, FIRST_VALUE(NULL, "id", &work->act), err,
                                     SQL_UPGRADE_ACT_ADD, P_INTEGER(LEVEL_RULES_VERSION)) < 0)
            return -1;
        turn_write_standing(writing, &(struct decision){DECISION_SET_STANDING, .record = &record,
                                                        .standing = {before, after, work->act}});
        array_add_text(&changed, record.digest.text);
        work->changed++;
    }
    batch_add(writing, SQL_UPGRADE_REVIEW_ADD, array_texts(&changed), P_INTEGER(work->act));
    return store_run(work->store, writing, err) < 0 ? -1 : (int)rows_count(rows);
}

int rederive_levels(struct store *store, int64_t *changed, struct error *err)
{
    struct rederivation work = {store};
    int read = PAGE_RECORDS;

    if (mark_software(store, err) < 0)
        return -1;
    while (read == PAGE_RECORDS)
        read = rederive_page(&work, err);
    *changed = work.changed;
    return read < 0 ? -1 : 0;
}

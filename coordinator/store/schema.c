#include "coordinator/store/schema.h"

#include <inttypes.h>

#include "embedded/migrations.h"

/* The files that begin with one number are the parts of one migration, in the order of their names.
 */
static int version_of(const struct embedded *part)
{
    return (int)strtol(part->name, NULL, 10);
}

int schema_version(void)
{
    return version_of(&embedded_migrations[COUNT_OF(embedded_migrations) - 1]);
}

const char *schema_roles_script(void)
{
    const struct embedded *part = embedded_migrations;

    while (!text_ends_with(part->name, "_roles.sql"))
        part++;
    return part->data;
}

static int refuse_newer(int64_t version, struct error *err)
{
    if (version <= schema_version())
        return 0;
    return FAIL(err,
                "the database has schema version %" PRId64
                ", and this program knows only up to %d; upgrade Reprise",
                version, schema_version());
}

int schema_exclude_leader(struct store *store, const char *command, struct error *err)
{
    const int excluded = store_read(store, NO_ROWS, err, SQL_MIGRATION_EXCLUDE_LEADER);

    if (excluded == 0)
        return FAIL(err,
                    "a coordinator leads, and the database cannot change under it; stop every "
                    "coordinator, and %s again",
                    command);
    return excluded < 0 ? -1 : 0;
}

/* Leaves a transaction open, with the lock held, and with no leader if the schema is behind. */
static int64_t lock_and_read_version(struct store *store, struct error *err)
{
    AUTO_BATCH(batch);

    batch_add(batch, SQL_SESSION_SETUP);
    batch_add(batch, SQL_ACT_AS_OWNER);
    batch_add(batch, SQL_BEGIN);
    batch_add(batch, SQL_WRITERS_LOCK);
    const struct rows *found = batch_add(batch, SQL_SCHEMA_EXISTS);
    if (store_run(store, batch, err) < 0)
        return -1;
    if (!text_equal(rows_text(found, 0, "encoding"), "UTF8"))
        return FAIL(err, "the database's encoding is %s, and Reprise needs UTF8",
                    rows_text(found, 0, "encoding"));
    if (!rows_flag(found, 0, "exists"))
        return 0;

    int64_t version = 0;
    if (store_read(store, FIRST_VALUE(NULL, "version", &version), err, SQL_SCHEMA_VERSION) < 0)
        return -1;
    return version < schema_version() && schema_exclude_leader(store, "migrate", err) < 0 ? -1
                                                                                          : version;
}

int schema_migrate(struct store *store, struct error *err)
{
    const int64_t version = lock_and_read_version(store, err);
    AUTO_BATCH(batch);

    if (version < 0 || refuse_newer(version, err) < 0)
        return -1;
    for (int64_t next = version + 1; next <= schema_version(); next++) {
        for (size_t i = 0; i < COUNT_OF(embedded_migrations); i++) {
            if (version_of(&embedded_migrations[i]) != next)
                continue;
            batch_add(batch, SQL_MIGRATION_STAGE, P_TEXT(embedded_migrations[i].data));
            batch_add(batch, SQL_MIGRATION_RUN);
        }
        batch_add(batch, SQL_MIGRATION_RECORD, P_INTEGER(next));
    }
    if (version < schema_version())
        batch_add(batch, SQL_RIGHTS_GRANT);
    return store_run(store, batch, err) < 0 ? -1 : schema_version() - (int)version;
}

const struct rows *schema_ask(struct batch *batch)
{
    batch_add(batch, SQL_SESSION_SETUP);
    return batch_add(batch, SQL_SCHEMA_VERSION);
}

int schema_check(const struct rows *rows, struct error *err)
{
    const int64_t version = rows_integer(rows, 0, "version");

    if (version < schema_version())
        return FAIL(err,
                    "the database has schema version %" PRId64
                    ", and this program needs %d; run `reprise migrate`",
                    version, schema_version());
    return refuse_newer(version, err);
}

void schema_explain_failure(struct error *err)
{
    if (err->code == ERROR_NOT_FOUND)
        error_set(err, ERROR_FAILED, "the database has no Reprise schema; run `reprise migrate`");
}

struct store *schema_connect(const char *url, struct error *err)
{
    struct store *store = store_open(url);
    AUTO_BATCH(batch);
    const struct rows *rows = schema_ask(batch);

    if (store_run(store, batch, err) == 0 && schema_check(rows, err) == 0)
        return store;
    schema_explain_failure(err);
    store_close(store);
    return NULL;
}

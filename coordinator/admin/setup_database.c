#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/admin/setup.h"
#include "coordinator/admin/upgrade.h"
#include "coordinator/store/address.h"
#include "coordinator/store/schema.h"

#define ADMINISTRATOR "postgres"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    NAME_BYTES_MAX = 57, /* PostgreSQL's 63, with "_owner". */
    POSTGRES_VERSION_MIN = 14
};

/* Returns whether it did; leave_account() then undoes it. */
static bool enter_account(const char *account)
{
    const struct passwd *user = account && geteuid() == 0 ? getpwnam(account) : NULL;

    return user && seteuid(user->pw_uid) == 0;
}

static void leave_account(bool entered)
{
    if (entered && seteuid(0) < 0)
        abort();
}

struct store *setup_open_as(const char *account, const char *address, struct error *err)
{
    const bool entered = enter_account(account);
    struct store *store = store_open(address);
    const int result = store_do(store, err, SQL_SESSION_SETUP);

    leave_account(entered);
    if (result == 0)
        return store;
    store_close(store);
    return NULL;
}

static bool names_nobody_here(const char *address)
{
    AUTO_FREE char *user = address_get(address, "user");
    AUTO_FREE char *service = address_get(address, "service");

    return !user && !service && !getenv("PGUSER") && !getenv("PGSERVICE") &&
           address_is_socket(address);
}

static int choose_database(struct setup *setup, const char *given, struct error *err)
{
    if (!address_is_valid(given))
        return FAIL_AS(err, ERROR_USAGE,
                       "the database is no URL such as postgresql://ADMINISTRATOR@HOST/reprise");
    setup->database = address_get(given, "dbname");
    if (!setup->database || text_equal(setup->database, "postgres")) {
        free(setup->database);
        setup->database = xstrdup("reprise");
    }
    if (!text_made_of(setup->database, NAME_CHARACTERS) || strlen(setup->database) > NAME_BYTES_MAX)
        return FAIL_AS(err, ERROR_USAGE,
                       "the database's name \"%s\" is not 1 to %d letters, digits, dashes and "
                       "underscores",
                       setup->database, NAME_BYTES_MAX);
    setup->address = address_change(given, (const char *const[][2]){{"dbname", "postgres"}, {0}});
    setup->as_postgres = names_nobody_here(given);
    return 0;
}

static int check_administrator(struct store *store, struct error *err)
{
    json_auto_t *rows = store_ask(store, err, SQL_SETUP_ADMINISTRATOR);
    const json_t *row = json_array_get(rows, 0);

    if (!rows)
        return -1;
    if (json_doc_integer(row, "version", 0) < POSTGRES_VERSION_MIN)
        return FAIL(err, "the server is PostgreSQL %d, and Reprise needs %d or later",
                    (int)json_doc_integer(row, "version", 0), POSTGRES_VERSION_MIN);
    if (!json_doc_flag(row, "able"))
        return FAIL(err, "the database user %s may not create databases and roles",
                    json_doc_text(row, "name"));
    return store_do(store, err, SQL_SETUP_LOCK);
}

int setup_connect(struct setup *setup, const char *given, struct error *err)
{
    if (choose_database(setup, given, err) < 0)
        return -1;

    const char *account = setup->as_postgres ? ADMINISTRATOR : NULL;
    const bool entered = enter_account(account);
    setup->server = server_open(setup->address, err);
    leave_account(entered);
    if (setup->server && (setup->store = setup_open_as(account, setup->address, err)) &&
        check_administrator(setup->store, err) == 0)
        return 0;
    return FAIL(err,
                "%s\nOn PostgreSQL's own machine, run this under sudo. Elsewhere, name an "
                "administrator:\n  --database postgresql://ADMINISTRATOR@HOST/reprise",
                err->text);
}

int setup_execute_take(struct setup *setup, json_t *rows, struct error *err)
{
    json_auto_t *owned = rows;

    for (size_t i = 0; i < json_array_size(owned); i++)
        if (server_execute(setup->server, json_doc_text(json_array_get(owned, i), "statement"),
                           err) < 0)
            return -1;
    return owned ? 0 : -1;
}

static int migrate(struct setup *setup, bool *has_workers, struct error *err)
{
    AUTO_FREE char *address =
        address_change(setup->address, (const char *const[][2]){{"dbname", setup->database}, {0}});
    AUTO_STORE struct store *store =
        setup_open_as(setup->as_postgres ? ADMINISTRATOR : NULL, address, err);
    struct upgrade upgrade = {0};
    json_auto_t *workers = store && upgrade_database(store, &upgrade, err) == 0
                               ? store_ask(store, err, SQL_SETUP_HAS_WORKERS)
                               : NULL;

    if (workers && upgrade.migrations > 0)
        setup_note(setup, "version %d of the schema", schema_version());
    *has_workers = json_array_size(workers) > 0;
    return workers ? 0 : FAIL_WRAP(err, "the database %s", setup->database);
}

int setup_make_database(struct setup *setup, bool *has_workers, struct error *err)
{
    AUTO_FREE char *owner = xasprintf("%s_owner", setup->database);

    if (server_execute(setup->server, schema_roles_script(), err) < 0)
        return -1;

    json_t *steps = store_ask(setup->store, err, SQL_SETUP_MAKE_DATABASE, P_TEXT(setup->database),
                              P_TEXT(owner));
    const bool is_new = json_array_size(steps) > 0;
    if (setup_execute_take(setup, steps, err) < 0)
        return FAIL_WRAP(err, "cannot make the database %s", setup->database);
    if (is_new)
        setup_note(setup, "the database %s, owned by the role %s", setup->database, owner);
    return migrate(setup, has_workers, err);
}

#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/admin/setup.h"
#include "coordinator/admin/upgrade.h"
#include "coordinator/store/address.h"
#include "coordinator/store/schema.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

enum {
    NAME_BYTES_MAX = 57, /* PostgreSQL's 63, with "_owner". */
    POSTGRES_VERSION_MIN = 14
};

struct administrator {
    const char *name, *remedy;
    bool creates_databases, creates_roles;
    int64_t version; /* The server's. */

    bool has_database, may_fill;
    const char *encoding, *owner;
};

void setup_note(struct setup *setup, const char *format, ...)
{
    char text[sizeof(((struct error *)NULL)->text)];
    va_list values;

    if (setup->rehearses)
        return;
    va_start(values, format);
    (void)vsnprintf(text, sizeof(text), format, values);
    va_end(values);
    strings_add_take(&setup->made, text_clean(text, strlen(text), "\n\t"));
}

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
    setup->as_postgres = names_nobody_here(given);
    return 0;
}

static int check_administrator(struct setup *setup, struct error *err)
{
    static const struct field fields[] =
        TABLE_OF(FIELD(administrator, name), FIELD(administrator, remedy),
                 FIELD(administrator, creates_databases), FIELD(administrator, creates_roles),
                 FIELD(administrator, version), FIELD(administrator, has_database),
                 FIELD(administrator, may_fill), FIELD(administrator, encoding),
                 FIELD(administrator, owner));
    AUTO(arena_clear) struct arena arena = {0};
    struct administrator user = {0};

    if (store_read(setup->store, FIRST_ROW(&arena, fields, &user), err, SQL_SETUP_ADMINISTRATOR,
                   P_TEXT(setup->database)) < 0)
        return -1;
    if (user.version < POSTGRES_VERSION_MIN)
        return FAIL(err, "the server is PostgreSQL %d, and Reprise needs %d or later",
                    (int)user.version, POSTGRES_VERSION_MIN);
    if (!user.has_database && !user.creates_databases)
        return FAIL(err,
                    "the database user %s may not create databases%s, and there is no database %s",
                    user.name, user.creates_roles ? "" : " and roles", setup->database);
    if (user.has_database && !user.may_fill)
        return FAIL(err, "the database user %s may not create schemas in %s, which belongs to %s",
                    user.name, setup->database, user.owner);
    if (user.has_database && !text_equal(user.encoding, "UTF8"))
        return FAIL(err, "the database %s has the encoding %s, and Reprise needs UTF8",
                    setup->database, user.encoding);
    if (!user.creates_roles)
        setup->remedy = xasprintf("ALTER ROLE \"%s\" CREATEROLE", user.name);
    else if (user.remedy)
        setup->remedy = xstrdup(user.remedy);
    return store_do(setup->store, err, SQL_SETUP_LOCK);
}

/* A managed server may lack the usual database, or keep its users out of it. */
static struct server *open_some_database(struct setup *setup, const char *given, struct error *err)
{
    const char *const names[] = {"postgres", setup->database, "template1"};
    struct error causes[COUNT_OF(names)];

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        free(setup->address);
        setup->address = address_change(given, (const char *const[][2]){{"dbname", names[i]}, {0}});

        struct server *server = server_open(setup->address, &causes[i]);
        if (server)
            return server;
        /* Then the cause is not the database. */
        if (i == 1 && text_equal(causes[0].text, causes[1].text))
            break;
    }
    *err = causes[1];
    if (!text_equal(causes[0].text, causes[1].text))
        error_set(err, ERROR_FAILED, "%s\n%s", causes[0].text, causes[1].text);
    return NULL;
}

int setup_connect(struct setup *setup, const char *given, struct error *err)
{
    if (choose_database(setup, given, err) < 0)
        return -1;

    const char *account = setup->as_postgres ? SETUP_ADMINISTRATOR : NULL;
    const bool entered = enter_account(account);
    setup->server = open_some_database(setup, given, err);

    struct server *other = setup->server ? server_open(setup->address, err) : NULL;
    const bool connected = other;
    const bool pooled = other && !server_keeps_sessions(setup->server, other);
    server_close(other);
    leave_account(entered);
    if (pooled)
        return FAIL(err, STORE_POOLER_ADVICE);
    if (connected && (setup->store = setup_open_as(account, setup->address, err)) &&
        check_administrator(setup, err) == 0)
        return 0;
    return FAIL(err,
                "%s\nOn PostgreSQL's own machine, run this under sudo. Elsewhere, name an "
                "administrator:\n  --database postgresql://ADMINISTRATOR@HOST/reprise",
                err->text);
}

int setup_execute(struct setup *setup, enum query query, const struct param *params,
                  struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    struct strings statements = {0};
    const int count = store_read_params(setup->store, ALL_VALUES(&arena, "statement", &statements),
                                        query, params, err);

    for (int i = 0; i < count; i++)
        if (server_execute(setup->server, statements.items[i], err) < 0)
            return -1;
    return count;
}

static int migrate(struct setup *setup, bool *has_workers, struct error *err)
{
    AUTO_FREE char *address =
        address_change(setup->address, (const char *const[][2]){{"dbname", setup->database}, {0}});
    AUTO_STORE struct store *store =
        setup_open_as(setup->as_postgres ? SETUP_ADMINISTRATOR : NULL, address, err);
    struct upgrade upgrade = {0};
    const int workers = store && (!setup->dump || setup_restore(setup, store, address, err) == 0) &&
                                upgrade_database(store, &upgrade, err) == 0
                            ? store_read(store, NO_ROWS, err, SQL_SETUP_HAS_WORKERS)
                            : -1;

    if (workers < 0)
        return FAIL_WRAP(err, "the database %s", setup->database);
    if (setup->dump)
        setup_note(setup, "the database's contents, from %s", setup->dump);
    if (upgrade.migrations > 0)
        setup_note(setup, "version %d of the schema", schema_version());
    *has_workers = workers > 0;
    return 0;
}

int setup_make_roles(struct setup *setup, struct error *err)
{
    AUTO_FREE char *owner = xasprintf("%s_owner", setup->database);

    if (server_execute(setup->server, schema_roles_script(), err) < 0)
        return -1;
    return store_done(setup_execute(setup, SQL_SETUP_MAKE_OWNER,
                                    PARAMS(P_TEXT(setup->database), P_TEXT(owner)), err));
}

int setup_make_database(struct setup *setup, bool *has_workers, struct error *err)
{
    AUTO_FREE char *owner = xasprintf("%s_owner", setup->database);
    const int steps = setup_execute(setup, SQL_SETUP_MAKE_DATABASE,
                                    PARAMS(P_TEXT(setup->database), P_TEXT(owner)), err);
    if (steps < 0)
        return FAIL_WRAP(err, "cannot make the database %s", setup->database);
    if (steps > 0)
        setup_note(setup, "the database %s, owned by the role %s", setup->database, owner);
    return migrate(setup, has_workers, err);
}

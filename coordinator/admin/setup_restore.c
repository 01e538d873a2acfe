#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/process.h"
#include "coordinator/admin/setup.h"
#include "coordinator/store/address.h"

enum {
    RESTORE_MS_MAX = 24 * 3600 * 1000
};

/* The dump is its standard input, since the user postgres may not reach root's files. */
static int run_pg_restore(const struct setup *setup, const char *const *words,
                          struct buffer *output, struct error *err)
{
    AUTO_FREE char *program = file_find_program("pg_restore");
    const struct passwd *user =
        setup->as_postgres && geteuid() == 0 ? getpwnam(SETUP_ADMINISTRATOR) : NULL;
    const char *argv[8] = {program};

    if (!program)
        return FAIL(err, "pg_restore is not on the path; install PostgreSQL's client programs");
    for (size_t i = 0; words[i]; i++)
        argv[i + 1] = words[i];

    const struct process_spec spec = {
        argv, .folder = user ? "/" : NULL, .input_fd = open(setup->dump, O_RDONLY | O_CLOEXEC),
        .uid = user ? user->pw_uid : 0, .gid = user ? user->pw_gid : 0};
    if (spec.input_fd < 0)
        return FAIL_ERRNO(err, "cannot open %s", setup->dump);

    const int result = process_run(&spec, RESTORE_MS_MAX, output, err);
    close(spec.input_fd);
    return result < 0 ? FAIL_WRAP(err, "cannot restore %s", setup->dump) : 0;
}

int setup_check_dump(const struct setup *setup, struct error *err)
{
    AUTO(buffer_free) struct buffer contents = {0};

    if (run_pg_restore(setup, (const char *const[]){"--list", "--table=migration", NULL}, &contents,
                       err) < 0)
        return -1;
    if (!strstr(buffer_text(&contents), "TABLE DATA reprise_data migration"))
        return FAIL(err, "%s is no backup of a Reprise database", setup->dump);
    return 0;
}

int setup_restore(const struct setup *setup, struct store *store, const char *address,
                  struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    AUTO(buffer_free) struct buffer output = {0};
    AUTO_FREE char *password = address_get(address, "password");
    AUTO_FREE char *bare = address_change(address, (const char *const[][2]){{"password"}, {0}});
    const char *owner = NULL;
    bool exists = false;

    if (store_read(store, FIRST_VALUE(NULL, "exists", &exists), err, SQL_SCHEMA_EXISTS) < 0 ||
        store_read(store, FIRST_VALUE(&arena, "owner", &owner), err, SQL_ACT_AS_OWNER) < 0)
        return -1;
    if (exists)
        return FAIL(err, "it holds a fleet already, which a restore does not replace; rename or "
                         "drop that database, or leave out --restore");
    /* Other users can read a command line. */
    if (password)
        setenv("PGPASSWORD", password, 1);
    if (run_pg_restore(setup,
                       (const char *const[]){"--single-transaction", "--no-owner", "--dbname", bare,
                                             owner ? "--role" : NULL, owner, NULL},
                       &output, err) < 0)
        return -1;
    return store_do(store, err, SQL_SETUP_RAISE_FLOOR);
}

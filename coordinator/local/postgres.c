#include "coordinator/local/postgres.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "coordinator/local/service.h"
#include "coordinator/store/store.h"

enum {
    START_TIMEOUT_MS = 120000
};

/* How PostgreSQL's programs are run, and what they call their two folders. */
struct account {
    struct process_spec spec;
    char *paths[2];
};

enum {
    DATA,
    SOCKET
};

static void account_free(struct account *account)
{
    for (size_t i = 0; i < COUNT_OF(account->paths); i++) {
        if (account->spec.extra_fds[i] > 0)
            close(account->spec.extra_fds[i]);
        free(account->paths[i]);
    }
}

/* PostgreSQL refuses to run as root, and another user may not get through root's folders. So that
 * user is handed each folder as an open descriptor, and reaches it through /proc. */
static int lend_folder(struct account *account, int which, const char *path, struct error *err)
{
    struct process_spec *spec = &account->spec;

    if (file_make_folder(path, 0700, err) < 0)
        return -1;
    if (spec->uid == 0) {
        account->paths[which] = xstrdup(path);
        return 0;
    }
    spec->extra_fds[which] = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (spec->extra_fds[which] < 0 || fchown(spec->extra_fds[which], spec->uid, spec->gid) < 0)
        return FAIL_ERRNO(err, "cannot give %s to PostgreSQL's user", path);
    account->paths[which] = xasprintf("/proc/self/fd/%d", PROCESS_EXTRA_FD + which);
    return 0;
}

static int account_open(struct account *account, const char *folder, const char *sockets_folder,
                        struct error *err)
{
    static const char *const environment[] = {"LC_ALL=C", "PATH=/usr/bin:/bin", NULL};
    AUTO_FREE char *data = xasprintf("%s/postgres", folder);
    AUTO_FREE char *socket = xasprintf("%s/pg", sockets_folder);

    account->spec = (struct process_spec){.environment = environment, .folder = "/"};
    if (geteuid() == 0) {
        const struct passwd *user = getpwnam("postgres");

        if (!user && !(user = getpwnam("nobody")))
            return FAIL(err, "PostgreSQL does not run as root, and there is no user postgres");
        account->spec.uid = user->pw_uid;
        account->spec.gid = user->pw_gid;
    }
    return lend_folder(account, DATA, data, err) < 0 ? -1
                                                     : lend_folder(account, SOCKET, socket, err);
}

/* A cluster needs the major version that made it; a new one takes the newest. */
static char *find_programs(const char *version)
{
    AUTO_FREE char *pattern = xasprintf("/usr/lib/postgresql/%s/bin/initdb", version);
    AUTO_FREE char *on_path = file_find_program("initdb");
    AUTO_FREE char *initdb = on_path ? file_absolute(on_path) : NULL;
    const char *newest = NULL;
    glob_t found = {0};

    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
                newest = found.gl_pathv[i];

    char *folder = newest || initdb ? file_folder_of(newest ? newest : initdb) : NULL;
    globfree(&found);
    return folder;
}

/* It is made under another name, so that a cluster that was cut short is never started. */
static int create_cluster(struct account *account, const char *programs, const char *cluster,
                          struct error *err)
{
    AUTO_FREE char *initdb = xasprintf("%s/initdb", programs);
    AUTO_FREE char *draft = xasprintf("%s.new", cluster);
    AUTO_FREE char *data = xasprintf("%s/data.new", account->paths[DATA]);
    AUTO(buffer_free) struct buffer output = {0};
    const char *const argv[] = {
        initdb,        "-D", data, "--username=reprise", "--auth=trust", "--encoding=UTF8",
        "--no-locale", NULL};
    struct process_spec spec = account->spec;

    spec.argv = argv;
    file_remove_tree(draft);
    if (process_run(&spec, START_TIMEOUT_MS, &output, err) < 0)
        return -1;
    return rename(draft, cluster) < 0 ? FAIL_ERRNO(err, "cannot make %s", cluster) : 0;
}

static int start_server(const char *folder, const char *sockets_folder, struct error *err)
{
    AUTO(account_free) struct account account = {0};
    AUTO(buffer_free) struct buffer version = {0};
    AUTO_FREE char *cluster = xasprintf("%s/postgres/data", folder);
    AUTO_FREE char *version_path = xasprintf("%s/PG_VERSION", cluster);
    const bool exists = file_exists(version_path);

    if (account_open(&account, folder, sockets_folder, err) < 0 ||
        (exists && file_read(version_path, 100, &version, err) < 0))
        return -1;
    buffer_truncate(&version, strspn(buffer_text(&version), "0123456789"));

    AUTO_FREE char *programs = find_programs(exists ? version.data : "*");
    if (!programs)
        return FAIL(err, "PostgreSQL's server is not installed; install the package postgresql, or "
                         "put initdb on PATH");
    if (!exists && create_cluster(&account, programs, cluster, err) < 0)
        return -1;

    AUTO_FREE char *server = xasprintf("%s/postgres", programs);
    AUTO_FREE char *data = xasprintf("%s/data", account.paths[DATA]);
    AUTO_FREE char *socket = xasprintf("unix_socket_directories=\"%s\"", account.paths[SOCKET]);
    const char *const argv[] = {server, "-D", data, "-c", "listen_addresses=", "-c", socket, NULL};
    struct process_spec spec = account.spec;

    spec.argv = argv;
    return service_start(folder, POSTGRES_SERVICE, &spec, err);
}

static int create_database(const char *url, struct error *err)
{
    AUTO_STORE struct store *store = store_open(url);
    const int found = store_read(store, NO_ROWS, err, SQL_LOCAL_DATABASE_EXISTS);

    return found == 0 ? store_do(store, err, SQL_LOCAL_DATABASE_CREATE) : found;
}

int postgres_up(const char *folder, const char *sockets_folder, struct error *err)
{
    AUTO_FREE char *url = postgres_url(sockets_folder, "postgres");

    if (!service_pid(folder, POSTGRES_SERVICE) && start_server(folder, sockets_folder, err) < 0)
        return -1;
    for (const int64_t deadline_ms = clock_ms() + START_TIMEOUT_MS; create_database(url, err) < 0;
         clock_sleep_ms(20))
        if (service_check(folder, POSTGRES_SERVICE, err) < 0 || clock_ms() > deadline_ms)
            return -1;
    return 0;
}

char *postgres_url(const char *sockets_folder, const char *database)
{
    struct buffer url = {0};

    buffer_printf(&url, "postgresql:///%s?user=reprise&port=5432&host=", database);
    for (const unsigned char *c = (const unsigned char *)sockets_folder; *c; c++)
        buffer_printf(&url, isalnum(*c) || strchr("/._-", *c) ? "%c" : "%%%02X", *c);
    buffer_puts(&url, "/pg");
    return buffer_release(&url);
}

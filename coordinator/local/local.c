#include "coordinator/local/local.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/rerun/slot.h"
#include "coordinator/admin/upgrade.h"
#include "coordinator/local/postgres.h"
#include "coordinator/local/service.h"
#include "coordinator/local/workers.h"
#include "proto/link.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

/* A Unix socket's path has at most 107 bytes. */
enum {
    SOCKETS_FOLDER_BYTES_MAX = 80,
    JOIN_TIMEOUT_MS = 120000
};

static char *choose_folder(const char *given)
{
    const char *named = given ? given : getenv("REPRISE_LOCAL_DIR");
    AUTO_FREE char *state = file_user_folder("XDG_STATE_HOME", ".local/state");

    return named && *named ? xstrdup(named) : xasprintf("%s/local", state);
}

int local_open(struct local *local, const char *folder, bool create, struct error *err)
{
    AUTO_FREE char *chosen = choose_folder(folder);

    if (create && file_make_folder(chosen, 0700, err) < 0)
        return -1;
    local->folder = file_absolute(chosen);

    const struct digest name = digest_of(local->folder, strlen(local->folder));
    if (strlen(local->folder) <= SOCKETS_FOLDER_BYTES_MAX &&
        text_made_of(local->folder, PLAIN_CHARACTERS))
        local->sockets_folder = xasprintf("%s/run", local->folder);
    else
        local->sockets_folder =
            xasprintf("/tmp/reprise-%u-%s", (unsigned)geteuid(), digest_short(name.text).text);
    local->database_url = postgres_url(local->sockets_folder, "reprise");
    local->endpoint = xasprintf("ipc://%s/coordinator", local->sockets_folder);
    local->key_path = xasprintf("%s/coordinator.key", local->folder);
    return 0;
}

void local_close(struct local *local)
{
    if (local->lock_fd > 0)
        close(local->lock_fd);
    free(local->folder);
    free(local->sockets_folder);
    free(local->database_url);
    free(local->endpoint);
    free(local->key_path);
}

static int lock(struct local *local, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/lock", local->folder);

    local->lock_fd = file_lock(path, true, err);
    return local->lock_fd < 0 ? -1 : 0;
}

/* The database trusts whoever reaches its socket, so this folder is all that guards it. */
static int make_sockets_folder(const struct local *local, struct error *err)
{
    struct stat status;

    if (file_make_folder(local->sockets_folder, 0700, err) < 0)
        return -1;
    if (lstat(local->sockets_folder, &status) < 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid() || (status.st_mode & 077))
        return FAIL(err, "%s must be a folder of yours with mode 700", local->sockets_folder);
    return 0;
}

static int start_coordinator(const struct local *local, struct link_keys *keys, struct error *err)
{
    AUTO_FREE char *program = file_beside_program("reprise-coordinator");
    const char *const argv[] = {program,
                                "--key",
                                local->key_path,
                                "--listen",
                                local->endpoint,
                                "--database",
                                local->database_url,
                                "--metrics=off",
                                NULL};

    if ((!file_exists(local->key_path) && link_keys_create(local->key_path, err) < 0) ||
        link_keys_load(local->key_path, keys, err) < 0)
        return -1;
    return service_start(local->folder, COORDINATOR_SERVICE, &(struct process_spec){argv}, err);
}

/* Returns 1 once a coordinator leads and each worker has joined it since `since`. */
static int check_ready(const struct local *local, struct store *store, int workers,
                       const char *since, struct error *err)
{
    json_auto_t *names = json_array();
    bool ready = false;

    if (service_check(local->folder, COORDINATOR_SERVICE, err) < 0)
        return -1;
    for (int i = 0; i < workers; i++) {
        const int out = workers_is_out(store, i, err);

        if (out > 0)
            continue;
        if (out < 0 || service_check(local->folder, workers_name(i).text, err) < 0)
            return -1;
        json_array_append_new(names, json_string(workers_name(i).text));
    }
    if (store_read(store, FIRST_VALUE(NULL, "ready", &ready), err, SQL_LOCAL_READY, P_JSON(names),
                   P_TEXT(since)) < 0)
        return -1;
    return ready;
}

static int start_all(const struct local *local, int workers, const char *actor, struct error *err)
{
    struct link_keys keys;
    int ready;

    if (make_sockets_folder(local, err) < 0 ||
        postgres_up(local->folder, local->sockets_folder, err) < 0)
        return -1;

    AUTO_STORE struct store *store = store_open(local->database_url);
    AUTO(arena_clear) struct arena arena = {0};
    const char *since = NULL;
    struct upgrade upgrade;
    if (upgrade_database(store, &upgrade, err) < 0 ||
        store_read(store, FIRST_VALUE(&arena, "now", &since), err, SQL_LOCAL_NOW) < 0 ||
        start_coordinator(local, &keys, err) < 0 ||
        (workers = workers_up(local, workers, &keys.public_key, store, actor, err)) < 0)
        return -1;
    for (const int64_t deadline_ms = clock_ms() + JOIN_TIMEOUT_MS;
         (ready = check_ready(local, store, workers, since, err)) == 0; clock_sleep_ms(20))
        if (clock_ms() > deadline_ms)
            return FAIL(err, "the workers have not joined; see the logs in %s", local->folder);
    return ready < 0 ? -1 : 0;
}

static int stop_all(const struct local *local, struct error *err)
{
    /* SIGINT is PostgreSQL's fast and clean shutdown. */
    if (workers_stop(local, 0, err) < 0 ||
        service_stop(local->folder, COORDINATOR_SERVICE, SIGTERM, err) < 0 ||
        service_stop(local->folder, POSTGRES_SERVICE, SIGINT, err) < 0)
        return -1;
    file_remove_tree(local->sockets_folder);
    return 0;
}

int local_up(struct local *local, int workers, const char *actor, struct error *err)
{
    struct error ignored;

    if (lock(local, err) < 0)
        return -1;

    const bool was_running = service_pid(local->folder, POSTGRES_SERVICE) != 0;
    if (start_all(local, workers, actor, err) == 0)
        return 0;
    if (!was_running)
        (void)!stop_all(local, &ignored);
    return -1;
}

int local_down(struct local *local, struct error *err)
{
    AUTO_FREE char *cluster = xasprintf("%s/postgres", local->folder);

    /* Nothing is removed from a folder that was never a fleet's. */
    if (!file_is_folder(cluster))
        return 0;
    return lock(local, err) < 0 ? -1 : stop_all(local, err);
}

json_t *local_variables(const struct local *local, struct error *err)
{
    struct link_keys keys;

    if (link_keys_load(local->key_path, &keys, err) < 0) {
        if (err->code == ERROR_NOT_FOUND)
            error_set(err, ERROR_FAILED, "there is no local fleet in %s; run `reprise local up`",
                      local->folder);
        return NULL;
    }
    return json_pack("{ss ss ss so}", "REPRISE_DATABASE_URL", local->database_url,
                     "REPRISE_COORDINATOR", local->endpoint, "REPRISE_COORDINATOR_KEY",
                     keys.public_key.text, "REPRISE_LOCAL_DIR", json_doc_clean_text(local->folder));
}

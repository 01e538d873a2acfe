#include "coordinator/admin/setup.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/cli/cli.h"

#define UNIT_FOLDER "/etc/reprise"
#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    USER_BYTES_MAX = 63,
    PORT_MAX = 65535
};

/* The coordinators' comes first, and at least one operator's follows. */
struct logins {
    struct login *items;
    size_t count;
};

static void logins_free(struct logins *logins)
{
    EACH (login, *logins) {
        free(login->user);
        free(login->path);
    }
    free(logins->items);
}

static void setup_close(struct setup *setup)
{
    store_close(setup->store);
    server_close(setup->server);
    strings_free(&setup->made);
    free(setup->address);
    free(setup->remedy);
    free(setup->database);
}

static struct login *find_login(const struct logins *logins, const char *user)
{
    EACH (login, *logins)
        if (text_equal(login->user, user))
            return login;
    return NULL;
}

static int add_login(struct logins *logins, const char *folder, const char *user, struct error *err)
{
    if (!text_made_of(user, LETTERS_AND_DIGITS "._-@") || strlen(user) > USER_BYTES_MAX)
        return FAIL_AS(err, ERROR_USAGE, "the user \"%s\" is not 1 to %d letters, digits and ._-@",
                       user, USER_BYTES_MAX);
    if (find_login(logins, user))
        return FAIL_AS(err, ERROR_USAGE,
                       "%s is named twice; each --operator and the --coordinator-user differ",
                       user);

    const struct login login = logins->count == 0
                                   ? (struct login){xstrdup(user), "reprise_coordinator",
                                                    xasprintf("%s/coordinator.url", folder)}
                                   : (struct login){xstrdup(user), "reprise_operator",
                                                    xasprintf("%s/operator-%s.url", folder, user)};
    *LIST_ADD(logins) = login;
    return 0;
}

static int gather_logins(const struct arguments *arguments, const struct setup *setup,
                         struct logins *logins, struct error *err)
{
    const char *coordinator = argument_text(arguments, "coordinator-user");
    AUTO_FREE char *actor = cli_actor();
    AUTO(strings_free) struct strings operators = {0};
    AUTO(strings_free) struct strings renewed = {0};

    argument_list(arguments, "operator", &operators);
    argument_list(arguments, "new-password", &renewed);
    if (operators.count == 0)
        strings_add_take(&operators, xmemdup(actor, (size_t)(strrchr(actor, '@') - actor)));
    if (add_login(logins, setup->folder, coordinator ? coordinator : setup->database, err) < 0)
        return -1;
    EACH (user, operators)
        if (add_login(logins, setup->folder, *user, err) < 0)
            return -1;
    EACH (user, renewed) {
        struct login *login = find_login(logins, *user);

        if (!login)
            return FAIL_AS(err, ERROR_USAGE,
                           "--new-password %s: that is neither the coordinators' user nor an "
                           "--operator",
                           *user);
        login->renew = true;
    }
    return 0;
}

static int check_endpoint(const char *text, struct error *err)
{
    const char *colon = strrchr(text, ':');
    int64_t port;

    if (text_made_of(text, LETTERS_AND_DIGITS "/.:_-*[]@") &&
        (text_starts_with(text, "ipc:///") ||
         (text_starts_with(text, "tcp://") && colon > text + strlen("tcp://") &&
          text_to_integer(colon + 1, &port) && port > 0 && port <= PORT_MAX)))
        return 0;
    return FAIL_AS(err, ERROR_USAGE, "--listen takes tcp://ADDRESS:PORT or ipc:///PATH, not \"%s\"",
                   text);
}

/* The units and the operators read what is not secret there, whatever the caller's umask. */
static int make_folder(const char *folder, struct error *err)
{
    umask(022);
    if (file_make_folder(folder, 0755, err) == 0 &&
        (access(folder, W_OK) == 0 || FAIL_ERRNO(err, "cannot write to %s", folder) == 0))
        return 0;
    return FAIL(err, "%s\nRun this under sudo, or name a folder of yours with --dir.", err->text);
}

/* What a worker calls, for an endpoint that the coordinator listens on. The caller frees it. */
static char *outward(const char *endpoint)
{
    char host[256] = "";

    if (!text_starts_with(endpoint, "tcp://*:") && !text_starts_with(endpoint, "tcp://0.0.0.0:"))
        return xstrdup(endpoint);
    gethostname(host, sizeof(host) - 1);
    return xasprintf("tcp://%s%s", host, strrchr(endpoint, ':'));
}

static char *for_a_shell(const char *text)
{
    struct buffer quoted = {0};

    if (text_made_of(text, LETTERS_AND_DIGITS "/._-"))
        return xstrdup(text);
    buffer_puts(&quoted, "'");
    for (const char *c = text; *c; c++)
        buffer_printf(&quoted, *c == '\'' ? "'\\'%c" : "%c", *c);
    buffer_puts(&quoted, "'");
    return buffer_release(&quoted);
}

static void print_next_steps(const struct setup *setup, const char *operator, const char * endpoint)
{
    AUTO_FREE char *folder = for_a_shell(setup->folder);
    AUTO_FREE char *unit_folder = file_absolute(UNIT_FOLDER);

    command_print("\nStart the coordinator, and point your shell at the database:\n");
    if (text_equal(setup->folder, unit_folder))
        command_print("  sudo systemctl enable --now reprise-coordinator\n");
    else
        command_print("  reprise-coordinator --config %s/coordinator.conf \\\n"
                      "    --key %s/coordinator.key --database-file %s/coordinator.url &\n",
                      folder, folder, folder);
    command_print(
        "  export REPRISE_DATABASE_URL=$(cat %s/operator-%s.url)\n"
        "Then enrol each GPU host:\n"
        "  ssh HOST sudo reprise-worker init --coordinator %s \\\n"
        "    \"--coordinator-key='$(cat %s/coordinator.pub)'\" | reprise workers approve -\n"
        "  ssh HOST sudo systemctl enable --now reprise-worker\n",
        folder, operator, endpoint, folder);
}

static void print_made(const struct setup *setup)
{
    EACH (thing, setup->made)
        command_print("Made %s.\n", *thing);
}

static void report(const struct arguments *arguments, const struct setup *setup,
                   const struct logins *logins, const char *key, const char *listen)
{
    AUTO_FREE char *endpoint = outward(listen);
    json_t *files = json_object();

    EACH (login, *logins)
        json_object_set_new(files, login->user, json_doc_clean_text(login->path));

    json_auto_t *document =
        json_pack("{ss so so ss so}", "database", setup->database, "made",
                  json_doc_from_strings(&setup->made), "coordinator", json_doc_clean_text(endpoint),
                  "coordinator_key", key, "url_files", files);
    if (cli_print_json(arguments, document))
        return;
    print_made(setup);
    if (setup->made.count == 0)
        command_print("All is in place; nothing was changed.\n");
    if (setup->dump)
        command_print("\nFirst bring back the evidence since the backup, as an administrator:\n"
                      "  reprise recover --database URL EXPORT...\n");
    print_next_steps(setup, logins->items[1].user, endpoint);
}

/* Roles are made in transactions, so a missing right shows before anything has changed. */
static int rehearse(struct setup *setup, const struct logins *logins, struct error *err)
{
    struct error ignored;

    setup->rehearses = true;

    int result =
        server_execute(setup->server, "BEGIN", err) < 0 ? -1 : setup_make_roles(setup, err);
    EACH (login, *logins)
        result = result < 0 ? -1 : login_make(setup, login, err);
    setup->rehearses = false;
    if (server_execute(setup->server, "ROLLBACK", result < 0 ? &ignored : err) == 0 && result == 0)
        return 0;
    if (err->code != ERROR_DATA || !setup->remedy)
        return FAIL(err, "%s\nNothing was changed.", err->text);
    return FAIL(
        err, "%s\nNothing was changed. Run this as the first administrator, or have one run:\n  %s",
        err->text, setup->remedy);
}

/* Returns the coordinator's public key, for the caller to free. */
static char *make_all(struct setup *setup, const struct logins *logins, struct strings *listen,
                      struct error *err)
{
    bool has_workers;

    EACH (login, *logins)
        if (login_check(setup, login, err) < 0)
            return NULL;
    if ((setup->dump && setup_check_dump(setup, err) < 0) || rehearse(setup, logins, err) < 0 ||
        setup_make_roles(setup, err) < 0 || setup_make_database(setup, &has_workers, err) < 0)
        return NULL;

    AUTO_FREE char *key = setup_make_key(setup, has_workers, err);
    if (!key)
        return NULL;
    EACH (login, *logins)
        if (login_make(setup, login, err) < 0)
            return NULL;
    if (setup_make_settings(setup, listen, err) < 0 || login_try(&logins->items[0], err) < 0)
        return NULL;
    /* An operator may log in from elsewhere, or with a password that we do not know. */
    for (size_t i = 1; i < logins->count; i++)
        if (login_try(&logins->items[i], err) < 0) {
            AUTO_FREE char *clean = text_clean(err->text, strlen(err->text), "\n");

            fprintf(stderr, "warning: %s\n", clean);
        }
    return xstrdup(key);
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *given = argument_text(arguments, "database") ?: getenv("REPRISE_DATABASE_URL");
    const char *named = argument_text(arguments, "dir") ?: UNIT_FOLDER;
    AUTO(strings_free) struct strings listen = {0};
    AUTO(logins_free) struct logins logins = {0};

    argument_list(arguments, "listen", &listen);
    EACH (endpoint, listen)
        if (check_endpoint(*endpoint, err) < 0)
            return -1;
    if (make_folder(named, err) < 0)
        return -1;

    AUTO_FREE char *folder = file_absolute(named);
    AUTO(setup_close) struct setup setup = {folder, .dump = argument_text(arguments, "restore")};
    if (setup_connect(&setup, given ? given : "", err) < 0 ||
        gather_logins(arguments, &setup, &logins, err) < 0)
        return -1;

    AUTO_FREE char *key = make_all(&setup, &logins, &listen, err);
    if (key)
        report(arguments, &setup, &logins, key, listen.items[0]);
    else if (!argument_flag(arguments, "json"))
        print_made(&setup);
    return key ? EXIT_DONE : -1;
}

const struct command setup_command = {
    .name = "setup",
    .operands = "",
    .summary = "Make the database, its users and the coordinator's key on a PostgreSQL server",
    .details =
        "It makes only what is missing, and brings the schema up to date. The URL names an\n"
        "administrator and the database to make, reprise by default. Where it names no user\n"
        "and no other machine, root acts as postgres.",
    .options =
        {OPTIONS({"database", "URL", "the server (default REPRISE_DATABASE_URL, else libpq's)"},
                 {"dir", "D", "for the key, the URLs and the settings (default " UNIT_FOLDER ")"},
                 {"listen", "ENDPOINT", "where workers connect (default tcp://*:7411)", true},
                 {"operator", "USER", "who may run commands (default you)", true},
                 {"coordinator-user", "USER", "the coordinators' (default the database's name)"},
                 {"new-password", "USER", "replace this user's password", true},
                 {"restore", "DUMP", "fill the new database from this backup of pg_dump's"}),
         command_json_option},
    .run = run,
};

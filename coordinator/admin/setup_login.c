#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/file.h"
#include "coordinator/admin/setup.h"
#include "coordinator/store/address.h"

enum {
    CERTIFICATE_BYTES_MAX = 4 << 20,
    URL_FILE_BYTES_MAX = 64 << 10,
};

enum presence {
    USER_UNKNOWN = -1,
    USER_ABSENT,
    USER_OUTSIDE_ROLE,
    USER_IN_ROLE
};

static bool is_coordinators(const struct login *login)
{
    return text_equal(login->role, "reprise_coordinator");
}

static enum presence find_user(struct setup *setup, const struct login *login, struct error *err)
{
    bool member = false;
    const int found = store_read(setup->store, FIRST_VALUE(NULL, "member", &member), err,
                                 SQL_SETUP_FIND_USER, P_TEXT(login->user), P_TEXT(login->role));

    if (found <= 0)
        return found < 0 ? USER_UNKNOWN : USER_ABSENT;
    return member ? USER_IN_ROLE : USER_OUTSIDE_ROLE;
}

static bool says(const char *address, const char *key, const char *wanted)
{
    AUTO_FREE char *value = address_get(address, key);

    return value || wanted ? text_equal(value, wanted) : true;
}

static bool agree(const char *a, const char *b, const char *key)
{
    AUTO_FREE char *value = address_get(a, key);

    return says(b, key, value);
}

/* A file whose user does not exist is what a run that was cut short leaves, unless it is another
 * server's. */
static int check_file(struct setup *setup, const struct login *login, enum presence presence,
                      struct error *err)
{
    AUTO_FREE char *stored = address_read(login->path, err);
    AUTO_FREE char *here = server_address(setup->server);

    if (!stored)
        return -1;
    if (says(stored, "dbname", setup->database) && says(stored, "user", login->user) &&
        (presence != USER_ABSENT || (agree(stored, here, "host") && agree(stored, here, "port"))))
        return 0;
    return FAIL(err,
                "%s is for another server, database or user. Give the options of the first run, "
                "or another --dir; or correct or remove the file",
                login->path);
}

int login_check(struct setup *setup, const struct login *login, struct error *err)
{
    const enum presence presence = find_user(setup, login, err);
    const bool has_file = file_exists(login->path);

    if (presence == USER_UNKNOWN || (has_file && check_file(setup, login, presence, err) < 0))
        return -1;
    if (!is_coordinators(login))
        return 0;
    if (presence == USER_OUTSIDE_ROLE)
        return FAIL(err,
                    "the database user %s exists, and is not a coordinator's; choose another name "
                    "with --coordinator-user",
                    login->user);
    if (presence == USER_IN_ROLE && !has_file && !login->renew)
        return FAIL(err,
                    "the coordinators' user %s exists, and %s does not. For a standby, copy the "
                    "first coordinator's folder. If the file is lost, add --new-password %s",
                    login->user, login->path, login->user);
    return 0;
}

/* The authority that the administrator trusts may lie where no other user can read it. */
static int copy_authority(struct setup *setup, const char *address, char **copy, struct error *err)
{
    AUTO_FREE char *mode = address_get(address, "sslmode");
    AUTO_FREE char *named = address_get(address, "sslrootcert");
    AUTO_FREE char *usual = xasprintf("%s/.postgresql/root.crt", getenv("HOME") ?: "");
    AUTO(buffer_free) struct buffer text = {0};

    if (text_equal(named, "system"))
        *copy = xstrdup(named);
    if (*copy || !mode || !file_exists(named ? named : usual))
        return 0;
    *copy = xasprintf("%s/database-ca.crt", setup->folder);
    if (file_read(named ? named : usual, CERTIFICATE_BYTES_MAX, &text, err) < 0)
        return -1;
    return file_replace(*copy, text.data, text.size, 0644, err);
}

/* What an operator has changed in the file stays. */
static char *compose_url(struct setup *setup, const struct login *login, const char *password,
                         struct error *err)
{
    if (file_exists(login->path)) {
        AUTO_FREE char *stored = address_read(login->path, err);

        return stored
                   ? address_change(stored, (const char *const[][2]){{"password", password}, {0}})
                   : NULL;
    }

    AUTO_FREE char *here = server_address(setup->server);
    AUTO_FREE char *authority = NULL;
    if (copy_authority(setup, here, &authority, err) < 0)
        return NULL;
    return address_change(here, (const char *const[][2]){{"dbname", setup->database},
                                                         {"user", login->user},
                                                         {"password", password},
                                                         {"sslrootcert", authority},
                                                         {0}});
}

/* An operator's file is that operator's. The coordinator's stays root's, for systemd to hand on. */
static int write_file(const struct login *login, const char *text, struct error *err)
{
    if (file_replace(login->path, text, strlen(text), 0600, err) < 0)
        return -1;

    const struct passwd *owner =
        geteuid() == 0 && !is_coordinators(login) ? getpwnam(login->user) : NULL;
    if (owner && lchown(login->path, owner->pw_uid, owner->pw_gid) < 0)
        return FAIL_ERRNO(err, "cannot give %s to %s", login->path, login->user);
    return 0;
}

static int write_url(struct setup *setup, const struct login *login, const char *password,
                     struct error *err)
{
    AUTO_FREE char *url = compose_url(setup, login, password, err);
    AUTO_FREE char *line = url ? xasprintf("%s\n", url) : NULL;

    return line ? write_file(login, line, err) : -1;
}

static int store_password(struct setup *setup, const struct login *login, bool is_new,
                          const char *password, struct error *err)
{
    const struct param user = P_TEXT(login->user);

    return setup_execute(setup, is_new ? SQL_SETUP_MAKE_USER : SQL_SETUP_SET_PASSWORD,
                         is_new ? PARAMS(user, P_TEXT(password), P_TEXT(login->role))
                                : PARAMS(user, P_TEXT(password)),
                         err);
}

/* Some services check a password, and so refuse its hash. */
static int send_password(struct setup *setup, const struct login *login, bool is_new,
                         const char *password, struct error *err)
{
    AUTO_FREE char *scrambled = server_scramble(setup->server, login->user, password);

    if (store_password(setup, login, is_new, scrambled, err) >= 0)
        return 0;
    if (!strcasestr(err->text, "password"))
        return -1;
    if (!server_is_private(setup->server))
        return FAIL(err,
                    "%s\nThe server takes no hashed password, and a plain one is sent only over "
                    "TLS; add sslmode=verify-full to the URL.",
                    err->text);
    return store_password(setup, login, is_new, password, err);
}

/* A user who is made again, as on a new server, gets the password that the standbys have. A new one
 * has each kind of character that a service may ask for. The caller frees it. */
static char *choose_password(const struct login *login)
{
    struct error ignored;
    AUTO_FREE char *stored = login->renew ? NULL : address_read(login->path, &ignored);
    char *password = stored ? address_get(stored, "password") : NULL;

    return password ? password : xasprintf("Rp1-%s", nonce_make().text);
}

/* The file comes first: no user may have a password that nobody knows. If the server refuses, the
 * file is as it was. */
static int replace_password(struct setup *setup, const struct login *login, bool is_new,
                            struct error *err)
{
    AUTO(buffer_free) struct buffer before = {0};
    AUTO_FREE char *password = choose_password(login);
    const bool had_file = file_exists(login->path);
    struct error why;

    if ((had_file && file_read(login->path, URL_FILE_BYTES_MAX, &before, err) < 0) ||
        write_url(setup, login, password, err) < 0)
        return -1;
    if (send_password(setup, login, is_new, password, err) >= 0)
        return 0;
    if (had_file ? write_file(login, before.data, &why) < 0 : unlink(login->path) < 0)
        return FAIL(err, "%s\n%s keeps a password that is not in use.", err->text, login->path);
    return -1;
}

static int set_password(struct setup *setup, const struct login *login, bool is_new,
                        struct error *err)
{
    if ((setup->rehearses ? store_password(setup, login, is_new, NULL, err)
                          : replace_password(setup, login, is_new, err)) < 0)
        return FAIL_WRAP(err, "the user %s", login->user);
    if (is_new)
        setup_note(setup, "the user %s in the role %s, with its URL in %s", login->user,
                   login->role, login->path);
    else
        setup_note(setup, "a new password for %s, in %s", login->user, login->path);
    return 0;
}

int login_make(struct setup *setup, const struct login *login, struct error *err)
{
    const enum presence presence = find_user(setup, login, err);

    if (presence == USER_UNKNOWN)
        return -1;
    if (presence == USER_OUTSIDE_ROLE) {
        if (setup_execute(setup, SQL_SETUP_GRANT_ROLE,
                          PARAMS(P_TEXT(login->user), P_TEXT(login->role)), err) < 0)
            return FAIL_WRAP(err, "the user %s", login->user);
        setup_note(setup, "%s a member of %s", login->user, login->role);
    }
    if (presence == USER_ABSENT || login->renew)
        return set_password(setup, login, presence == USER_ABSENT, err);
    if (file_exists(login->path) || setup->rehearses)
        return 0;
    setup_note(setup, "%s, without the password that %s has already", login->path, login->user);
    return write_url(setup, login, NULL, err);
}

int login_try(const struct login *login, struct error *err)
{
    AUTO_FREE char *url = address_read(login->path, err);
    AUTO_STORE struct store *store =
        url ? setup_open_as(address_is_socket(url) ? login->user : NULL, url, err) : NULL;

    if (store && store_do(store, err, SQL_SCHEMA_VERSION) == 0)
        return 0;
    return FAIL(err,
                "%s cannot log in with %s: %s\nAdmit that user in the server's pg_hba.conf, or "
                "give it a new password with --new-password %s.",
                login->user, login->path, err->text, login->user);
}

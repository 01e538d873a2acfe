/* What the parts of `reprise setup` share. */
#pragma once

#include "common/cli/command.h"
#include "coordinator/store/server.h"
#include "coordinator/store/store.h"

#define SETUP_ADMINISTRATOR "postgres"

/* Each text is owned. */
struct setup {
    const char *folder; /* Borrowed. */
    char *database;
    const char *dump; /* Borrowed: the backup to restore, or NULL. */
    char *address;    /* The administrator's, for a database that exists. */
    char *remedy;     /* What would let the administrator grant the roles, or NULL. */
    bool rehearses;   /* Its statements will be rolled back, so it writes no file. */
    bool as_postgres; /* The administrator is the system's user postgres, whom root becomes. */
    struct server *server;
    struct store *store; /* On the same database as the server. */
    struct strings made; /* What this run has made or changed, in words. */
};

/* A user who logs in, and the file that holds its URL. */
struct login {
    char *user;
    const char *role;
    char *path;
    bool renew; /* It is to get a new password. */
};

void setup_note(struct setup *setup, const char *format, ...) PRINTF(2, 3);

/* setup_database.c. Connecting changes nothing, and refuses an administrator who lacks a right. */
MUST_CHECK int setup_connect(struct setup *setup, const char *given, struct error *err);
MUST_CHECK int setup_make_roles(struct setup *setup, struct error *err);
MUST_CHECK int setup_make_database(struct setup *setup, bool *has_workers, struct error *err);

/* Executes the statements that the query returns. Returns how many, or -1. */
MUST_CHECK int setup_execute(struct setup *setup, enum query query, const struct param *params,
                             struct error *err);

/* A store that has connected. Root connects as the system's user `account`, if there is one, which
 * is how PostgreSQL knows a user on its Unix socket. */
struct store *setup_open_as(const char *account, const char *address, struct error *err);

/* setup_restore.c. Fills the database at this address, which has no schema yet, from the dump. */
MUST_CHECK int setup_check_dump(const struct setup *setup, struct error *err);
MUST_CHECK int setup_restore(const struct setup *setup, struct store *store, const char *address,
                             struct error *err);

/* setup_login.c. Checking changes nothing, and refuses what would lock a running program out. */
MUST_CHECK int login_check(struct setup *setup, const struct login *login, struct error *err);
MUST_CHECK int login_make(struct setup *setup, const struct login *login, struct error *err);
MUST_CHECK int login_try(const struct login *login, struct error *err);

/* setup_files.c. The first returns the public key, for the caller to free. The second replaces the
 * file's `listen` lines with those given, or else fills the list from it. */
char *setup_make_key(struct setup *setup, bool has_workers, struct error *err);
MUST_CHECK int setup_make_settings(struct setup *setup, struct strings *listen, struct error *err);

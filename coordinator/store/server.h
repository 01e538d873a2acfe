/* An administrator's blocking connection, for what a store cannot do: statements that take no
 * parameters, and what libpq knows of a connection. */
#pragma once

#include "common/base/error.h"

struct server;

struct server *server_open(const char *address, struct error *err);
void server_close(struct server *server); /* Accepts NULL. */

MUST_CHECK int server_execute(struct server *server, const char *statement, struct error *err);

/* The server and the way to it, as the address and libpq's environment and files gave them, but
 * nothing about the user or the database. The caller frees it. */
char *server_address(const struct server *server);

/* What the server stores in place of a password, which so never reaches it or its log. The caller
 * frees it. */
char *server_scramble(struct server *server, const char *user, const char *password);

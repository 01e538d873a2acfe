/* An administrator's blocking connection, for what a store cannot do: statements that take no
 * parameters, and what libpq knows of a connection. */
#pragma once

#include <stdbool.h>

#include "common/base/error.h"

struct server;

struct server *server_open(const char *address, struct error *err);
void server_close(struct server *server); /* Accepts NULL. */

/* The code is ERROR_DATA where the user lacks a right. */
MUST_CHECK int server_execute(struct server *server, const char *statement, struct error *err);

/* Whether each of the two keeps a server's process to itself, as behind no transaction pooler. */
bool server_keeps_sessions(struct server *server, struct server *other);

/* Whether it is reached by TLS, or on a Unix socket. */
bool server_is_private(const struct server *server);

/* The server and the way to it, as the address and libpq's environment and files gave them, but
 * nothing about the user or the database. The caller frees it. */
char *server_address(const struct server *server);

/* What the server stores in place of a password, which so never reaches it or its log. The caller
 * frees it. */
char *server_scramble(struct server *server, const char *user, const char *password);

#include "coordinator/store/server.h"

#include <libpq-fe.h>

#include "common/base/text.h"
#include "coordinator/store/address.h"
#include "coordinator/store/dial.h"

struct server {
    PGconn *connection;
    char *given;
};

struct server *server_open(const char *address, struct error *err)
{
    struct server *server = xcalloc(1, sizeof(*server));

    server->given = xstrdup(address);
    server->connection = dial_and_wait(address);
    if (PQstatus(server->connection) == CONNECTION_OK)
        return server;
    (void)dial_explain(server->connection, "cannot connect to PostgreSQL", err);
    server_close(server);
    return NULL;
}

void server_close(struct server *server)
{
    if (!server)
        return;
    PQfinish(server->connection);
    free(server->given);
    free(server);
}

int server_execute(struct server *server, const char *statement, struct error *err)
{
    PGresult *result = PQexec(server->connection, statement);
    const char *cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const bool denied = text_equal(PQresultErrorField(result, PG_DIAG_SQLSTATE), "42501");
    const int outcome = PQresultStatus(result) == PGRES_COMMAND_OK
                            ? 0
                            : FAIL_AS(err, denied ? ERROR_DATA : ERROR_FAILED, "PostgreSQL: %s",
                                      cause ? cause : "the connection was lost");

    PQclear(result);
    return outcome;
}

static long process_of(struct server *server)
{
    PGresult *result = PQexec(server->connection, "SELECT pg_backend_pid()");
    const long process = PQntuples(result) == 1 ? strtol(PQgetvalue(result, 0, 0), NULL, 10) : 0;

    PQclear(result);
    return process;
}

bool server_keeps_sessions(struct server *server, struct server *other)
{
    const long process = process_of(server);

    /* A pooler gives out the last process again, or each in its turn. */
    return process == 0 || (process_of(server) == process && process_of(other) != process);
}

bool server_is_private(const struct server *server)
{
    return PQsslInUse(server->connection) || *PQhost(server->connection) == '/';
}

char *server_address(const struct server *server)
{
    static const char *const from_anywhere[] = {
        "host",   "hostaddr", "port", "channel_binding", "sslmode", "sslrootcert",
        "sslcrl", "options",  NULL};
    static const char *const personal[] = {"user",   "password",    "passfile",
                                           "dbname", "service",     "sslcert",
                                           "sslkey", "sslpassword", NULL};
    PQconninfoOption *options = PQconninfo(server->connection);
    const char *changes[COUNT_OF(from_anywhere) + COUNT_OF(personal)][2] = {0};
    size_t count = 0;

    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        const bool kept = text_index(from_anywhere, option->keyword) >= 0;

        if (!kept && text_index(personal, option->keyword) < 0)
            continue;
        changes[count][0] = option->keyword;
        changes[count++][1] =
            kept && !text_equal(option->val, option->compiled) ? option->val : NULL;
    }

    char *address = address_change(server->given, (const char *const(*)[2])changes);
    PQconninfoFree(options);
    return address;
}

char *server_scramble(struct server *server, const char *user, const char *password)
{
    char *made = PQencryptPasswordConn(server->connection, password, user, "scram-sha-256");

    if (!made)
        abort();

    char *copy = xstrdup(made);
    PQfreemem(made);
    return copy;
}

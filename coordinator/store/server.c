#include "coordinator/store/server.h"

#include <libpq-fe.h>

#include "common/base/text.h"
#include "coordinator/store/address.h"
#include "coordinator/store/dial.h"

struct server {
    PGconn *connection;
};

struct server *server_open(const char *address, struct error *err)
{
    struct server *server = xcalloc(1, sizeof(*server));

    server->connection = dial_and_wait(address);
    if (PQstatus(server->connection) == CONNECTION_OK)
        return server;
    (void)dial_explain(server->connection, "cannot connect to PostgreSQL", err);
    server_close(server);
    return NULL;
}

void server_close(struct server *server)
{
    if (server)
        PQfinish(server->connection);
    free(server);
}

int server_execute(struct server *server, const char *statement, struct error *err)
{
    PGresult *result = PQexec(server->connection, statement);
    const char *cause = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const int outcome =
        PQresultStatus(result) == PGRES_COMMAND_OK
            ? 0
            : FAIL(err, "PostgreSQL: %s", cause ? cause : "the connection was lost");

    PQclear(result);
    return outcome;
}

char *server_address(const struct server *server)
{
    static const char *const keys[] = {"host",    "hostaddr",    "port",   "channel_binding",
                                       "sslmode", "sslrootcert", "sslcrl", NULL};
    PQconninfoOption *options = PQconninfo(server->connection);
    const char *pairs[COUNT_OF(keys)][2] = {0};
    size_t count = 0;

    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        if (text_index(keys, option->keyword) < 0 || text_equal(option->val, option->compiled))
            continue;
        pairs[count][0] = option->keyword;
        pairs[count++][1] = option->val;
    }

    char *address = address_change("", (const char *const(*)[2])pairs);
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

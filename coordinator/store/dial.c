#include "coordinator/store/dial.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

struct dial {
    char *url;
    PGconn *connection;
    pthread_t thread;
    int ended_fd;
    atomic_int holders; /* The thread and the caller; the last to let go frees it. */
};

static atomic_int threads_in_libpq;

static void let_go(struct dial *dial)
{
    if (atomic_fetch_sub(&dial->holders, 1) > 1)
        return;
    PQfinish(dial->connection);
    close(dial->ended_fd);
    free(dial->url);
    free(dial);
}

PGconn *dial_and_wait(const char *url)
{
    /* What the URL says overrides what stands before it. The timeout is for each address. */
    const char *const settings[][2] = {
        {"fallback_application_name", "reprise"},
        {"target_session_attrs", "read-write"},
        {"connect_timeout", "5"},
        {"keepalives_idle", "5"},
        {"keepalives_interval", "2"},
        {"keepalives_count", "3"},
        {"tcp_user_timeout", "15000"},
        {"dbname", url},
        {"client_encoding", "UTF8"},
    };
    const char *keys[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }

    PGconn *connection = PQconnectdbParams(keys, values, 1);
    if (!connection)
        abort();
    return connection;
}

/* libpq gives a line for each host, and indents its advice. */
int dial_explain(const PGconn *connection, const char *what, struct error *err)
{
    AUTO(buffer_free) struct buffer causes = {0};

    for (const char *line = PQerrorMessage(connection); *line; line = text_next_line(line))
        if (*line != '\t')
            buffer_printf(&causes, "%s%.*s", causes.size ? "; " : "", (int)strcspn(line, "\n"),
                          line);
    return FAIL(err, "%s: %s", what, buffer_text(&causes));
}

static void *connect_and_tell(void *context)
{
    struct dial *dial = context;

    dial->connection = dial_and_wait(dial->url);
    eventfd_write(dial->ended_fd, 1);
    let_go(dial);
    atomic_fetch_sub(&threads_in_libpq, 1);
    return NULL;
}

struct dial *dial_start(const char *url)
{
    struct dial *dial = xcalloc(1, sizeof(*dial));

    dial->url = url ? xstrdup(url) : NULL;
    dial->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    atomic_init(&dial->holders, 2);
    atomic_fetch_add(&threads_in_libpq, 1);
    if (dial->ended_fd >= 0 && pthread_create(&dial->thread, NULL, connect_and_tell, dial) == 0)
        return dial;
    atomic_fetch_sub(&threads_in_libpq, 1);
    if (dial->ended_fd >= 0)
        close(dial->ended_fd);
    free(dial->url);
    free(dial);
    return NULL;
}

int dial_fd(const struct dial *dial)
{
    return dial->ended_fd;
}

PGconn *dial_finish(struct dial *dial)
{
    eventfd_t count;

    if (eventfd_read(dial->ended_fd, &count) < 0)
        return NULL;
    pthread_join(dial->thread, NULL);

    PGconn *connection = dial->connection;
    dial->connection = NULL;
    let_go(dial);
    return connection;
}

/* The exit handlers of Kerberos and OpenSSL would free what such a thread is using. */
static void skip_cleanup(int status, void *unused)
{
    (void)unused;
    if (atomic_load(&threads_in_libpq) == 0)
        return;
    (void)fflush(NULL);
    _exit(status);
}

/* As late as can be, since the last handler runs first. */
static void guard_exit(void)
{
    on_exit(skip_cleanup, NULL);
}

void dial_abandon(struct dial *dial)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!dial)
        return;
    pthread_once(&once, guard_exit);
    pthread_detach(dial->thread);
    let_go(dial);
}

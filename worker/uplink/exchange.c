#include "worker/uplink/exchange.h"

#include "common/base/clock.h"
#include "common/base/log.h"

enum {
    REPEAT_FIRST_MS = 100,
    REPEAT_MS_MAX = 1000,
    CALL_FIRST_MS = 3000,
    CALL_MS_MAX = 24000
};

struct exchange_call {
    LIST(struct link *) links;
};

static void hang_up(struct exchange_call *call)
{
    EACH (link, call->links)
        link_close(*link, 0);
    free(call->links.items);
}

static bool hear(const struct exchange_call *call, struct message *answer)
{
    EACH (link, call->links) {
        struct error ignored;

        if (link_receive(*link, NULL, answer, &ignored) > 0 &&
            (answer->type == MESSAGE_ENROLLED || answer->type == MESSAGE_REJECT))
            return true;
        message_free(answer);
    }
    return false;
}

/* With sockets of its own, since one that was refused stays dead. Returns 1 with an answer, 0
 * without, and -1 when it was asked to stop. */
static int call_until(const struct exchange *exchange, int64_t until_ms, bool ipv6,
                      const struct message *request, struct message *answer, struct loop *loop)
{
    const int stop_requests = loop->stop_requests;
    AUTO(hang_up) struct exchange_call call = {0};
    int64_t repeat_ms = REPEAT_FIRST_MS;
    int64_t send_at_ms = 0;
    struct error err;

    EACH (endpoint, *exchange->endpoints) {
        struct link *link =
            link_connect(*endpoint, exchange->keys, exchange->coordinator_key, ipv6, &err);

        if (link)
            *LIST_ADD(&call.links) = link;
        else
            log_warning("%s", err.text);
    }
    while (!hear(&call, answer)) {
        if (loop->stop_requests > stop_requests)
            return -1;
        if (clock_ms() >= until_ms)
            return 0;
        if (clock_ms() >= send_at_ms) {
            EACH (link, call.links)
                link_send(*link, NULL, request);
            send_at_ms = clock_ms() + repeat_ms;
            repeat_ms = 2 * repeat_ms < REPEAT_MS_MAX ? 2 * repeat_ms : REPEAT_MS_MAX;
        }
        loop_wake_at(loop, send_at_ms);
        loop_wake_at(loop, until_ms);
        EACH (link, call.links)
            link_watch(*link, true, loop);
        loop_wait(loop);
    }
    return 1;
}

int exchange_run(const struct exchange *exchange, const struct message *request,
                 struct message *answer, struct loop *loop, struct error *err)
{
    const int64_t end_ms = clock_ms() + exchange->patience_ms;
    AUTO_FREE char *addresses = strings_join(exchange->endpoints, " or ");
    bool ipv6 = false;

    for (int64_t call_ms = CALL_FIRST_MS; clock_ms() < end_ms;
         call_ms = call_ms < CALL_MS_MAX ? 2 * call_ms : call_ms) {
        const int64_t until_ms = clock_ms() + call_ms < end_ms ? clock_ms() + call_ms : end_ms;
        const int answered = call_until(exchange, until_ms, ipv6, request, answer, loop);

        if (answered != 0)
            return answered > 0 ? 0 : FAIL(err, "stopped before %s answered", addresses);
        ipv6 = !ipv6;
        if (call_ms == CALL_FIRST_MS)
            log_warning("no answer yet from %s; trying on", addresses);
    }
    return FAIL(err,
                "no answer from %s in %s: this host cannot reach it, no coordinator leads, or that "
                "one does not know the key",
                addresses, text_span(exchange->patience_ms).text);
}

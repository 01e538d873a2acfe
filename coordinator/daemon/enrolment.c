#include "coordinator/daemon/enrolment.h"

#include <inttypes.h>

enum {
    /* Of one invitation. What is dropped beyond that comes again. */
    REQUESTS_MAX = 16,
    REQUESTS_SPAN_MS = 1000
};

static bool may_ask(struct fleet_invitation *invitation, int64_t now_ms)
{
    if (now_ms >= invitation->counted_until_ms) {
        invitation->counted_until_ms = now_ms + REQUESTS_SPAN_MS;
        invitation->requests = 0;
    }
    return invitation->requests < REQUESTS_MAX && ++invitation->requests;
}

static const struct fleet_worker *find_enrolled(const struct fleet *fleet,
                                                const struct message *enrol)
{
    const struct fleet_worker *worker = fleet_find(fleet, enrol->link_key);

    return worker && worker->admitted &&
                   text_equal(public_key_write(&worker->signing_key).text, enrol->signing_key)
               ? worker
               : NULL;
}

void enrolments_hear(struct enrolments *enrolments, struct peers *peers, const struct fleet *fleet,
                     struct fleet_invitation *invitation, struct arrival *arrival, int64_t now_ms)
{
    const struct route *route = &arrival->sender.route;

    peers_forget_route(peers, route);
    if (arrival->message.type != MESSAGE_ENROL) {
        link_cut(peers->link, &arrival->sender.key);
        return;
    }
    if (arrival->fault) {
        link_send(peers->link, route, &(struct message){MESSAGE_REJECT, .reason = arrival->fault});
        return;
    }

    /* So a host hears of its enrolment only when its own key would be admitted. */
    const struct fleet_worker *worker = find_enrolled(fleet, &arrival->message);
    if (worker) {
        link_send(peers->link, route, &(struct message){MESSAGE_ENROLLED, .name = worker->name});
    } else if (may_ask(invitation, now_ms)) {
        *LIST_ADD(&enrolments->requests) =
            (struct enrolment_request){invitation, *route, arrival->message};
        arrival->message = (struct message){.type = MESSAGE_UNKNOWN};
    }
}

void enrolments_add(struct enrolments *enrolments, struct batch *batch)
{
    EACH (request, enrolments->requests) {
        const struct message *enrol = &request->message;

        request->rows = batch_add(batch, SQL_WORKER_ENROL, P_INTEGER(request->invitation->id),
                                  P_TEXT(enrol->name), P_TEXT(enrol->link_key),
                                  P_TEXT(enrol->signing_key), P_JSON(enrol->hardware));
    }
}

void enrolments_answer(struct enrolments *enrolments, struct link *link)
{
    EACH (request, enrolments->requests) {
        const char *refusal = rows_text(request->rows, 0, "refusal");

        if (refusal)
            link_send(link, &request->route, &(struct message){MESSAGE_REJECT, .reason = refusal});
        if (!refusal)
            log_info("enrolled the host %s with invitation %" PRId64, request->message.name,
                     request->invitation->id);
        else if (throttle_allows(&enrolments->refusals, "refused enrolments"))
            log_warning("did not enrol the host %s: %s", request->message.name, refusal);
        message_free(&request->message);
    }
    enrolments->requests.count = 0;
}

void enrolments_free(struct enrolments *enrolments)
{
    EACH (request, enrolments->requests)
        message_free(&request->message);
    free(enrolments->requests.items);
    *enrolments = (struct enrolments){0};
}

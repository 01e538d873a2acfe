#include "coordinator/daemon/agenda.h"

enum scope agenda_scope(const struct turn *last)
{
    /* A turn takes only so many. */
    enum scope scope = last->inquiries.count > 0 ? SCOPE_INQUIRIES : SCOPE_LANES;

    if (last->reviews.count > 0)
        return SCOPE_ACTS;
    EACH (decision, last->decisions) {
        const enum decision_kind kind = decision->kind;

        if ((kind == DECISION_ASK_REVIEW && !decision->only_rose) || kind == DECISION_RAISE_DOUBT ||
            (kind == DECISION_SET_DEVICE && decision->device.proven_now))
            return SCOPE_ACTS;
        if (kind == DECISION_INQUIRE)
            scope = SCOPE_INQUIRIES;
    }
    return scope;
}

/* Jobs are queued by operators, who notify, and by the leader. So a busy leader goes on from where
 * it was. To look anew it must pass every job that has been leased since the oldest snapshot. */
static struct heads heads_wanted(const struct turn *turn, const struct turn *last,
                                 const struct fleet *fleet, bool anew)
{
    struct heads heads = {.newest_job = anew || last->decisions.count == 0 ? 0 : last->newest_job,
                          .anew = anew};
    int64_t floor = heads.newest_job;

    EACH (decision, last->decisions) {
        if (decision->kind != DECISION_MOVE_JOB || decision->move.to != JOB_QUEUED)
            continue;
        *LIST_ADD(&heads.requeued) = decision->move.job;
        floor = decision->move.job < floor ? decision->move.job : floor;
    }
    EACH (lane, last->lanes)
        if ((*lane)->open)
            *LIST_ADD(&heads) =
                (struct head){(*lane)->id, turn_demand(turn, fleet, *lane),
                              (*lane)->first_job < floor ? (*lane)->first_job : floor};
    return heads;
}

struct turn_rows agenda_ask(struct batch *batch, const struct turn *turn, const struct turn *last,
                            const struct fleet *fleet, enum scope scope, bool anew)
{
    const struct heads heads = heads_wanted(turn, last, fleet, anew);
    const struct turn_rows rows = turn_read_ask(batch, turn, fleet, &heads, scope);

    free(heads.items);
    free(heads.requeued.items);
    return rows;
}

void agenda_mark_new_lanes(struct turn *turn, const struct turn *last)
{
    EACH (lane, turn->lanes) {
        (*lane)->has_unread_jobs = (*lane)->open;
        EACH (old, last->lanes)
            if ((*old)->id == (*lane)->id && (*old)->open)
                (*lane)->has_unread_jobs = false;
    }
}

void agenda_add_presence(struct batch *batch, struct fleet *fleet)
{
    json_auto_t *present = json_array();
    json_auto_t *paused = json_array();

    EACH (worker, fleet->workers) {
        if ((*worker)->session)
            json_array_append_new(present, json_integer((*worker)->id));
        EACH (slot, (*worker)->slots)
            if (slot->paused)
                json_array_append_new(
                    paused, json_pack("{sI si sb ss}", "worker", (json_int_t)(*worker)->id, "slot",
                                      slot->info.index, "stopping", (*worker)->stopping, "reason",
                                      slot->reason ? slot->reason : "its worker has paused it"));
    }
    batch_add(batch, SQL_WORKERS_SEEN, P_JSON(present));
    batch_add(batch, SQL_SLOTS_PAUSED, P_JSON(paused));
    fleet->presence_changed = false;
}

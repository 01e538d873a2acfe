#include "coordinator/daemon/storing.h"

/* Longer than a turn may wait for the database. Workers repeat a result far more often. */
enum {
    QUIET_MS = 60000
};

void storing_note_failure(struct storing *storing, const struct turn *turn, const struct error *err,
                          int64_t now_ms)
{
    storing->repeated = *storing->own.text && now_ms < storing->quiet_ms;
    storing->own = *err;
    storing->quiet_ms = now_ms + QUIET_MS;
    storing->lease_will_do = turn->submissions.count == 0;
}

const char *storing_news(const struct storing *storing)
{
    return storing->repeated ? storing->own.text : NULL;
}

void storing_learn(struct storing *storing, const char *failure, int64_t now_ms)
{
    TEXT_COPY(storing->shared.text, failure ?: "");
    storing->repeated = false;
    if (failure)
        storing->quiet_ms = now_ms + QUIET_MS;
}

static bool shows_health(const struct storing *storing, const struct turn *turn)
{
    EACH (decision, turn->decisions)
        if (decision->kind == DECISION_ACCEPT_RESULT || decision->kind == DECISION_REFUSE_RESULT ||
            (decision->kind == DECISION_LEASE && storing->lease_will_do))
            return true;
    return turn->now_ms >= storing->quiet_ms;
}

bool storing_recovers(const struct storing *storing, const struct turn *turn)
{
    return *storing->shared.text && shows_health(storing, turn);
}

void storing_note_commit(struct storing *storing, const struct turn *turn)
{
    if ((*storing->shared.text || *storing->own.text) && shows_health(storing, turn))
        *storing = (struct storing){0};
}

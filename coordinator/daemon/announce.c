#include "coordinator/daemon/announce.h"

#include <inttypes.h>

#include "common/base/file.h"
#include "common/rerun/packed_envelope.h"

/* An attempt's ending names no job, but the same turn has the attempt, or moves its job next. */
static struct log_subject subject_of(const struct turn *turn, const struct decision *decision)
{
    const struct decision *next = decision + 1;
    struct log_subject subject = {decision->job ? decision->job->id : 0, decision->attempt,
                                  decision->worker ? decision->worker->name : NULL};

    if (decision->kind == DECISION_END_ATTEMPT &&
        next < turn->decisions.items + turn->decisions.count && next->kind == DECISION_MOVE_JOB)
        subject.job = next->move.job;
    if (decision->kind == DECISION_MOVE_JOB)
        subject.job = decision->move.job;
    EACH (attempt, turn->attempts)
        if (attempt->id == decision->attempt)
            subject.job = attempt->job->id;
    return subject;
}

static void announce(struct peers *peers, const struct decision *decision,
                     struct log_subject subject)
{
    const struct fleet_worker *worker = decision->worker;
    const int64_t attempt = decision->attempt;

    switch (decision->kind) {
    case DECISION_LEASE:
        log_info_on(subject, "job %" PRId64 " leased to worker %s as attempt %" PRId64,
                    decision->job->id, worker->name, attempt);
        peers_tell(peers, worker, (struct message){MESSAGE_JOB, .order = decision->lease.encoded});
        break;
    case DECISION_END_ATTEMPT:
        if (decision->ending == ENDING_RESULT)
            break;
        log_warning_on(subject, "attempt %" PRId64 " of worker %s ended as %s: %s", attempt,
                       worker->name, ending_names[decision->ending], decision->text);
        peers_tell(peers, worker,
                   (struct message){MESSAGE_CANCEL, .attempt = attempt, .reason = decision->text});
        break;
    case DECISION_MOVE_JOB:
        if (decision->move.to == JOB_ABANDONED)
            log_warning_on(subject, "job %" PRId64 " is abandoned after %d faults",
                           decision->move.job, decision->move.faults);
        break;
    case DECISION_ACCEPT_RESULT:
    case DECISION_ACCEPT_AGAIN:
        peers_tell(peers, worker, (struct message){MESSAGE_ACK, .attempt = attempt});
        break;
    case DECISION_KEEP_STRAY:
        log_warning_on(subject,
                       "the database has lost attempt %" PRId64 " of worker %s, as after a "
                       "restore; its result is kept, and counts once its records have a job",
                       attempt, worker->name);
        peers_tell(peers, worker, (struct message){MESSAGE_ACK, .attempt = attempt});
        break;
    case DECISION_REFUSE_RESULT:
        if (peers_may_log(peers, worker))
            log_warning_on(subject, "refused the result of worker %s for attempt %" PRId64 ": %s",
                           worker->name, attempt, decision->text);
        peers_tell(peers, worker,
                   (struct message){MESSAGE_REFUSE, .attempt = attempt, .reason = decision->text});
        break;
    case DECISION_STORE_RERUN:
        log_info_on(subject, "attempt %" PRId64 " says %s about record %s", attempt,
                    verdict_names[decision->rerun.judgement->verdict],
                    digest_short(decision->record->digest.text).text);
        break;
    case DECISION_SET_STANDING:
        log_info_on(subject, "record %s is now %s%s",
                    digest_short(decision->record->digest.text).text,
                    level_names[decision->standing.after.level],
                    decision->standing.after.disputed ? ", and disputed" : "");
        break;
    case DECISION_SET_DEVICE:
        if (decision->device.proven_now || decision->device.proof)
            log_info("device %.6s is proven: %s", digest_hex(&decision->device.state->hash),
                     trust_names[decision->device.state->trust]);
        break;
    case DECISION_RAISE_DOUBT:
        log_warning("a %s is in doubt: %s; see `reprise doubts`",
                    doubt_kind_names[decision->doubt.doubt.kind], decision->doubt.answer->reason);
        break;
    default:
        break;
    }
}

void announce_decisions(struct peers *peers, const struct turn *turn)
{
    EACH (decision, turn->decisions)
        announce(peers, decision, subject_of(turn, decision));
}

static bool stores_veto(const struct decision *decision)
{
    return decision->kind == DECISION_STORE_RERUN &&
           verdict_weight(decision->rerun.judgement->verdict) == WEIGHT_VETO;
}

/* A result that was kept after a restore may come to count over several turns. */
static int keep_vetoes(const char *folder, const struct turn *turn, int64_t attempt,
                       struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%" PRId64 ".jsonl", folder, attempt);
    AUTO(buffer_free) struct buffer lines = {0};

    if (file_make_folder(folder, 0700, err) < 0 ||
        (file_exists(path) && file_read(path, RESULT_BYTES_MAX, &lines, err) < 0))
        return -1;
    EACH (decision, turn->decisions) {
        if (!stores_veto(decision) || decision->attempt != attempt)
            continue;
        if (envelope_unpack(&decision->rerun.signed_rerun->packed, &lines, err) < 0)
            return -1;
        buffer_puts(&lines, "\n");
    }
    return file_replace(path, lines.data, lines.size, 0600, err);
}

void announce_vetoes(const char *folder, const struct turn *turn)
{
    int64_t kept = 0;
    struct error err;

    EACH (decision, turn->decisions) {
        if (!stores_veto(decision) || decision->attempt == kept)
            continue;
        kept = decision->attempt;
        if (keep_vetoes(folder, turn, kept, &err) < 0)
            log_warning("a restore would lack the veto of attempt %" PRId64
                        " until it is exported: %s; give another --vetoes",
                        kept, err.text);
    }
}

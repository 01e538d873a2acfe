#include "coordinator/daemon/monitoring.h"

#include <inttypes.h>

static void gauge(struct metrics *metrics, const char *name, double value, const char *help)
{
    metrics_gauge(metrics, name, help);
    metrics_sample(metrics, value, NO_LABELS);
}

static void counter(struct metrics *metrics, const char *name, int64_t value, const char *help)
{
    metrics_counter(metrics, name, help);
    metrics_sample(metrics, (double)value, NO_LABELS);
}

static void write_counts(struct metrics *metrics, const struct leader_activity *counts)
{
    counter(metrics, "reprise_coordinator_turns_total", counts->turns, "Committed turns.");
    counter(metrics, "reprise_coordinator_database_errors_total", counts->database_errors,
            "Times that it lost the database or failed to reach it.");
    counter(metrics, "reprise_coordinator_connections_refused_total", counts->connections_refused,
            "Connections with a key that is not approved.");
    counter(metrics, "reprise_attempts_leased_total", counts->leases, "Attempts that it began.");
    metrics_counter(metrics, "reprise_attempts_ended_total", "Attempts that it ended.");
    for (int ending = ENDING_RESULT; ending < ENDING_COUNT; ending++)
        metrics_sample(metrics, (double)counts->endings[ending],
                       LABELS("outcome", ending_names[ending]));
    counter(metrics, "reprise_disputes_total", counts->disputes, "Records that it found disputed.");
    metrics_counter(metrics, "reprise_results_total", "Results that it answered, repeats apart.");
    metrics_sample(metrics, (double)counts->results_accepted, LABELS("answer", "accepted"));
    metrics_sample(metrics, (double)counts->results_refused, LABELS("answer", "refused"));
}

static void write_workers(struct metrics *metrics, const struct fleet *fleet)
{
    metrics_gauge(metrics, "reprise_fleet_worker_online",
                  "1 while the leader hears from this approved or draining worker.");
    EACH (worker, fleet->workers)
        if ((*worker)->admitted)
            metrics_sample(metrics, (*worker)->session != NULL,
                           LABELS("worker", (*worker)->name, "state",
                                  (*worker)->takes_jobs ? "approved" : "draining"));
    metrics_gauge(metrics, "reprise_fleet_worker_away",
                  "1 for each that has never joined, or has left as a pilot or a rental does.");
    EACH (worker, fleet->workers)
        if ((*worker)->admitted && (*worker)->excused && !(*worker)->session)
            metrics_sample(metrics, 1, LABELS("worker", (*worker)->name));
}

enum slot_activity {
    SLOT_IDLE,
    SLOT_BUSY,
    SLOT_QUARANTINED,
    SLOT_UNAPPROVED,
    SLOT_STOPPING,
    SLOT_DOUBTED,
    SLOT_STATES
};

/* As in the view `slots`. */
static enum slot_activity state_of(const struct fleet_worker *worker, const struct slot *slot)
{
    if (fleet_slot_is_leased(worker, slot))
        return SLOT_BUSY;
    if (!fleet_slot_is_approved(worker, slot))
        return SLOT_UNAPPROVED;
    if (!slot->paused)
        return worker->doubted || slot->state->doubted ? SLOT_DOUBTED : SLOT_IDLE;
    return worker->stopping ? SLOT_STOPPING : SLOT_QUARANTINED;
}

static void write_slots(struct metrics *metrics, const struct fleet *fleet)
{
    static const char *const names[] = {"idle",       "busy",     "quarantined",
                                        "unapproved", "stopping", "doubted"};
    double counts[SLOT_STATES] = {0};

    metrics_gauge(metrics, "reprise_fleet_slot_quarantined",
                  "1 for each slot that its worker holds out of service; others are absent.");
    EACH (worker, fleet->workers) {
        EACH (slot, (*worker)->slots) {
            const enum slot_activity state = state_of(*worker, slot);

            counts[state]++;
            if (state == SLOT_QUARANTINED)
                metrics_sample(
                    metrics, 1,
                    LABELS("worker", (*worker)->name, "slot", text_count(slot->info.index).text));
        }
    }
    metrics_gauge(metrics, "reprise_fleet_slots", "The slots of the workers that are online.");
    for (int state = 0; state < SLOT_STATES; state++)
        metrics_sample(metrics, counts[state], LABELS("state", names[state]));
}

static void write_doubts(struct metrics *metrics, const struct fleet *fleet)
{
    metrics_gauge(metrics, "reprise_doubts", "The doubts that stand.");
    for (enum doubt_kind kind = 0; doubt_kind_names[kind]; kind++) {
        double count = 0;

        EACH (doubt, fleet->doubts)
            count += doubt->kind == kind && !doubt->lifted;
        metrics_sample(metrics, count, LABELS("kind", doubt_kind_names[kind]));
    }
}

void monitoring_write_metrics(void *context, struct metrics *metrics)
{
    const struct leader_status status = leader_status(context);

    gauge(metrics, "reprise_coordinator_leading", status.role == ROLE_LEADING,
          "1 while it leads, and has committed in the last 5 s.");
    gauge(metrics, "reprise_coordinator_database_up", status.role != ROLE_OFFLINE,
          "1 while the database has answered it in the last 5 s.");
    metrics_gauge(metrics, "reprise_coordinator_storing_failure",
                  "1, with the cause, while the database does not take the leader's turns.");
    metrics_sample(metrics, *status.storing_failure != '\0',
                   LABELS("cause", status.storing_failure));
    write_counts(metrics, &status.activity);
    if (!status.fleet)
        return;
    gauge(metrics, "reprise_coordinator_epoch", (double)status.epoch,
          "Grows with each change of leader.");
    gauge(metrics, "reprise_queue_stalled_seconds", (double)status.activity.stalled_ms / 1000,
          "How long jobs that a slot fits have been queued with no lease, progress or ending.");
    write_workers(metrics, status.fleet);
    write_slots(metrics, status.fleet);
    write_doubts(metrics, status.fleet);
}

bool monitoring_describe(void *context, struct buffer *words)
{
    const struct leader_status status = leader_status(context);
    int64_t workers = 0;

    if (*status.storing_failure) {
        buffer_printf(words, "results cannot be stored: %s",
                      *status.complaint ? status.complaint : status.storing_failure);
        return false;
    }
    if (status.role == ROLE_OFFLINE) {
        buffer_printf(words, "without the database: %s",
                      *status.complaint ? status.complaint : "waiting for its answer");
        return false;
    }
    if (status.role == ROLE_STANDBY) {
        buffer_puts(words, "standing by");
        return true;
    }
    EACH (worker, status.fleet->workers)
        workers += (*worker)->session != NULL;
    buffer_printf(words, "leading in epoch %" PRId64 ", with %" PRId64 " worker%s online",
                  status.epoch, workers, text_plural(workers));
    return true;
}

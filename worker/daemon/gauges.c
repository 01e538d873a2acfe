#include "worker/daemon/gauges.h"

#define PREFIX "reprise_worker_"

enum slot_status {
    SLOT_IDLE,
    SLOT_PREPARING,
    SLOT_RUNNING,
    SLOT_CALIBRATING,
    SLOT_PAUSED,
    SLOT_QUARANTINED,
    SLOT_STATUS_COUNT
};

static const char *const status_names[] = {"idle",        "preparing", "running",
                                           "calibrating", "paused",    "quarantined"};
static const char *const ending_names[] = {"result", "handed_back", "fault", "cancelled"};
static const char *const fate_names[] = {"delivered", "refused", "damaged"};

static enum slot_status status_of(const struct worker *worker, int index)
{
    const struct slot_state *slot = &worker->slots[index];

    if (slot->quarantine.reason)
        return SLOT_QUARANTINED;
    if (slot->user)
        return SLOT_RUNNING;
    if (worker_why_paused(worker, index))
        return SLOT_PAUSED;
    if (slot->quarantine.check)
        return SLOT_CALIBRATING;
    return slot->in_line > 0 ? SLOT_PREPARING : SLOT_IDLE;
}

static double is_quarantined(const struct slot_state *slot)
{
    return slot->quarantine.reason != NULL;
}

static double busy_seconds(const struct slot_state *slot)
{
    return (double)slot_state_busy_ms(slot) / 1000;
}

static double trials(const struct slot_state *slot)
{
    return (double)slot->trials;
}

static void sample_slots(const struct worker *worker, double (*read)(const struct slot_state *),
                         struct metrics *metrics)
{
    EACH (slot, worker->inventory->slots)
        metrics_sample(metrics, read(&worker->slots[slot->index]),
                       LABELS("slot", text_count(slot->index).text, "device", slot->name));
}

static void write_slots(const struct worker *worker, struct metrics *metrics)
{
    metrics_gauge(metrics, PREFIX "slot_state", "1 for the state that the slot is in.");
    EACH (slot, worker->inventory->slots)
        for (size_t i = 0; i < SLOT_STATUS_COUNT; i++)
            metrics_sample(metrics, status_of(worker, slot->index) == i,
                           LABELS("slot", text_count(slot->index).text, "device", slot->name,
                                  "state", status_names[i]));
    metrics_gauge(metrics, PREFIX "slot_quarantined", "1 while the slot is quarantined.");
    sample_slots(worker, is_quarantined, metrics);
    metrics_gauge(metrics, PREFIX "slot_jobs_ahead", "Jobs that the slot asks to hold ahead.");
    EACH (slot, worker->inventory->slots)
        metrics_sample(metrics, worker_jobs_ahead(worker, slot->index),
                       LABELS("slot", text_count(slot->index).text, "device", slot->name));
    metrics_counter(metrics, PREFIX "slot_busy_seconds_total", "Time for which a trial ran.");
    sample_slots(worker, busy_seconds, metrics);
    metrics_counter(metrics, PREFIX "slot_trials_total", "Trials started.");
    sample_slots(worker, trials, metrics);
}

static void write_gauge(struct metrics *metrics, const char *name, const char *help, double value)
{
    metrics_gauge(metrics, name, help);
    metrics_sample(metrics, value, NO_LABELS);
}

void gauges_write(const struct worker *worker, const struct result_sender *sender,
                  struct metrics *metrics)
{
    write_gauge(metrics, PREFIX "joined", "1 while a coordinator answers.",
                uplink_joined(worker->uplink) != NULL);
    write_gauge(metrics, PREFIX "stopping", "1 while the worker drains.", worker->stopping);
    write_gauge(metrics, PREFIX "spool_results", "Results that await their answer.",
                (double)spool_count(worker->spool));
    write_gauge(metrics, PREFIX "disk_free_bytes", "Room in the worker's folder.",
                (double)worker->disk.free_bytes);
    write_gauge(metrics, PREFIX "builds", "Packages that are being built.",
                (double)worker->builds.running);
    write_slots(worker, metrics);
    metrics_counter(metrics, PREFIX "attempts_total", "Attempts, by how they ended.");
    for (size_t i = 0; i < ENDING_COUNT; i++)
        metrics_sample(metrics, (double)worker->endings[i], LABELS("outcome", ending_names[i]));
    metrics_counter(metrics, PREFIX "results_total", "Results, by how they left the spool.");
    for (size_t i = 0; i < FATE_COUNT; i++)
        metrics_sample(metrics, (double)sender->fates[i], LABELS("outcome", fate_names[i]));
}

bool gauges_summarize(const struct worker *worker, struct buffer *words)
{
    const char *endpoint = uplink_joined(worker->uplink);
    const size_t waiting = spool_count(worker->spool);
    size_t counts[SLOT_STATUS_COUNT] = {0};
    const char *separator = "; slots: ";
    const char *why_paused = NULL;
    bool takes_jobs = false;

    EACH (slot, worker->inventory->slots) {
        const char *why = worker_why_paused(worker, slot->index);

        counts[status_of(worker, slot->index)]++;
        takes_jobs |= !why;
        why_paused = why_paused ? why_paused : why;
    }
    buffer_printf(words, "%s%s", endpoint ? "joined " : "no coordinator", endpoint ? endpoint : "");
    for (size_t i = 0; i < SLOT_STATUS_COUNT; i++) {
        if (counts[i] == 0)
            continue;
        buffer_printf(words, "%s%zu %s", separator, counts[i], status_names[i]);
        separator = ", ";
    }
    buffer_printf(words, "; %zu result%s in the spool", waiting, text_plural((int64_t)waiting));
    if (why_paused)
        buffer_printf(words, "; %s", why_paused);
    return endpoint && takes_jobs;
}

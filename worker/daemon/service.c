#include "worker/daemon/service.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/service/exporter.h"
#include "common/service/notifier.h"
#include "worker/daemon/attempts.h"
#include "worker/daemon/gauges.h"

enum {
    TURN_MESSAGES_MAX = 256,
    DRAIN_WAIT_MS = 5000,    /* For each answer, once nothing runs. */
    RENTAL_WAIT_MS = 120000, /* For the results that would be lost with the machine. */
    HALT_WAIT_MS = 2000      /* For killed trials to go. */
};

struct service {
    const struct service_spec *spec;
    struct worker worker;
    struct attempts attempts;
    struct result_sender sender;
    struct notifier notifier;
    json_t *wishes; /* The slots' pauses and jobs ahead, as the last turn had them. */
    struct lifetime *lifetime;
    bool halting;
    int64_t leave_at_ms;
};

static void count_reruns(struct service *service, int64_t attempt)
{
    AUTO(buffer_free) struct buffer result = {0};
    struct error ignored;

    if (lifetime_name(service->lifetime) && spool_has(service->worker.spool, attempt) &&
        spool_read(service->worker.spool, attempt, &result, &ignored) == 0)
        for (const char *line = result.data; *line; line = text_next_line(line))
            service->lifetime->reruns++;
}

static void on_message(struct service *service, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_WELCOME:
        result_sender_restart(&service->sender, message);
        attempts_on_message(&service->attempts, message);
        break;
    case MESSAGE_ALIVE:
        worker_on_resumes(&service->worker, message->resumes);
        break;
    case MESSAGE_ACK:
    case MESSAGE_REFUSE:
        if (message->type == MESSAGE_ACK)
            count_reruns(service, message->attempt);
        if (result_sender_on_answer(&service->sender, message) && !service->halting)
            service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
        break;
    default:
        attempts_on_message(&service->attempts, message);
        break;
    }
}

static void listen_to_coordinator(struct service *service)
{
    struct message message;

    for (int i = 0; i < TURN_MESSAGES_MAX && uplink_receive(service->worker.uplink, &message);
         i++) {
        on_message(service, &message);
        message_free(&message);
    }
}

static void send_heartbeat(struct service *service)
{
    struct worker *worker = &service->worker;
    json_auto_t *held = attempts_list_held(&service->attempts);
    json_t *paused = json_array();
    json_t *reasons = json_array();
    json_t *ahead = json_array();
    json_t *wishes = json_pack("[ooo]", paused, reasons, ahead);

    EACH (slot, worker->inventory->slots) {
        const char *why = worker_why_paused(worker, slot->index);

        json_array_append_new(ahead, json_integer(worker_jobs_ahead(worker, slot->index)));
        if (!why)
            continue;
        json_array_append_new(paused, json_integer(slot->index));
        json_array_append_new(reasons, json_doc_clean_text(why));
    }
    if (!json_equal(wishes, service->wishes))
        uplink_hurry(worker->uplink);
    json_decref(service->wishes);
    service->wishes = wishes;
    uplink_advance(worker->uplink,
                   &(struct message){MESSAGE_HEARTBEAT, .attempts = held, .paused = paused,
                                     .reasons = reasons, .ahead = ahead,
                                     .stopping = worker->stopping,
                                     .lifetime = lifetime_name(service->lifetime),
                                     .left_ms = lifetime_left_ms(service->lifetime)});
}

static void reload(struct service *service)
{
    struct worker *worker = &service->worker;
    struct settings *settings = service->spec->settings;
    AUTO(strings_free) struct strings taken = {0};
    AUTO(strings_free) struct strings left = {0};
    struct error err;

    if (settings_reload(service->spec->folder, settings, &taken, &left, &err) < 0 ||
        inventory_set_limits(worker->inventory, &settings->sandbox.limits, &err) < 0) {
        log_error("the settings stay as they were: %s", err.text);
        return;
    }
    if (strings_has(&taken, "coordinator"))
        uplink_readdress(worker->uplink);
    if (strings_has(&taken, "limit"))
        uplink_announce(worker->uplink);
    worker->disk.cache_bytes_max = settings_cache_bytes(settings);
    worker->disk.cache_grew |= strings_has(&taken, "cache_size");
    EACH (name, taken)
        log_info("the changed setting %s is in force", *name);
    EACH (name, left)
        log_warning("the changed setting %s needs a restart", *name);
    log_info("reloaded " SETTINGS_FILE);
}

static void drain(struct service *service)
{
    notifier_stopping();
    service->worker.stopping = true;
    service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
}

static void halt(struct service *service, const char *why)
{
    attempts_hand_back(&service->attempts, why);
    service->halting = true;
    service->leave_at_ms = clock_ms() + HALT_WAIT_MS;
}

static bool holds_veto(const struct worker *worker)
{
    for (size_t i = 0; i < spool_count(worker->spool); i++)
        if (spool_kept(worker->veto_folder, spool_attempt(worker->spool, i)))
            return true;
    return false;
}

static void follow_lifetime(struct service *service, struct loop *loop)
{
    /* A rental must not be paid for until a coordinator comes back, since its jobs cost less to run
     * again. But a racy kernel's veto may never come again. */
    const bool awaits_answers =
        !service->lifetime->is_rental || uplink_joined(service->worker.uplink);
    const bool busy =
        !attempts_all(&service->attempts,
                      awaits_answers ? attempt_is_spent : attempt_cannot_work_alone) ||
        (awaits_answers && spool_count(service->worker.spool) > 0);
    const enum lifetime_end end = lifetime_advance(
        service->lifetime, busy, !awaits_answers && holds_veto(&service->worker), loop);

    if (end == LIFETIME_IDLE && !service->worker.stopping) {
        log_info("leaving: no job has come for %s", text_span(service->lifetime->idle_ms).text);
        drain(service);
    } else if (end == LIFETIME_TIME_UP && !service->halting) {
        log_info("leaving: the time is up");
        drain(service);
        halt(service, "the worker's time is up");
        if (service->lifetime->is_rental && spool_count(service->worker.spool) > 0 &&
            loop->stop_requests == 0)
            service->leave_at_ms = clock_ms() + RENTAL_WAIT_MS;
    } else {
        return;
    }
    service->lifetime->is_over = loop->stop_requests == 0;
    loop_wake_now(loop);
}

static void follow_signals(struct service *service, struct loop *loop)
{
    if (loop->stop_requests >= 1 && !service->worker.stopping) {
        log_info("draining: finishing what runs; a second signal stops at once");
        drain(service);
    }
    if (loop->stop_requests >= 2 && !service->halting)
        halt(service, "the worker stopped");
    if (loop->stop_requests >= 1 && service->leave_at_ms > clock_ms() + DRAIN_WAIT_MS)
        service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
    if (loop->reload_requested && !service->worker.stopping) {
        notifier_reloading();
        reload(service);
        notifier_ready(&service->notifier);
    }
    loop->reload_requested = false;
}

/* The order of sending matters. A slot's pause goes before the release that would bring it the
 * next job, and a log goes before the result that ends its attempt. */
static void take_turn(struct service *service, struct loop *loop)
{
    AUTO(buffer_free) struct buffer status = {0};

    follow_signals(service, loop);
    listen_to_coordinator(service);
    attempts_advance(&service->attempts, loop);
    follow_lifetime(service, loop);
    worker_advance(&service->worker, loop);
    send_heartbeat(service);
    attempts_flush(&service->attempts);
    result_sender_advance(&service->sender);
    gauges_summarize(&service->worker, &status);
    notifier_status(&service->notifier, status.data);
    notifier_feed(&service->notifier, loop);
}

static bool may_leave(struct service *service, struct loop *loop)
{
    const struct spool *spool = service->worker.spool;
    /* A pilot's next run may be days away. */
    const bool delivers = !service->halting || service->lifetime->until_ms;

    if (!service->worker.stopping)
        return false;
    /* A result that is only in memory would be lost. */
    if (!service->halting &&
        (!attempts_all(&service->attempts, attempt_has_ended) || !spool_is_durable(spool) ||
         uplink_is_catching_up(service->worker.uplink)))
        service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
    loop_wake_at(loop, service->leave_at_ms);
    return clock_ms() >= service->leave_at_ms ||
           (attempts_all(&service->attempts, attempt_is_spent) &&
            (!delivers || spool_count(spool) == 0));
}

static void write_metrics(void *context, struct metrics *metrics)
{
    const struct service *service = context;

    gauges_write(&service->worker, &service->sender, metrics);
}

static bool is_healthy(void *context, struct buffer *words)
{
    return gauges_summarize(&((const struct service *)context)->worker, words);
}

static int serve(struct service *service, struct loop *loop, struct error *err)
{
    struct exporter *exporter =
        exporter_open(&(struct exporter_spec){service->spec->metrics, SETTINGS_METRICS, service,
                                              write_metrics, is_healthy},
                      err);
    struct spool *spool = service->worker.spool;

    if (!exporter)
        return -1;
    service->sender = (struct result_sender){spool, service->worker.uplink};
    notifier_ready(&service->notifier);
    for (take_turn(service, loop); !may_leave(service, loop); take_turn(service, loop)) {
        exporter_serve(exporter, loop);
        uplink_watch(service->worker.uplink, loop);
        loop_wait(loop);
    }
    exporter_close(exporter);
    service->lifetime->undelivered = (int64_t)spool_count(spool);
    EACH (slot, service->worker.inventory->slots)
        service->lifetime->trials_ms += slot_state_busy_ms(&service->worker.slots[slot->index]);
    if (spool_save(spool, err) < 0)
        return FAIL_WRAP(err, "a result is lost, and its job will be run again");
    log_info("stopped, with %zu result%s in the spool", spool_count(spool),
             text_plural((int64_t)spool_count(spool)));
    return 0;
}

int service_run(const struct service_spec *spec, struct loop *loop, struct error *err)
{
    AUTO_FREE struct service *service = xcalloc(1, sizeof(*service));
    int result = worker_open(&service->worker, spec->folder, spec->work_folder, spec->settings,
                             spec->keys, spec->inventory, spec->cores, err);

    service->spec = spec;
    service->lifetime = spec->lifetime;
    service->worker.is_pilot = spec->lifetime->until_ms != 0;
    service->attempts.worker = &service->worker;
    if (result == 0)
        result = serve(service, loop, err);
    result_sender_free(&service->sender);
    attempts_free(&service->attempts);
    worker_close(&service->worker);
    json_decref(service->wishes);
    return result;
}

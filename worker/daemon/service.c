#include "worker/daemon/service.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/service/exporter.h"
#include "common/service/notifier.h"
#include "worker/daemon/attempts.h"
#include "worker/daemon/gauges.h"

enum {
    TURN_MESSAGES_MAX = 256,
    DRAIN_WAIT_MS = 5000, /* For each answer, once nothing runs. */
    HALT_WAIT_MS = 2000   /* For killed trials to go. */
};

struct service {
    const struct service_spec *spec;
    struct workshop workshop;
    struct roster roster;
    struct courier courier;
    struct notifier notifier;
    json_t *pauses; /* As the last turn had them. */
    struct stay stay;
    bool halting;
    int64_t leave_at_ms;
};

static void on_message(struct service *service, const struct message *message)
{
    switch (message->type) {
    case MESSAGE_WELCOME:
        courier_restart(&service->courier);
        break;
    case MESSAGE_ALIVE:
        workshop_on_resumes(&service->workshop, message->resumes);
        break;
    case MESSAGE_ACK:
    case MESSAGE_REFUSE:
        if (courier_on_answer(&service->courier, message) && !service->halting)
            service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
        break;
    default:
        roster_on_message(&service->roster, message);
        break;
    }
}

static void listen_to_coordinator(struct service *service)
{
    struct message message;

    for (int i = 0; i < TURN_MESSAGES_MAX && uplink_receive(service->workshop.uplink, &message);
         i++) {
        on_message(service, &message);
        message_free(&message);
    }
}

static void send_heartbeat(struct service *service, struct loop *loop)
{
    struct workshop *workshop = &service->workshop;
    json_auto_t *held = roster_list_held(&service->roster);
    json_t *paused = json_array();
    json_t *reasons = json_array();
    json_t *pauses = json_pack("[oo]", paused, reasons);

    EACH (slot, workshop->inventory->slots) {
        const char *why = workshop_why_paused(workshop, slot->index);

        if (!why)
            continue;
        json_array_append_new(paused, json_integer(slot->index));
        json_array_append_new(reasons, doc_clean_text(why));
    }
    if (!json_equal(pauses, service->pauses))
        uplink_hurry(workshop->uplink);
    json_decref(service->pauses);
    service->pauses = pauses;
    uplink_advance(workshop->uplink,
                   &(struct message){MESSAGE_HEARTBEAT, .attempts = held, .paused = paused,
                                     .reasons = reasons, .stopping = workshop->stopping,
                                     .left_ms = stay_left_ms(&service->stay)},
                   loop);
}

static void reload(struct service *service)
{
    struct workshop *workshop = &service->workshop;
    struct settings *settings = service->spec->settings;
    AUTO(strings_free) struct strings taken = {0};
    AUTO(strings_free) struct strings left = {0};
    struct error err;

    if (settings_reload(service->spec->folder, settings, &taken, &left, &err) < 0 ||
        inventory_set_limits(workshop->inventory, &settings->sandbox.limits, &err) < 0) {
        log_error("the settings stay as they were: %s", err.text);
        return;
    }
    if (strings_has(&taken, "coordinator"))
        uplink_readdress(workshop->uplink);
    if (strings_has(&taken, "limit"))
        uplink_announce(workshop->uplink);
    workshop->disk.cache_bytes_max = settings_cache_bytes(settings);
    workshop->disk.cache_grew |= strings_has(&taken, "cache_size");
    EACH (name, taken)
        log_info("the changed setting %s is in force", *name);
    EACH (name, left)
        log_warning("the changed setting %s needs a restart", *name);
    log_info("reloaded " SETTINGS_FILE);
}

static void drain(struct service *service)
{
    notifier_stopping();
    service->workshop.stopping = true;
    service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
}

static void halt(struct service *service, const char *why)
{
    roster_hand_back(&service->roster, why);
    service->halting = true;
    service->leave_at_ms = clock_ms() + HALT_WAIT_MS;
}

static void follow_stay(struct service *service, struct loop *loop)
{
    const bool busy =
        !roster_all(&service->roster, attempt_is_spent) || spool_count(service->workshop.spool) > 0;
    const enum stay_end end = stay_advance(&service->stay, busy, loop);

    if (end == STAY_IDLE && !service->workshop.stopping) {
        log_info("leaving: no job has come for %s", text_span(service->stay.idle_ms).text);
        drain(service);
    } else if (end == STAY_TIME_UP && !service->halting) {
        log_info("leaving: the time is up");
        drain(service);
        halt(service, "the worker's time is up");
    } else {
        return;
    }
    loop_wake_now(loop);
}

static void follow_signals(struct service *service, struct loop *loop)
{
    if (loop->stop_requests >= 1 && !service->workshop.stopping) {
        log_info("draining: finishing what runs; a second signal stops at once");
        drain(service);
    }
    if (loop->stop_requests >= 2 && !service->halting)
        halt(service, "the worker stopped");
    if (loop->reload_requested && !service->workshop.stopping) {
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
    roster_advance(&service->roster, loop);
    follow_stay(service, loop);
    workshop_advance(&service->workshop, loop);
    send_heartbeat(service, loop);
    roster_flush(&service->roster);
    courier_advance(&service->courier, loop);
    gauges_summarize(&service->workshop, &status);
    notifier_status(&service->notifier, status.data);
    notifier_feed(&service->notifier, loop);
}

static bool may_leave(struct service *service, struct loop *loop)
{
    const struct spool *spool = service->workshop.spool;
    /* A pilot's next run may be days away. */
    const bool delivers = !service->halting || service->stay.until_ms;

    if (!service->workshop.stopping)
        return false;
    /* A result that is only in memory would be lost. */
    if (!service->halting &&
        (!roster_all(&service->roster, attempt_has_ended) || !spool_is_durable(spool)))
        service->leave_at_ms = clock_ms() + DRAIN_WAIT_MS;
    loop_wake_at(loop, service->leave_at_ms);
    return clock_ms() >= service->leave_at_ms || (roster_all(&service->roster, attempt_is_spent) &&
                                                  (!delivers || spool_count(spool) == 0));
}

static void write_metrics(void *context, struct metrics *metrics)
{
    const struct service *service = context;

    gauges_write(&service->workshop, &service->courier, metrics);
}

static bool is_healthy(void *context, struct buffer *words)
{
    return gauges_summarize(&((const struct service *)context)->workshop, words);
}

static int serve(struct service *service, struct loop *loop, struct error *err)
{
    struct exporter *exporter =
        exporter_open(&(struct exporter_spec){service->spec->metrics, SETTINGS_METRICS, service,
                                              write_metrics, is_healthy},
                      err);
    struct spool *spool = service->workshop.spool;

    if (!exporter)
        return -1;
    service->courier = (struct courier){spool, service->workshop.uplink};
    notifier_ready(&service->notifier);
    for (take_turn(service, loop); !may_leave(service, loop); take_turn(service, loop)) {
        exporter_serve(exporter, loop);
        uplink_watch(service->workshop.uplink, loop);
        loop_wait(loop);
    }
    exporter_close(exporter);
    if (spool_save(spool, err) < 0)
        return FAIL_WRAP(err, "a result is lost, and its job will be run again");
    log_info("stopped, with %zu result%s in the spool", spool_count(spool),
             text_plural((int64_t)spool_count(spool)));
    return 0;
}

int service_run(const struct service_spec *spec, struct loop *loop, struct error *err)
{
    AUTO_FREE struct service *service = xcalloc(1, sizeof(*service));
    int result = workshop_open(&service->workshop, spec->folder, spec->work_folder, spec->settings,
                               spec->keys, spec->inventory, spec->cores, err);

    service->spec = spec;
    service->stay = spec->stay;
    service->workshop.allotted = spec->stay.until_ms != 0;
    service->roster.workshop = &service->workshop;
    if (result == 0)
        result = serve(service, loop, err);
    roster_free(&service->roster);
    workshop_close(&service->workshop);
    json_decref(service->pauses);
    return result;
}

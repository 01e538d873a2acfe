#include "worker/health/probe_process.h"

#include <signal.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/process.h"
#include "common/rerun/health.h"

enum {
    KILL_WAIT_MS = 5000,
    REPORT_BYTES_MAX = 64 << 10,
    REPORTS_MAX = 8,
    OUTPUT_TAIL_BYTES = 300
};

/* clang-format off */
static const struct json_schema report_schema = {FIELDS(
    MUST("health", &health_schema),
    MAY("failure", &schema_text),
    MAY("version", &schema_natural),
    MAY("sentinel_ns", &sentinels_schema),
    MAY("device", OPEN_OBJECT(
        MUST("kind", NAME_FROM(device_kind_names)),
        MUST("id", &schema_line),
        MAY("clocks", &clocks_schema),
        MUST("environment", &schema_any)))),
    .open = true};
/* clang-format on */

struct probe_process {
    struct child *child;
    struct transcript log;
    json_t *reports;
    int64_t timeout_ms;
    int64_t deadline_ms;
    bool killed;
    bool timed_out;
    char *failure;
};

struct probe_process *probe_process_start(const char *const *argv, const struct slot_info *device,
                                          const cpu_set_t *cores, int64_t timeout_ms,
                                          struct error *err)
{
    struct probe_process *probe = xcalloc(1, sizeof(*probe));

    *probe = (struct probe_process){
        .reports = json_array(), .timeout_ms = timeout_ms, .deadline_ms = clock_ms() + timeout_ms};

    /* It writes no file. */
    const struct child_spec spec = {.argv = argv,
                                    .folder = "/",
                                    .device = device,
                                    .has_events = true,
                                    .log = &probe->log,
                                    .cores = cores};
    probe->child = child_start(&spec, err);
    if (probe->child)
        return probe;
    probe_process_destroy(probe);
    return NULL;
}

void probe_process_destroy(struct probe_process *probe)
{
    if (!probe)
        return;
    child_destroy(probe->child);
    transcript_free(&probe->log);
    json_decref(probe->reports);
    free(probe->failure);
    free(probe);
}

void probe_process_kill(struct probe_process *probe)
{
    if (probe->killed)
        return;
    probe->killed = true;
    probe->deadline_ms = clock_ms() + KILL_WAIT_MS;
    child_kill(probe->child);
}

static void fail_take(struct probe_process *probe, char *why)
{
    if (probe->failure)
        free(why);
    else
        probe->failure = why;
    probe_process_kill(probe);
}

static int read_reports(struct probe_process *probe, struct error *err)
{
    struct buffer *events = &probe->child->events;
    const char *newline;

    if (events->size > REPORT_BYTES_MAX)
        return FAIL(err, "it is longer than the limit of 64 KiB");
    while (events->size > 0 && (newline = memchr(events->data, '\n', events->size))) {
        const size_t size = (size_t)(newline - events->data);
        json_auto_t *report = json_doc_parse(events->data, size, 1, err);

        if (!report || json_schema_check(report, &report_schema, "", err) < 0)
            return -1;
        if (json_array_size(probe->reports) == REPORTS_MAX)
            return FAIL(err, "it is one more than the limit of %d", REPORTS_MAX);
        json_array_append(probe->reports, report);
        buffer_drop_front(events, size + 1);
    }
    return 0;
}

bool probe_process_advance(struct probe_process *probe, struct loop *loop)
{
    const bool ended = child_advance(probe->child, loop);
    struct error err;

    if (read_reports(probe, &err) < 0) {
        fail_take(probe, xasprintf("sent a malformed report: %s", err.text));
        buffer_free(&probe->child->events);
    }
    if (ended && (probe->child->wait_status != 0 || json_array_size(probe->reports) == 0)) {
        AUTO_FREE char *tail = transcript_last(&probe->log, OUTPUT_TAIL_BYTES);

        fail_take(probe, xasprintf("%s%s%s", process_describe(probe->child->wait_status).text,
                                   *tail ? ": " : "", tail));
    }
    if (ended || (probe->killed && clock_ms() >= probe->deadline_ms))
        return true;
    if (!probe->killed && clock_ms() >= probe->deadline_ms) {
        probe->timed_out = true;
        fail_take(probe, xasprintf("did not end within %s", text_span(probe->timeout_ms).text));
    }
    if (probe->deadline_ms < INT64_MAX)
        loop_wake_at(loop, probe->deadline_ms);
    return false;
}

const json_t *probe_process_reports(const struct probe_process *probe)
{
    return probe->reports;
}

void probe_process_let_run(struct probe_process *probe)
{
    if (!probe->killed)
        probe->deadline_ms = INT64_MAX;
}

void probe_process_ask_to_end(struct probe_process *probe)
{
    if (probe->killed || probe->child->pid == 0)
        return;
    probe->deadline_ms = clock_ms() + probe->timeout_ms;
    kill(probe->child->pid, SIGTERM);
}

const char *probe_process_failure(const struct probe_process *probe)
{
    return probe->failure;
}

bool probe_process_timed_out(const struct probe_process *probe)
{
    return probe->timed_out;
}

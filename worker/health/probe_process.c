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
static const struct shape report_shape = {FIELDS(
    MUST("health", &health_shape),
    MAY("failure", &shape_text),
    MAY("version", &shape_natural),
    MAY("sentinel_ns", &sentinels_shape),
    MAY("device", OPEN_OBJECT(
        MUST("kind", NAME_FROM(device_kind_names)),
        MUST("id", &shape_line),
        MAY("clocks", &clocks_shape),
        MUST("environment", &shape_any)))),
    .open = true};
/* clang-format on */

struct inquiry {
    struct child *child;
    struct transcript log;
    json_t *reports;
    int64_t timeout_ms;
    int64_t deadline_ms;
    bool killed;
    bool timed_out;
    char *failure;
};

struct inquiry *inquiry_start(const char *const *argv, const char *device_id,
                              const cpu_set_t *cores, int64_t timeout_ms, struct error *err)
{
    struct inquiry *inquiry = xcalloc(1, sizeof(*inquiry));

    *inquiry = (struct inquiry){
        .reports = json_array(), .timeout_ms = timeout_ms, .deadline_ms = clock_ms() + timeout_ms};

    /* It writes no file. */
    const struct child_spec spec = {.argv = argv,
                                    .folder = "/",
                                    .visible_device = device_id,
                                    .has_events = true,
                                    .log = &inquiry->log,
                                    .cores = cores};
    inquiry->child = child_start(&spec, err);
    if (inquiry->child)
        return inquiry;
    inquiry_destroy(inquiry);
    return NULL;
}

void inquiry_destroy(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    child_destroy(inquiry->child);
    transcript_free(&inquiry->log);
    json_decref(inquiry->reports);
    free(inquiry->failure);
    free(inquiry);
}

void inquiry_kill(struct inquiry *inquiry)
{
    if (inquiry->killed)
        return;
    inquiry->killed = true;
    inquiry->deadline_ms = clock_ms() + KILL_WAIT_MS;
    child_kill(inquiry->child);
}

static void fail_take(struct inquiry *inquiry, char *why)
{
    if (inquiry->failure)
        free(why);
    else
        inquiry->failure = why;
    inquiry_kill(inquiry);
}

static int read_reports(struct inquiry *inquiry, struct error *err)
{
    struct buffer *events = &inquiry->child->events;
    const char *newline;

    if (events->size > REPORT_BYTES_MAX)
        return FAIL(err, "it is longer than the limit of 64 KiB");
    while (events->size > 0 && (newline = memchr(events->data, '\n', events->size))) {
        const size_t size = (size_t)(newline - events->data);
        json_auto_t *report = doc_parse(events->data, size, 1, err);

        if (!report || shape_check(report, &report_shape, "", err) < 0)
            return -1;
        if (json_array_size(inquiry->reports) == REPORTS_MAX)
            return FAIL(err, "it is one more than the limit of %d", REPORTS_MAX);
        json_array_append(inquiry->reports, report);
        buffer_drop_front(events, size + 1);
    }
    return 0;
}

bool inquiry_advance(struct inquiry *inquiry, struct loop *loop)
{
    const bool ended = child_advance(inquiry->child, loop);
    struct error err;

    if (read_reports(inquiry, &err) < 0) {
        fail_take(inquiry, xasprintf("sent a malformed report: %s", err.text));
        buffer_free(&inquiry->child->events);
    }
    if (ended && (inquiry->child->wait_status != 0 || json_array_size(inquiry->reports) == 0)) {
        AUTO_FREE char *tail = transcript_last(&inquiry->log, OUTPUT_TAIL_BYTES);

        fail_take(inquiry, xasprintf("%s%s%s", process_describe(inquiry->child->wait_status).text,
                                     *tail ? ": " : "", tail));
    }
    if (ended || (inquiry->killed && clock_ms() >= inquiry->deadline_ms))
        return true;
    if (!inquiry->killed && clock_ms() >= inquiry->deadline_ms) {
        inquiry->timed_out = true;
        fail_take(inquiry, xasprintf("did not end within %s", text_span(inquiry->timeout_ms).text));
    }
    if (inquiry->deadline_ms < INT64_MAX)
        loop_wake_at(loop, inquiry->deadline_ms);
    return false;
}

const json_t *inquiry_reports(const struct inquiry *inquiry)
{
    return inquiry->reports;
}

void inquiry_let_run(struct inquiry *inquiry)
{
    if (!inquiry->killed)
        inquiry->deadline_ms = INT64_MAX;
}

void inquiry_ask_to_end(struct inquiry *inquiry)
{
    if (inquiry->killed || inquiry->child->pid == 0)
        return;
    inquiry->deadline_ms = clock_ms() + inquiry->timeout_ms;
    kill(inquiry->child->pid, SIGTERM);
}

const char *inquiry_failure(const struct inquiry *inquiry)
{
    return inquiry->failure;
}

bool inquiry_timed_out(const struct inquiry *inquiry)
{
    return inquiry->timed_out;
}

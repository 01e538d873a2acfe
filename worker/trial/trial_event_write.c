#include "worker/trial/trial_event.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"

#define EVENT(type) "event", trial_event_type_names[type]

const char *const code_names[] = {"solution", "reference", NULL};

int trial_event_open(struct event_writer *events, int fd, struct error *err)
{
    *events = (struct event_writer){.fd = fd, .running = CODE_COUNT};
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot report on descriptor %d", fd);
    return 0;
}

void trial_event_send_take(struct event_writer *events, json_t *message)
{
    AUTO(buffer_free) struct buffer line = {0};

    if (*events->token.text)
        json_object_set_new(message, "token", json_string(events->token.text));
    json_doc_canonical(message, &line);
    json_decref(message);
    buffer_puts(&line, "\n");
    if (file_write_all(events->fd, line.data, line.size) < 0) {
        perror("reprise-trial: cannot report to the worker");
        _exit(EXIT_FAILURE);
    }
}

void trial_event_ready(struct event_writer *events)
{
    events->token = nonce_make();
    trial_event_send_take(events, json_pack("{ss}", EVENT(TRIAL_EVENT_READY)));
}

void trial_event_fault(struct event_writer *events, const char *detail)
{
    trial_event_send_take(events, json_pack("{ss so}", EVENT(TRIAL_EVENT_FAULT), "detail",
                                            json_doc_clean_text(detail)));
}

void trial_event_load_failed(struct event_writer *events, enum run_status status,
                             const char *detail)
{
    trial_event_send_take(events, json_pack("{ss ss so}", EVENT(TRIAL_EVENT_LOAD_FAILED), "status",
                                            run_status_names[status], "detail",
                                            json_doc_clean_text(detail)));
}

void trial_event_running(struct event_writer *events, enum code code)
{
    if (code == events->running)
        return;
    events->running = code;
    trial_event_send_take(
        events, json_pack("{ss ss}", EVENT(TRIAL_EVENT_RUNNING), "code", code_names[code]));
}

void trial_event_case_start(struct event_writer *events, size_t index)
{
    trial_event_send_take(
        events, json_pack("{ss sI}", EVENT(TRIAL_EVENT_CASE_START), "case", (json_int_t)index));
}

static json_t *samples_encode(const struct samples *samples)
{
    json_t *list = json_array();

    EACH (sample_ns, *samples)
        json_array_append_new(list, json_integer((json_int_t)*sample_ns));
    return list;
}

void trial_event_case_end(struct event_writer *events, size_t index,
                          const struct case_result *result)
{
    const bool passed = result->status == RUN_PASSED;

    /* clang-format off */
    trial_event_send_take(events, json_pack("{ss sI ss so* so* ss* so* so* so}",
        EVENT(TRIAL_EVENT_CASE_END),
        "case", (json_int_t)index,
        "status", run_status_names[result->status],
        "detail", passed ? NULL : json_doc_clean_text(result->why.text),
        "samples", passed ? samples_encode(&result->samples) : NULL,
        "exhibit", *result->exhibit.text ? result->exhibit.text : NULL,
        "error_max", result->error_max > 0 && isfinite(result->error_max) ? json_real(result->error_max) : NULL,
        "seconds", phases_encode(&result->phases),
        "health", health_encode(&result->health)));
    /* clang-format on */
}

void trial_event_done(struct event_writer *events)
{
    trial_event_send_take(events, json_pack("{ss}", EVENT(TRIAL_EVENT_DONE)));
}

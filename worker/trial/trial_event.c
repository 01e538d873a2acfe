#include "worker/trial/trial_event.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"

const char *const code_names[] = {"solution", "reference", NULL};

int channel_open(struct channel *channel, int fd, struct error *err)
{
    *channel = (struct channel){.fd = fd, .running = CODE_COUNT};
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot report on descriptor %d", fd);
    return 0;
}

void channel_send_take(struct channel *channel, json_t *message)
{
    AUTO(buffer_free) struct buffer line = {0};

    if (*channel->token.text)
        json_object_set_new(message, "token", json_string(channel->token.text));
    doc_canonical(message, &line);
    json_decref(message);
    buffer_puts(&line, "\n");
    if (file_write_all(channel->fd, line.data, line.size) < 0) {
        perror("reprise-trial: cannot report to the worker");
        _exit(EXIT_FAILURE);
    }
}

void channel_ready(struct channel *channel)
{
    channel->token = nonce_make();
    channel_send_take(channel, json_pack("{ss}", "event", "ready"));
}

void channel_fault(struct channel *channel, const char *detail)
{
    channel_send_take(channel,
                      json_pack("{ss so}", "event", "fault", "detail", doc_clean_text(detail)));
}

void channel_load_failed(struct channel *channel, enum run_status status, const char *detail)
{
    channel_send_take(channel,
                      json_pack("{ss ss so}", "event", "load_failed", "status",
                                run_status_names[status], "detail", doc_clean_text(detail)));
}

void channel_running(struct channel *channel, enum code code)
{
    if (code == channel->running)
        return;
    channel->running = code;
    channel_send_take(channel, json_pack("{ss ss}", "event", "running", "code", code_names[code]));
}

void channel_case_start(struct channel *channel, size_t index)
{
    channel_send_take(channel,
                      json_pack("{ss sI}", "event", "case_start", "case", (json_int_t)index));
}

static json_t *samples_encode(const struct samples *samples)
{
    json_t *list = json_array();

    EACH (sample_ns, *samples)
        json_array_append_new(list, json_integer((json_int_t)*sample_ns));
    return list;
}

void channel_case_end(struct channel *channel, size_t index, const struct case_result *result)
{
    const bool passed = result->status == RUN_PASSED;

    /* clang-format off */
    channel_send_take(channel, json_pack("{ss sI ss so* so* so}",
        "event", "case_end",
        "case", (json_int_t)index,
        "status", run_status_names[result->status],
        "detail", passed ? NULL : doc_clean_text(result->why.text),
        "samples", passed ? samples_encode(&result->samples) : NULL,
        "health", health_encode(&result->health)));
    /* clang-format on */
}

void channel_done(struct channel *channel)
{
    channel_send_take(channel, json_pack("{ss}", "event", "done"));
}

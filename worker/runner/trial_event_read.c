#include "worker/runner/trial_event_read.h"

const char *const notice_type_names[] = {"ready",   "fault",    "load_failed", "case_start",
                                         "running", "case_end", "done",        NULL};

#define EVENT MUST("event", NAME_FROM(notice_type_names))

static bool is_case_status(const char *text)
{
    const int status = text_index(run_status_names, text);

    return status >= 0 && status != RUN_INCOMPLETE_EVIDENCE && status != RUN_REVOKED;
}

/* clang-format off */
static const struct shape bare = {FIELDS(EVENT), .open = true};

static const struct shape *const shapes[] = {
    [NOTICE_READY] = &bare,
    [NOTICE_FAULT] = OPEN_OBJECT(MUST("detail", &shape_text)),
    [NOTICE_LOAD_FAILED] = OPEN_OBJECT(
        MUST("status", ONE_OF("compile_error", "invalid_reference", "resource_exceeded")),
        MUST("detail", &shape_text)),
    [NOTICE_CASE_START] = OPEN_OBJECT(MUST("case", &shape_natural)),
    [NOTICE_RUNNING] = OPEN_OBJECT(MUST("code", ONE_OF("solution", "reference"))),
    [NOTICE_CASE_END] = OPEN_OBJECT(
        MUST("case", &shape_natural),
        MUST("status", SHAPE(SHAPE_TEXT, .accepts = is_case_status, .expected = "a case's status")),
        MAY("detail", &shape_text),
        MAY("samples", LIST_OF(NUMBER_IN(0.001, 1e15), 0, 0)),
        MAY("health", &health_shape)),
    [NOTICE_DONE] = &bare,
};
/* clang-format on */

int notice_decode(const char *line, size_t size, struct notice *notice, struct error *err)
{
    *notice = (struct notice){0};
    if (size > NOTICE_BYTES_MAX)
        return FAIL(err, "it is longer than the limit of 256 KiB");

    json_auto_t *document = doc_parse(line, size, 1, err);
    if (!document || shape_check(document, &bare, "", err) < 0)
        return -1;
    notice->type = (enum notice_type)text_index(notice_type_names, doc_text(document, "event"));
    if (shape_check(document, shapes[notice->type], "", err) < 0)
        return -1;
    TEXT_COPY(notice->token.text, doc_text_or(document, "token", ""));
    TEXT_COPY(notice->detail, doc_text_or(document, "detail", ""));
    notice->reference = text_equal(doc_text(document, "code"), "reference");
    if (notice->type == NOTICE_CASE_START || notice->type == NOTICE_CASE_END)
        notice->case_index = (size_t)doc_integer(document, "case", 0);
    if (notice->type == NOTICE_LOAD_FAILED || notice->type == NOTICE_CASE_END)
        notice->status =
            (enum run_status)text_index(run_status_names, doc_text(document, "status"));
    if (notice->type != NOTICE_CASE_END)
        return 0;

    const json_t *samples = doc_at(document, "samples");
    for (size_t i = 0; i < json_array_size(samples); i++)
        *LIST_ADD(&notice->samples) = json_number_value(json_array_get(samples, i));
    notice->health = health_decode(doc_at(document, "health"));
    return 0;
}

void notice_free(struct notice *notice)
{
    free(notice->samples.items);
    notice->samples = (struct samples){0};
}

#include "worker/trial/trial_event.h"

const char *const trial_event_type_names[] = {"ready",   "fault",    "load_failed", "case_start",
                                              "running", "case_end", "done",        NULL};

#define EVENT MUST("event", NAME_FROM(trial_event_type_names))

static bool is_case_status(const char *text)
{
    const int status = text_index(run_status_names, text);

    return status >= 0 && status != RUN_INCOMPLETE_EVIDENCE && status != RUN_REVOKED;
}

/* clang-format off */
static const struct json_schema bare = {FIELDS(EVENT), .open = true};

static const struct json_schema *const schemas[] = {
    [TRIAL_EVENT_READY] = &bare,
    [TRIAL_EVENT_FAULT] = OPEN_OBJECT(MUST("detail", &schema_text)),
    [TRIAL_EVENT_LOAD_FAILED] = OPEN_OBJECT(
        MUST("status", ONE_OF("compile_error", "invalid_reference", "resource_exceeded")),
        MUST("detail", &schema_text)),
    [TRIAL_EVENT_CASE_START] = OPEN_OBJECT(MUST("case", &schema_natural)),
    [TRIAL_EVENT_RUNNING] = OPEN_OBJECT(MUST("code", ONE_OF("solution", "reference"))),
    [TRIAL_EVENT_CASE_END] = OPEN_OBJECT(
        MUST("case", &schema_natural),
        MUST("status", SCHEMA(SCHEMA_TEXT, .accepts = is_case_status,
                              .expected = "a case's status")),
        MAY("detail", &schema_text),
        MAY("samples", LIST_OF(NUMBER_IN(0.001, 1e15), 0, 0)),
        MAY("exhibit", &schema_digest),
        MAY("error_max", &schema_not_negative),
        MAY("seconds", &phases_schema),
        MAY("health", &health_schema)),
    [TRIAL_EVENT_DONE] = &bare,
};
/* clang-format on */

int trial_event_decode(const char *line, size_t size, struct trial_event *event, struct error *err)
{
    *event = (struct trial_event){0};
    if (size > TRIAL_EVENT_BYTES_MAX)
        return FAIL(err, "it is longer than the limit of 256 KiB");

    json_auto_t *document = json_doc_parse(line, size, 1, err);
    if (!document || json_schema_check(document, &bare, "", err) < 0)
        return -1;
    event->type =
        (enum trial_event_type)text_index(trial_event_type_names, json_doc_text(document, "event"));
    if (json_schema_check(document, schemas[event->type], "", err) < 0)
        return -1;
    TEXT_COPY(event->token.text, json_doc_text_or(document, "token", ""));
    TEXT_COPY(event->detail, json_doc_text_or(document, "detail", ""));
    event->reference = text_equal(json_doc_text(document, "code"), "reference");
    if (event->type == TRIAL_EVENT_CASE_START || event->type == TRIAL_EVENT_CASE_END)
        event->case_index = (size_t)json_doc_integer(document, "case", 0);
    if (event->type == TRIAL_EVENT_LOAD_FAILED || event->type == TRIAL_EVENT_CASE_END)
        event->status =
            (enum run_status)text_index(run_status_names, json_doc_text(document, "status"));
    if (event->type != TRIAL_EVENT_CASE_END)
        return 0;

    const json_t *samples = json_doc_at(document, "samples");
    for (size_t i = 0; i < json_array_size(samples); i++)
        *LIST_ADD(&event->samples) = json_number_value(json_array_get(samples, i));
    event->exhibit = digest_from_text(json_doc_text(document, "exhibit"));
    event->error_max = json_number_value(json_doc_at(document, "error_max"));
    event->phases = phases_decode(json_doc_at(document, "seconds"));
    event->health = health_decode(json_doc_at(document, "health"));
    return 0;
}

void trial_event_free(struct trial_event *event)
{
    free(event->samples.items);
    event->samples = (struct samples){0};
}

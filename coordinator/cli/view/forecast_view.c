/* A forecast in words. */
#include <math.h>

#include "common/cli/command.h"
#include "common/terminal/meter.h"
#include "coordinator/campaign/forecast.h"

static int64_t ms_at(const json_t *forecast, const char *path)
{
    return llround(json_doc_number(forecast, path, 0) * 1000);
}

static void describe_device_time(const json_t *forecast, struct buffer *text)
{
    const int64_t own = json_doc_integer(forecast, "jobs_by_basis.package", 0);
    const int64_t like = json_doc_integer(forecast, "jobs_by_basis.like", 0);
    const int64_t none = json_doc_integer(forecast, "jobs_by_basis.none", 0);

    buffer_printf(text, "%s of device time for %s job%s and %s follow-ups, by past reruns of %s.",
                  text_span(ms_at(forecast, "device_seconds")).text, text_count(own + like).text,
                  text_plural(own + like), own + like == 1 ? "its" : "their",
                  !like ? "the same packages"
                  : own ? "the same and like packages"
                        : "like packages");
    if (none > 0)
        buffer_printf(text, " That leaves out %s job%s, as nothing like %s has run yet.",
                      text_count(none).text, text_plural(none), none == 1 ? "it" : "them");
}

void forecast_describe(const json_t *forecast, struct buffer *text)
{
    const int64_t slots = json_doc_integer(forecast, "slots", 0);
    const int64_t unplaced = json_doc_integer(forecast, "jobs_without_slot", 0);

    if (json_doc_integer(forecast, "jobs", 0) == 0)
        return;
    if (!json_doc_at(forecast, "device_seconds")) {
        buffer_puts(text, "No estimate yet: nothing has been rerun on this hardware.");
        return;
    }
    buffer_puts(text, "Estimate: ");
    describe_device_time(forecast, text);
    if (json_doc_flag(forecast, "over_budget"))
        buffer_puts(text, " That is more than the budget leaves; see `reprise adjust --help`.");
    if (unplaced > 0)
        buffer_printf(text, " No finish time, as the slots online cannot finish %s job%s.",
                      text_count(unplaced).text, text_plural(unplaced));
    if (json_doc_at(forecast, "finish_seconds")) {
        buffer_printf(text, " On %s slot%s: ", text_count(slots).text, text_plural(slots));
        meter_describe_finish(ms_at(forecast, "finish_seconds"), time(NULL), text);
        buffer_puts(text, ".");
    }
}

void forecast_describe_briefly(const json_t *forecast, struct buffer *text)
{
    if (json_doc_integer(forecast, "jobs", 0) > 0 && json_doc_at(forecast, "finish_seconds"))
        meter_describe_finish(ms_at(forecast, "finish_seconds"), time(NULL), text);
}

void forecast_print(const json_t *forecast)
{
    AUTO(buffer_free) struct buffer text = {0};

    forecast_describe(forecast, &text);
    if (text.size > 0)
        command_say("", "%s", text.data);
}

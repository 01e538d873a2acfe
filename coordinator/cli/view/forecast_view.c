#include "coordinator/cli/view/forecast_view.h"

#include <math.h>

#include "common/cli/command.h"
#include "common/terminal/meter.h"

static void describe_device_time(const struct forecast *forecast, struct buffer *text)
{
    const int64_t own = forecast->jobs_by_basis[BASIS_PACKAGE];
    const int64_t like = forecast->jobs_by_basis[BASIS_LIKE];
    const int64_t none = forecast->jobs_by_basis[BASIS_NONE];

    buffer_printf(text, "%s of device time for %s job%s and %s follow-ups, by past reruns of %s.",
                  text_span(llround(forecast->device_seconds * 1000)).text,
                  text_count(own + like).text, text_plural(own + like),
                  own + like == 1 ? "its" : "their",
                  !like ? "the same packages"
                  : own ? "the same and like packages"
                        : "like packages");
    if (none > 0)
        buffer_printf(text, " That leaves out %s job%s, as nothing like %s has run yet.",
                      text_count(none).text, text_plural(none), none == 1 ? "it" : "them");
}

void forecast_describe(const struct forecast *forecast, struct buffer *text)
{
    const int64_t slots = forecast->slots;
    const int64_t unplaced = forecast->jobs_without_slot;

    if (forecast->jobs == 0)
        return;
    if (isnan(forecast->device_seconds)) {
        buffer_puts(text, "No estimate yet: nothing has been rerun on this hardware.");
        return;
    }
    buffer_puts(text, "Estimate: ");
    describe_device_time(forecast, text);
    if (forecast->over_budget)
        buffer_puts(text, " That is more than the budget leaves; see `reprise adjust --help`.");
    if (unplaced > 0)
        buffer_printf(text, " No finish time, as the slots online cannot finish %s job%s.",
                      text_count(unplaced).text, text_plural(unplaced));
    if (!isnan(forecast->finish_seconds)) {
        buffer_printf(text, " On %s slot%s: ", text_count(slots).text, text_plural(slots));
        meter_describe_finish(llround(forecast->finish_seconds * 1000), time(NULL), text);
        buffer_puts(text, ".");
    }
}

void forecast_describe_briefly(const struct forecast *forecast, struct buffer *text)
{
    if (forecast->jobs > 0 && !isnan(forecast->finish_seconds))
        meter_describe_finish(llround(forecast->finish_seconds * 1000), time(NULL), text);
}

void forecast_print(const struct forecast *forecast)
{
    AUTO(buffer_free) struct buffer text = {0};

    forecast_describe(forecast, &text);
    if (text.size > 0)
        command_say("", "%s", text.data);
}

json_t *forecast_to_json(const struct forecast *forecast, bool with_budget)
{
    json_t *basis = json_object();

    for (size_t i = 0; i < BASIS_COUNT; i++)
        json_object_set_new(basis, basis_names[i], json_integer(forecast->jobs_by_basis[i]));
    /* clang-format off */
    return json_pack("{sI so so? so? sI sI so? so*}",
        "jobs", (json_int_t)forecast->jobs,
        "jobs_by_basis", basis,
        "device_seconds", json_real(forecast->device_seconds), /* NULL for NAN. */
        "follow_up_seconds", json_real(forecast->follow_up_seconds),
        "slots", (json_int_t)forecast->slots,
        "jobs_without_slot", (json_int_t)forecast->jobs_without_slot,
        "finish_seconds", json_real(forecast->finish_seconds),
        "over_budget", with_budget ? json_boolean(forecast->over_budget) : NULL);
    /* clang-format on */
}

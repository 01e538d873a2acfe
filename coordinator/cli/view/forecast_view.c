#include "coordinator/cli/view/forecast_view.h"

#include <math.h>

#include "common/terminal/meter.h"

const struct option forecast_rate_option[] = {
    {"rate", "PRICE", "what a device costs an hour, such as 5.49; the estimate is then priced"},
    {0}};

int forecast_read_rate(const struct arguments *arguments, double *rate, struct error *err)
{
    const char *text = argument_text(arguments, "rate");
    char *end = NULL;

    *rate = text ? strtod(text, &end) : 0;
    if (text && (*end || !(*rate > 0 && *rate < 1e9)))
        return FAIL_AS(err, ERROR_USAGE,
                       "--rate takes a price above 0, with a point and no currency, such as 5.49; "
                       "not \"%s\"",
                       text);
    return 0;
}

static double price_of(double seconds, double rate)
{
    return round(seconds / 3600 * rate * 100) / 100;
}

static struct label span_of(double seconds)
{
    return text_span(llround(fmin(seconds, 1e12) * 1000));
}

/* As "2 h of device time (1 h to 5 h)", and with a rate its price. */
static void describe_time(const struct device_time *time, double rate, struct buffer *text)
{
    const double seconds = phases_total(&time->phases);
    const bool has_range =
        !text_equal(span_of(time->low_seconds).text, span_of(time->high_seconds).text);

    buffer_printf(text, "%s of device time", span_of(seconds).text);
    if (has_range)
        buffer_printf(text, " (%s to %s)", span_of(time->low_seconds).text,
                      span_of(time->high_seconds).text);
    if (rate > 0)
        buffer_printf(text, ", costing %.2f", price_of(seconds, rate));
    if (rate > 0 && has_range)
        buffer_printf(text, " (%.2f to %.2f)", price_of(time->low_seconds, rate),
                      price_of(time->high_seconds, rate));
    buffer_puts(text, rate > 0 ? "," : "");
}

static void describe_device_time(const struct forecast *forecast, struct buffer *text)
{
    const int64_t own = forecast->jobs_by_basis[BASIS_PACKAGE];
    const int64_t like = forecast->jobs_by_basis[BASIS_LIKE];
    const int64_t unknown = forecast->jobs_unknown;
    const int64_t assumed = forecast->jobs_by_basis[BASIS_NONE] - unknown;
    const int64_t jobs = own + like + assumed;

    describe_time(&forecast->time, forecast->rate, text);
    buffer_printf(text, " for %s job%s and %s follow-ups, by ", text_count(jobs).text,
                  text_plural(jobs), jobs == 1 ? "its" : "their");
    if (own + like > 0)
        buffer_printf(text, "past reruns of %s%s",
                      !like ? "the same packages"
                      : own ? "the same and like packages"
                            : "like packages",
                      assumed > 0 ? ", and by " : ".");
    if (assumed > 0)
        buffer_puts(text, "assumed times.");
    if (unknown > 0)
        buffer_printf(text, " That leaves out %s job%s, as nothing like %s has run yet.",
                      text_count(unknown).text, text_plural(unknown), unknown == 1 ? "it" : "them");
}

void forecast_describe(const struct forecast *forecast, struct buffer *text)
{
    const int64_t slots = forecast->slots;
    const int64_t unplaced = forecast->jobs_without_slot;

    if (forecast->jobs == 0)
        return;
    if (isnan(forecast->device_seconds)) {
        buffer_puts(text, "No estimate yet: nothing like its jobs has been rerun.");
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
    const int64_t records = forecast->unpackaged_records;
    AUTO(buffer_free) struct buffer text = {0};

    forecast_describe(forecast, &text);
    if (text.size > 0)
        command_say("", "%s", text.data);
    if (records == 0)
        return;
    buffer_truncate(&text, 0);
    describe_time(&forecast->unpackaged, forecast->rate, &text);
    command_say("",
                "With packages: %s for the %s record%s that lack%s only that, by assumed times.",
                text.data, text_count(records).text, text_plural(records), records == 1 ? "s" : "");
}

static json_t *seconds_to_json(double seconds)
{
    return json_real(round(seconds * 1000) / 1000);
}

/* Adds the keys that follow `device_seconds`. */
static json_t *add_time(json_t *object, const struct device_time *time, double rate, bool is_known)
{
    json_t *price = NULL;

    if (is_known && rate > 0)
        price = json_pack("{sf sf sf}", "expected", price_of(phases_total(&time->phases), rate),
                          "low", price_of(time->low_seconds, rate), "high",
                          price_of(time->high_seconds, rate));
    /* clang-format off */
    json_object_update_new(object, json_pack("{so? so? so? so?}",
        "low_seconds", is_known ? seconds_to_json(time->low_seconds) : NULL,
        "high_seconds", is_known ? seconds_to_json(time->high_seconds) : NULL,
        "seconds_by_phase", phases_encode(&time->phases),
        "price", price));
    /* clang-format on */
    return object;
}

static json_t *unpackaged_to_json(const struct forecast *forecast)
{
    return add_time(json_pack("{sI sI so}", "records", (json_int_t)forecast->unpackaged_records,
                              "jobs", (json_int_t)forecast->unpackaged_jobs, "device_seconds",
                              seconds_to_json(phases_total(&forecast->unpackaged.phases))),
                    &forecast->unpackaged, forecast->rate, true);
}

json_t *forecast_to_json(const struct forecast *forecast, bool with_budget)
{
    json_t *basis = json_object();

    for (size_t i = 0; i < BASIS_COUNT; i++)
        json_object_set_new(basis, basis_names[i], json_integer(forecast->jobs_by_basis[i]));
    /* clang-format off */
    json_t *object = json_pack("{sI so so? so? sI sI so? so* so*}",
        "jobs", (json_int_t)forecast->jobs,
        "jobs_by_basis", basis,
        "device_seconds", json_real(forecast->device_seconds), /* NULL for NAN. */
        "follow_up_seconds", json_real(forecast->follow_up_seconds),
        "slots", (json_int_t)forecast->slots,
        "jobs_without_slot", (json_int_t)forecast->jobs_without_slot,
        "finish_seconds", json_real(forecast->finish_seconds),
        "over_budget", with_budget ? json_boolean(forecast->over_budget) : NULL,
        "with_packages", with_budget ? NULL : unpackaged_to_json(forecast));
    /* clang-format on */
    return add_time(object, &forecast->time, forecast->rate, !isnan(forecast->device_seconds));
}

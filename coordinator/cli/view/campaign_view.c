#include "coordinator/cli/view/campaign_view.h"

#include <inttypes.h>

#include "coordinator/campaign/forecast.h"
#include "coordinator/campaign/snapshot.h"

enum {
    RECORDS_SHOWN_MAX = 20
};

static void print_summary(const json_t *campaign)
{
    const int64_t records = json_doc_integer(campaign, "records", 0);
    const double spent_ms = json_doc_number(campaign, "spent_seconds", 0) * 1000;
    const double budget_ms = json_doc_number(campaign, "budget_seconds", 0) * 1000;

    command_say("", "Campaign %s is %s: %s of %s record%s %s, %s disputed, %s blocked, %s pending.",
                json_doc_text(campaign, "name"), snapshot_state(campaign),
                text_count(json_doc_integer(campaign, "at_target", 0)).text,
                text_count(records).text, text_plural(records), json_doc_text(campaign, "target"),
                text_count(json_doc_integer(campaign, "disputed", 0)).text,
                text_count(json_doc_integer(campaign, "blocked", 0)).text,
                text_count(json_doc_integer(campaign, "pending", 0)).text);
    command_say("", "Jobs: %s queued, %s leased, %s done, %s abandoned. Device time: %s%s%s.",
                text_count(json_doc_integer(campaign, "jobs_queued", 0)).text,
                text_count(json_doc_integer(campaign, "jobs_leased", 0)).text,
                text_count(json_doc_integer(campaign, "jobs_done", 0)).text,
                text_count(json_doc_integer(campaign, "jobs_abandoned", 0)).text,
                text_span((int64_t)spent_ms).text, budget_ms > 0 ? " of " : "",
                budget_ms > 0 ? text_span((int64_t)budget_ms).text : "");
}

static void print_advice(const json_t *campaign)
{
    const int64_t reopened = json_doc_integer(campaign, "reopened", 0);
    const char *waits_for = json_doc_text(campaign, "waits_for");
    AUTO(buffer_free) struct buffer first_wait = {0};

    /* Each wait gets a line of its own. */
    if (json_array_size(json_doc_at(campaign, "waiting")) > 0)
        snapshot_describe_wait(json_array_get(json_doc_at(campaign, "waiting"), 0), &first_wait);
    if (waits_for && !text_equal(waits_for, "queued") && !text_equal(waits_for, first_wait.data))
        command_say("  ", "%s", waits_for);
    if (reopened > 0)
        command_say(
            "  ", "%s record%s reopened, as reruns stopped counting; see `reprise retry %s`",
            text_count(reopened).text, text_plural(reopened), json_doc_text(campaign, "name"));
}

static void describe_abandoned(const json_t *job, struct buffer *text)
{
    buffer_printf(text, "job %" PRId64 " was abandoned; last on %s (%s): %s",
                  json_doc_integer(job, "job_id", 0), json_doc_text(job, "worker"),
                  json_doc_text(job, "outcome"), json_doc_text_or(job, "detail", ""));
}

static void print_each(const json_t *list, void (*describe)(const json_t *, struct buffer *))
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        AUTO(buffer_free) struct buffer line = {0};

        describe(json_array_get(list, i), &line);
        command_say("  ", "%s", line.data);
    }
}

static enum tone tone_of(const json_t *result)
{
    const char *outcome = json_doc_text(result, "outcome");

    if (json_doc_flag(result, "disputed"))
        return TONE_BAD;
    return !outcome ? TONE_PLAIN : text_equal(outcome, "target") ? TONE_GOOD : TONE_WARNING;
}

static void print_records(const json_t *campaign)
{
    static const char *const outweigh_verdicts[] = {"reopened", "withdrawn", "contradicted",
                                                    "cancelled", NULL};
    const json_t *results = json_doc_at(campaign, "results");
    int64_t more = json_doc_integer(campaign, "records", 0);
    const bool all_fit = more <= RECORDS_SHOWN_MAX;
    struct table table;
    size_t index;
    json_t *row;

    command_print("\n");
    table_start(&table, "RECORD|~NAME|>CLAIMED|>MEASURED|>RERUNS|RESULT");
    json_array_foreach (results, index, row) {
        const char *blocked = json_string_value(json_array_get(json_doc_at(row, "blocked_by"), 0));
        const char *why = text_index(outweigh_verdicts, json_doc_text(row, "outcome")) >= 0
                              ? NULL
                              : json_doc_text_or(row, "verdict", blocked);

        if (blocked && !all_fit)
            continue;
        more--;
        table_cell(&table, "%s", digest_short(json_doc_text(row, "run_digest")).text);
        table_cell(&table, "%s", json_doc_text(row, "name"));
        table_cell(&table, "%s", cli_latency(row, "claimed_ns").text);
        table_cell(&table, "%s", cli_latency(row, "measured_ns").text);
        table_cell(&table, "%" PRId64, json_doc_integer(row, "reruns", 0));
        if (text_equal(json_doc_text(row, "outcome"), "target") && !json_doc_flag(row, "disputed"))
            table_cell(&table, "%s", json_doc_text(row, "evidence_level"));
        else
            table_cell(&table, "%s (%s)",
                       json_doc_flag(row, "disputed") ? "disputed"
                                                      : json_doc_text(row, "evidence_level"),
                       why ? why : json_doc_text_or(row, "outcome", "pending"));
        table_tone(&table, tone_of(row));
    }
    table_finish(&table);
    if (more > 0)
        command_say("", "… and %s more, which --json lists%s.", text_count(more).text,
                    json_doc_integer(campaign, "blocked", 0) > 0
                        ? "; `reprise plan` has the remedies for blocked ones"
                        : "");
}

int campaign_view_show(const struct arguments *arguments, struct store *store, const char *name,
                       bool waited, struct error *err)
{
    const int shown = argument_flag(arguments, "json") ? 0 : RECORDS_SHOWN_MAX;
    json_auto_t *campaign = snapshot_read(store, name, err);

    if (!campaign ||
        json_object_set_new(campaign, "abandoned",
                            store_ask(store, err, SQL_CAMPAIGN_ABANDONED, P_TEXT(name))) < 0 ||
        json_object_set_new(
            campaign, "results",
            store_ask(store, err, SQL_CAMPAIGN_RECORDS, P_TEXT(name), P_INTEGER(shown))) < 0)
        return -1;
    if (!cli_print_json(arguments, campaign)) {
        print_summary(campaign);
        forecast_print(json_doc_at(campaign, "estimate"));
        print_advice(campaign);
        print_each(json_doc_at(campaign, "attempts"), snapshot_describe_attempt);
        print_each(json_doc_at(campaign, "waiting"), snapshot_describe_wait);
        print_each(json_doc_at(campaign, "abandoned"), describe_abandoned);
        print_records(campaign);
    }
    return waited && json_doc_integer(campaign, "at_target", 0) <
                         json_doc_integer(campaign, "records", 0)
               ? EXIT_SHORT
               : EXIT_DONE;
}

#include "coordinator/cli/view/campaign_view.h"

#include <inttypes.h>
#include <math.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/forecast_view.h"
#include "coordinator/cli/view/trust_view.h"
#include "coordinator/ranking/ranking.h"

static const struct field wait_fields[] =
    TABLE_OF(FIELD(campaign_wait, need), FIELD(campaign_wait, jobs), FIELD(campaign_wait, reason));

static bool is_stalled(const struct campaign *campaign)
{
    return campaign->state == CAMPAIGN_RUNNING && (campaign->ruled_out || campaign->cannot_store);
}

static const char *state_of(const struct campaign *campaign)
{
    return is_stalled(campaign) ? "stalled" : campaign_status_names[campaign->state];
}

/* A phase is reported when it has been reached, so this names what follows it. */
void campaign_view_describe_phase(const struct live_attempt *attempt, struct buffer *text)
{
    const char *phase = attempt->phase;

    if (!phase || attempt->trial == 0)
        buffer_puts(text, !phase ? "fetching" : text_equal(phase, "fetched") ? "compiling" : phase);
    else
        buffer_printf(text, "trial %" PRId64 "%s", attempt->trial,
                      text_equal(phase, "trial") ? " ended" : "");
    if (text_equal(phase, "case"))
        buffer_printf(text, ", case %" PRId64 ": %s", attempt->case_index,
                      cli_latency(attempt->latency_ns).text);
}

void campaign_view_describe_attempt(const struct live_attempt *attempt, struct buffer *text)
{
    buffer_printf(text, "job %" PRId64 " on %s/%" PRId64 ": ", attempt->job_id, attempt->worker,
                  attempt->slot);
    campaign_view_describe_phase(attempt, text);
}

static void print_summary(const struct campaign *campaign, int64_t skipped)
{
    AUTO(buffer_free) struct buffer more = {0};
    const int64_t records = campaign->records;
    const double spent_ms = campaign->spent_seconds * 1000;
    const double budget_ms = campaign->budget_seconds * 1000;

    command_say("", "Campaign %s is %s: %s of %s record%s %s, %s disputed, %s blocked, %s pending.",
                campaign->name, state_of(campaign), text_count(campaign->at_target).text,
                text_count(records).text, text_plural(records), level_names[campaign->target],
                text_count(campaign->disputed).text, text_count(campaign->blocked).text,
                text_count(campaign->pending).text);
    if (skipped > 0)
        buffer_printf(&more, ", %s skipped", text_count(skipped).text);
    command_say("", "Jobs: %s queued, %s leased, %s done, %s abandoned%s. Device time: %s%s%s.",
                text_count(campaign->jobs_queued).text, text_count(campaign->jobs_leased).text,
                text_count(campaign->jobs_done - skipped).text,
                text_count(campaign->jobs_abandoned).text, buffer_text(&more),
                text_span((int64_t)spent_ms).text, budget_ms > 0 ? " of " : "",
                budget_ms > 0 ? text_span((int64_t)budget_ms).text : "");
}

static void print_groups(const json_t *groups)
{
    const int64_t in_rounds = json_doc_integer(groups, "in_rounds", 0);
    AUTO(buffer_free) struct buffer counts = {0};

    if (!groups)
        return;
    if (in_rounds > 0)
        buffer_printf(&counts, "%s in rounds (each takes %d to %d, and the estimate assumes %d)",
                      text_count(in_rounds).text, ROUNDS_MIN, ROUNDS_MAX, ROUNDS_ASSUMED);
    for (const char *const *order = measured_order_names; *order; order++)
        if (json_doc_at(groups, *order))
            buffer_printf(&counts, "%s%s %s", counts.size ? ", " : "",
                          text_count(json_doc_integer(groups, *order, 0)).text,
                          text_equal(*order, "holds") ? "as claimed" : *order);
    command_say("", "Paired groups: %s. `reprise board` shows their order.", counts.data);
}

static void print_time(const struct time_parts *parts, bool idle, const char *whose)
{
    AUTO(buffer_free) struct buffer shares = {0};
    double total = 0;

    EACH (part, *parts)
        total += part->idle == idle ? part->seconds : 0;
    EACH (part, *parts) {
        if (part->idle != idle || part->seconds <= 0)
            continue;

        const double percent = 100 * part->seconds / total;
        buffer_printf(&shares, "%s%s%.0f%% %s", shares.size ? ", " : "", percent < 1 ? "<" : "",
                      fmax(percent, 1), time_part_words(part));
    }
    if (shares.size > 0)
        command_say("", "%s %s for %s: %s.", whose, idle ? "stood idle" : "worked",
                    text_span((int64_t)ceil(total * 1000)).text, shares.data);
}

void campaign_view_print_time(const struct time_parts *parts, const char *whose)
{
    print_time(parts, false, whose);
    print_time(parts, true, whose);
}

static void print_advice(const struct snapshot *snapshot)
{
    const int64_t reopened = snapshot->campaign.reopened;
    const char *waits_for = snapshot->waits_for;
    /* Each wait gets a line of its own. */
    AUTO_FREE char *first_wait =
        snapshot->waiting.count ? snapshot_describe_wait(snapshot->waiting.items) : NULL;

    if (waits_for && !text_equal(waits_for, "queued") && !text_equal(waits_for, first_wait))
        command_say("  ", "%s", waits_for);
    if (reopened > 0)
        command_say("  ",
                    "%s record%s reopened, as reruns stopped counting; see `reprise retry %s`",
                    text_count(reopened).text, text_plural(reopened), snapshot->campaign.name);
}

/* A slot's attempts follow each other in the list. Beyond the next in line, they are only counted.
 */
static void print_attempts(const struct snapshot *snapshot)
{
    const struct live_attempt *end = snapshot->attempts.items + snapshot->attempts.count;
    size_t place = 0;

    EACH (attempt, snapshot->attempts) {
        AUTO(buffer_free) struct buffer line = {0};
        const bool is_last = attempt + 1 == end || attempt[1].slot != attempt->slot ||
                             !text_equal(attempt[1].worker, attempt->worker);

        if (place < 2)
            campaign_view_describe_attempt(attempt, &line);
        else if (is_last)
            buffer_printf(&line, "%zu more job%s held ahead on %s/%" PRId64, place - 1,
                          text_plural((int64_t)place - 1), attempt->worker, attempt->slot);
        if (line.size > 0)
            command_say("  ", "%s", line.data);
        place = is_last ? 0 : place + 1;
    }
}

static void print_jobs(const struct snapshot *snapshot)
{
    if (snapshot->attempts.count > 0)
        print_attempts(snapshot);
    EACH (wait, snapshot->waiting) {
        AUTO_FREE char *line = snapshot_describe_wait(wait);

        command_say("  ", "%s", line);
    }
    EACH (job, snapshot->abandoned)
        command_say("  ", "job %" PRId64 " was abandoned; last on %s (%s): %s", job->job_id,
                    job->worker, job->outcome, job->detail ?: "");
}

static enum tone tone_of(const struct campaign_record *row)
{
    if (row->disputed)
        return TONE_BAD;
    return row->outcome == RECORD_OUTCOME_NONE ? TONE_PLAIN
           : row->outcome == RECORD_TARGET     ? TONE_GOOD
                                               : TONE_WARNING;
}

/* Why a record is short of the target: its last verdict, where that is what ended the work on it.
 */
static const char *why_short(const struct campaign_record *row)
{
    const enum weight weight = verdict_weight(row->verdict);

    if (row->outcome == RECORD_OUTCOME_NONE)
        return "pending";
    if (row->outcome == RECORD_TARGET)
        return "was at the target";
    if (row->outcome == RECORD_BLOCKED && row->blocked_by.count > 0)
        return row->blocked_by.items[0];
    if (row->reruns > 0 && (row->outcome == RECORD_EXHAUSTED ||
                            (row->outcome == RECORD_VETOED && weight == WEIGHT_VETO) ||
                            (row->outcome == RECORD_REFUTED && weight == WEIGHT_REFUTING)))
        return verdict_names[row->verdict];
    return record_outcome_names[row->outcome];
}

static void print_records(const struct snapshot *snapshot)
{
    int64_t more = snapshot->campaign.records;
    const bool all_fit = more <= RECORDS_SHOWN_MAX;
    struct table table;

    command_print("\n");
    table_start(&table, "RECORD|~NAME|>CLAIMED|>MEASURED|>RERUNS|RESULT");
    EACH (row, snapshot->results) {
        const char *level = level_names[row->evidence_level];

        if (row->blocked_by.count > 0 && !all_fit)
            continue;
        more--;
        table_cell(&table, "%s", digest_short(row->run_digest).text);
        table_cell(&table, "%s", row->name);
        table_cell(&table, "%s", cli_latency(row->claimed_ns).text);
        table_cell(&table, "%s", cli_latency(row->measured_ns).text);
        table_cell(&table, "%" PRId64, row->reruns);
        if (row->outcome == RECORD_TARGET && !row->disputed)
            table_cell(&table, "%s", level);
        else
            table_cell(&table, "%s (%s)", row->disputed ? "disputed" : level, why_short(row));
        table_tone(&table, tone_of(row));
    }
    table_finish(&table);
    if (more > 0)
        command_say("", "… and %s more, which --json lists%s.", text_count(more).text,
                    snapshot->campaign.blocked > 0
                        ? "; `reprise plan` has the remedies for blocked ones"
                        : "");
}

void campaign_view_print(const struct snapshot *snapshot)
{
    print_summary(&snapshot->campaign, snapshot->jobs_skipped);
    print_groups(snapshot->campaign.groups);
    campaign_view_print_time(&snapshot->time, "Slots");
    forecast_print(&snapshot->campaign.estimate);
    print_advice(snapshot);
    print_jobs(snapshot);
    trust_view_print_doubts(&snapshot->doubts);
    print_records(snapshot);
}

json_t *campaign_view_json(const struct snapshot *snapshot)
{
    json_t *report = fields_to_json(campaign_fields, &snapshot->campaign);

    /* clang-format off */
    json_object_update_new(report, json_pack("{sI so so sb so sb ss? ss? so so so so}",
        "jobs_skipped", (json_int_t)snapshot->jobs_skipped,
        "estimate", forecast_to_json(&snapshot->campaign.estimate, true),
        "waiting", fields_list_to_json(wait_fields, &snapshot->waiting),
        "ruled_out", snapshot->campaign.ruled_out,
        "attempts", fields_list_to_json(live_attempt_fields, &snapshot->attempts),
        "coordinator_leading", snapshot->leadership.leading,
        "storing_failure", snapshot->leadership.storing_failure,
        "waits_for", snapshot->waits_for,
        "time", time_parts_to_json(&snapshot->time),
        "abandoned", fields_list_to_json(abandoned_job_fields, &snapshot->abandoned),
        "doubts", fields_list_to_json(listed_doubt_fields, &snapshot->doubts),
        "results", fields_list_to_json(campaign_record_fields, &snapshot->results)));
    /* clang-format on */
    return report;
}

static void print_table(const struct campaigns *campaigns)
{
    struct table table;

    table_start(&table,
                "CAMPAIGN|STATE|~TARGET|>RECORDS|>AT TARGET|>DISPUTED|>BLOCKED|>PENDING|>SPENT");
    EACH (row, *campaigns) {
        const int64_t counts[] = {row->records, row->at_target, row->disputed, row->blocked,
                                  row->pending};

        table_cell(&table, "%s", row->name);
        table_cell(&table, "%s", state_of(row));
        if (row->state == CAMPAIGN_PAUSED || row->state == CAMPAIGN_OUT_OF_BUDGET ||
            is_stalled(row))
            table_tone(&table, TONE_WARNING);
        table_cell(&table, "%s", level_names[row->target]);
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            table_cell(&table, "%s", text_count(counts[i]).text);
        table_cell(&table, "%s",
                   row->spent_seconds > 0 ? text_span((int64_t)(row->spent_seconds * 1000)).text
                                          : "-");
    }
    table_finish(&table);
}

void campaign_view_print_all(const struct campaigns *campaigns, const struct leadership *leadership)
{
    const char *gap = "\n";

    if (campaigns->count == 0)
        command_say("", "There is no campaign yet; `reprise enqueue NAME` starts one.");
    print_table(campaigns);
    EACH (campaign, *campaigns) {
        AUTO(buffer_free) struct buffer text = {0};

        forecast_describe(&campaign->estimate, &text);
        if (text.size == 0)
            continue;
        command_print("%s", gap);
        command_say("", "Campaign %s. %s", campaign->name, text.data);
        gap = "";
    }
    if (leadership->results_kept > 0)
        command_say("",
                    "Kept from before a restore: %s result%s. Each counts once its records are "
                    "enqueued with its package.",
                    text_count(leadership->results_kept).text,
                    text_plural(leadership->results_kept));
    if (leadership->storing_failure)
        command_say("", "Results cannot be stored: %s", leadership->storing_failure);
    else if (!leadership->leading)
        command_say("", "No coordinator leads; start reprise-coordinator.");
}

json_t *campaign_view_json_of_all(const struct campaigns *campaigns,
                                  const struct leadership *leadership)
{
    json_t *list = json_array();

    EACH (campaign, *campaigns) {
        json_t *row = fields_to_json(campaign_fields, campaign);

        json_object_set_new(row, "estimate", forecast_to_json(&campaign->estimate, true));
        json_object_set_new(row, "ruled_out", json_boolean(campaign->ruled_out));
        json_array_append_new(list, row);
    }
    return json_pack("{sb ss? sI so}", "coordinator_leading", leadership->leading,
                     "storing_failure", leadership->storing_failure, "results_kept",
                     (json_int_t)leadership->results_kept, "campaigns", list);
}

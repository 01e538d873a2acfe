#include "coordinator/cli/view/sync_view.h"

#include "coordinator/cli/cli.h"

enum {
    SHOWN_MAX = 10 /* Of what is the same every week. News is printed whole. */
};

static const struct field approved_fields[] =
    TABLE_OF(FIELD(approved_checkout, checkout), FIELD(approved_checkout, source),
             FIELD(approved_checkout, records), FIELD(approved_checkout, bound_records),
             FIELD(approved_checkout, new_packages));

static const struct field awaiting_fields[] =
    TABLE_OF(FIELD(awaiting_record, run_digest), FIELD(awaiting_record, name),
             FIELD(awaiting_record, source), FIELD(awaiting_record, claimed_rank),
             FIELD(awaiting_record, cause));

json_t *sync_view_json(const struct sync_report *report)
{
    json_t *faults = json_array();

    EACH (fault, report->faults)
        json_array_append_new(faults, json_doc_clean_text(*fault));
    /* clang-format off */
    json_t *document = json_pack("{sI sI so so so sI so so}",
        "new_records", (json_int_t)report->imported.new_records,
        "withdrawn_records", (json_int_t)report->withdrawn,
        "sources", fields_to_json(source_files_fields, &report->sources),
        "approved", fields_list_to_json(approved_fields, &report->approved),
        "awaiting_approval", fields_list_to_json(awaiting_fields, &report->awaiting_approval),
        "selected", (json_int_t)report->selected,
        "campaign", fields_to_json(campaign_fields, &report->snapshot.campaign),
        "faults", faults);
    /* clang-format on */
    json_object_update_new(document, fields_to_json(top_up_count_fields, &report->counts));
    json_object_update_new(document, fields_to_json(news_fields, &report->news));
    return document;
}

static void print_rest(size_t count)
{
    if (count > SHOWN_MAX)
        command_print("  … and %s more, which --json lists.\n",
                      text_count((int64_t)count - SHOWN_MAX).text);
}

static void print_fetched(const struct sync_report *report)
{
    const struct source_files *sources = &report->sources;
    const int64_t records = report->imported.new_records;

    if (report->has_export)
        command_say("", "The export has %s new record%s, and withdraws %s.",
                    text_count(records).text, text_plural(records),
                    text_count(report->withdrawn).text);
    command_say("", "Sources: %s fetched, %s unavailable.", text_count(sources->fetched).text,
                text_count((int64_t)sources->unavailable.count).text);
    for (size_t i = 0; i < sources->unavailable.count && i < SHOWN_MAX; i++)
        command_say("  ", "%s: %s", sources->unavailable.items[i].name,
                    sources->unavailable.items[i].reason);
    print_rest(sources->unavailable.count);
    if (sources->deferred > 0)
        command_say("  ", "The next sync asks for the other %s: %s",
                    text_count(sources->deferred).text, sources->stopped);
    EACH (approved, report->approved)
        command_say("", "Approved %s new package%s from %s, which binds %s of %s record%s.",
                    text_count(approved->new_packages).text, text_plural(approved->new_packages),
                    approved->checkout, text_count(approved->bound_records).text,
                    text_count(approved->records).text, text_plural(approved->records));
}

static void print_campaign(const struct sync_report *report)
{
    const struct campaign *campaign = &report->snapshot.campaign;
    const struct top_up_counts *counts = &report->counts;
    const double left_s = campaign->budget_seconds - campaign->spent_seconds;

    command_say("", "Of %s selected record%s, queued %s for a first rerun and %s for another.",
                text_count(report->selected).text, text_plural(report->selected),
                text_count(counts->queued).text, text_count(counts->queued_again).text);
    if (counts->given_up > 0)
        command_say("  ", "Not paid for again, since nothing has changed for them: %s.",
                    text_count(counts->given_up).text);
    if (counts->elsewhere > 0)
        command_say("  ", "Left to another campaign that is at work on them: %s.",
                    text_count(counts->elsewhere).text);
    command_say("", "Campaign %s: %s of %s %s, %s disputed, %s blocked, %s pending.",
                campaign->name, text_count(campaign->at_target).text,
                text_count(campaign->records).text, level_names[campaign->target],
                text_count(campaign->disputed).text, text_count(campaign->blocked).text,
                text_count(campaign->pending).text);
    if (left_s > 0)
        command_say("  ", "Its budget has %s left.", text_span((int64_t)(left_s * 1000)).text);
    else if (campaign->budget_seconds > 0)
        command_say("  ", "Its budget is spent.");
    if (campaign->state == CAMPAIGN_PAUSED)
        command_say("  ", "It is paused; `reprise resume %s` lets it go on.", campaign->name);
}

static void put_record(struct table *table, const char *digest, const char *name, int64_t rank)
{
    table_cell(table, "%s", digest_short(digest).text);
    table_cell(table, "%s", name);
    table_cell(table, "%s", rank > 0 ? text_count(rank).text : "-");
}

static void print_awaiting(const struct sync_report *report)
{
    const size_t count = report->awaiting_approval.count;
    struct table table = {0};

    if (count == 0)
        return;
    command_print("\nAwaiting approval: %s\n", text_count((int64_t)count).text);
    table_start(&table, "RECORD|~NAME|>RANK|SOURCE");
    for (size_t i = 0; i < count && i < SHOWN_MAX; i++) {
        const struct awaiting_record *record = &report->awaiting_approval.items[i];

        put_record(&table, record->run_digest, record->name, record->claimed_rank);
        table_cell(&table, "%s", record->source ? record->source : "-");
    }
    table_finish(&table);
    print_rest(count);
    command_say("", "To read one: reprise fetch sources --record RECORD --out DIR");
    command_say("", "To approve it: reprise package add CHECKOUT --record RECORD");
}

static void print_news(const struct news *news)
{
    struct table table = {0};

    if (news->disputes.count > 0) {
        command_print("\nNew disputes: %s\n", text_count((int64_t)news->disputes.count).text);
        table_start(&table, "RECORD|~NAME|>RANK|>CLAIMED|>MEASURED|VERDICT");
        EACH (dispute, news->disputes) {
            put_record(&table, dispute->run_digest, dispute->name, dispute->claimed_rank);
            table_cell(&table, "%s", cli_latency(dispute->claimed_ns).text);
            table_cell(&table, "%s", cli_latency(dispute->measured_ns).text);
            table_cell(&table, "%s", dispute->verdict ? dispute->verdict : "-");
        }
        table_finish(&table);
    }
    if (news->reversals.count > 0)
        command_print("\nNew reversals, which `reprise board` shows: %s\n",
                      text_count((int64_t)news->reversals.count).text);
    EACH (reversal, news->reversals)
        command_say("  ", "%s on %s, group %s, in the campaign %s",
                    reversal->operation ? reversal->operation : "an unknown operation",
                    reversal->hardware, digest_short(reversal->group).text, reversal->campaign);
}

void sync_view_print(const struct sync_report *report)
{
    print_fetched(report);
    print_campaign(report);
    print_awaiting(report);
    print_news(&report->news);
}

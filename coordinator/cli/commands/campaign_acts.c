/* What an operator does to a campaign. All but a retry change one row, whatever its size. */
#include <inttypes.h>

#include "coordinator/cli/act.h"
#include "coordinator/cli/hints.h"

static const struct act_rule rules[] = {
    {"pause", "running", "paused"},
    {"resume", "paused", "running"},
    {"cancel", "running", "cancelled"},
    {"cancel", "paused", "cancelled"},
    {"retry", "running", "running"},
    {"retry", "paused", "paused"},
    {"retry", "cancelled", "running"},
    {"adjust", "running", "running"},
    {"adjust", "paused", "paused"},
    {"adjust", "cancelled", "cancelled"},
    {0},
};

struct campaign {
    const char *name;
    int64_t id;
    const char *state; /* After the act. */
    int64_t priority;
    int64_t budget_ms; /* 0 for none. */
    int64_t spent_ms;
    bool was_cancelled;
};

static int hold_campaign(struct act *act, const struct arguments *arguments, const char *name,
                         struct campaign *campaign, struct error *err)
{
    const char *operand = arguments->operands.items[0];

    if (act_open(act, arguments, err) < 0 ||
        store_do(act->store, err, SQL_CAMPAIGN_HOLD, P_TEXT(operand)) < 0)
        return -1;

    json_auto_t *found = store_ask(act->store, err, SQL_CAMPAIGN_GET, P_TEXT(operand));
    const json_t *row = json_array_get(found, 0);
    if (found && !row)
        hint_no_campaign(act->store, operand, err);
    if (!row)
        return -1;

    const char *state = json_doc_text(row, "state");
    *campaign = (struct campaign){operand,
                                  json_doc_integer(row, "id", 0),
                                  act_next_state(rules, name, state),
                                  json_doc_integer(row, "priority", 0),
                                  json_doc_integer(row, "budget_ms", 0),
                                  json_doc_integer(row, "spent_ms", 0),
                                  text_equal(state, "cancelled")};
    if (campaign->state)
        return 0;
    return FAIL(err, "cannot %s campaign %s: it is %s", name, operand,
                text_equal(state, "cancelled") ? "cancelled; `reprise retry` takes it up again"
                : text_equal(state, "paused")
                    ? "paused already; `reprise resume` lets it go on"
                    : "not paused; `reprise status` says what it waits for");
}

static int commit(struct act *act, const struct campaign *campaign, const struct rows *more,
                  struct error *err)
{
    batch_add(act->batch, SQL_CAMPAIGN_SET_STATE, P_INTEGER(campaign->id), P_TEXT(campaign->state));
    if (act_commit(act, more, err) < 0)
        return -1;
    json_object_set_new(act->report, "state", json_string(campaign->state));
    return 0;
}

static void warn_of_budget(const struct campaign *campaign)
{
    if (campaign->budget_ms > 0 && campaign->spent_ms >= campaign->budget_ms)
        command_say("", "Its budget is spent; raise it with `reprise adjust %s --budget TIME`.",
                    campaign->name);
}

static int change_state(const struct arguments *arguments, const char *name, const char *effect,
                        struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct campaign campaign;

    if (hold_campaign(&act, arguments, name, &campaign, err) < 0)
        return -1;
    act_record(&act, name, campaign.name, NULL);
    if (commit(&act, &campaign, NULL, err) < 0)
        return -1;
    if (cli_print_json(arguments, act.report))
        return EXIT_DONE;
    command_say("", "Campaign %s %s.", campaign.name, effect);
    if (text_equal(campaign.state, "running"))
        warn_of_budget(&campaign);
    return EXIT_DONE;
}

static int run_pause(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "pause", "is paused; attempts under way finish", err);
}

static int run_resume(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "resume", "goes on", err);
}

static int run_cancel(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "cancel", "is cancelled; attempts under way are stopped", err);
}

static int run_retry(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct campaign campaign;

    if (hold_campaign(&act, arguments, "retry", &campaign, err) < 0)
        return -1;
    act_record(&act, "retry", campaign.name, NULL);

    const struct rows *counts = batch_add(act.batch, SQL_CAMPAIGN_RETRY, P_INTEGER(campaign.id),
                                          P_INTEGER(CAMPAIGN_RERUNS_MAX));
    if (commit(&act, &campaign, counts, err) < 0)
        return -1;
    if (cli_print_json(arguments, act.report))
        return EXIT_DONE;

    const int64_t records = json_doc_integer(act.report, "records", 0);
    const int64_t left = json_doc_integer(act.report, "need_new_campaign", 0);
    const char *course = text_equal(campaign.state, "paused") ? "stays paused" : "goes on";
    if (records == 0 && campaign.was_cancelled)
        command_say("", "Campaign %s goes on with the jobs that were cancelled.", campaign.name);
    else
        command_say("", "Campaign %s %s; queued %s record%s that it had given up.", campaign.name,
                    course, text_count(records).text, text_plural(records));
    if (left > 0)
        command_say("",
                    "Left for a new campaign: %s record%s with %d reruns or no job in this one.",
                    text_count(left).text, text_plural(left), CAMPAIGN_RERUNS_MAX);
    warn_of_budget(&campaign);
    return EXIT_DONE;
}

static int read_adjustment(const struct arguments *arguments, struct campaign *campaign,
                           struct error *err)
{
    if (text_equal(argument_text(arguments, "budget"), "none"))
        campaign->budget_ms = 0;
    else if (argument_span_ms(arguments, "budget", &campaign->budget_ms, err) < 0)
        return -1;
    return argument_integer(arguments, "priority", -PRIORITY_MAX, PRIORITY_MAX, &campaign->priority,
                            err);
}

static int run_adjust(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct campaign campaign;
    char detail[128];

    if (!argument_text(arguments, "priority") && !argument_text(arguments, "budget"))
        return FAIL_AS(err, ERROR_USAGE, "give --priority N, --budget TIME or both");
    if (hold_campaign(&act, arguments, "adjust", &campaign, err) < 0 ||
        read_adjustment(arguments, &campaign, err) < 0)
        return -1;
    TEXT_FORMAT(detail, "priority %" PRId64 ", budget %s", campaign.priority,
                campaign.budget_ms > 0 ? text_span(campaign.budget_ms).text : "none");
    act_record(&act, "adjust", campaign.name, detail);
    batch_add(act.batch, SQL_CAMPAIGN_ADJUST, P_INTEGER(campaign.id), P_INTEGER(campaign.priority),
              P_INTEGER(campaign.budget_ms));
    if (commit(&act, &campaign, NULL, err) < 0)
        return -1;
    if (cli_print_json(arguments, act.report))
        return EXIT_DONE;
    command_say("", "Campaign %s has %s.", campaign.name, detail);
    warn_of_budget(&campaign);
    return EXIT_DONE;
}

const struct command pause_command = {
    .name = "pause",
    ACT_ON("CAMPAIGN"),
    .summary = "Lease none of a campaign's jobs until it is resumed",
    .details = "Attempts under way finish, and their reruns count.",
    .run = run_pause,
};

const struct command resume_command = {
    .name = "resume",
    ACT_ON("CAMPAIGN"),
    .summary = "Let a paused campaign go on",
    .run = run_resume,
};

const struct command cancel_command = {
    .name = "cancel",
    ACT_ON("CAMPAIGN"),
    .summary = "End a campaign, and stop its attempts at once",
    .details = "The reruns that it has made still count. `reprise retry` takes it up again.",
    .run = run_cancel,
};

const struct command retry_command = {
    .name = "retry",
    ACT_ON("CAMPAIGN"),
    .summary = "Queue a campaign's abandoned, failed, reopened and cancelled records again",
    .details = "A record still gets at most four reruns from one campaign, and all of them count.",
    .run = run_retry,
};

const struct command adjust_command = {
    .name = "adjust",
    .operands = "CAMPAIGN",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Change a campaign's priority or budget",
    .options = {OPTIONS({"priority", "N", "higher goes first"},
                        {"budget", "TIME", "the new total of device time, such as 20h, or none"}),
                act_reason_option, cli_database_option, command_json_option},
    .run = run_adjust,
};

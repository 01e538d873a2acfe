/* What an operator does to a campaign. All but a retry change one row, whatever its size. */
#include <inttypes.h>

#include "coordinator/cli/act.h"
#include "coordinator/cli/hints.h"
#include "coordinator/evidence/next_step.h"
#include "coordinator/schedule/job.h"

static const struct act_rule rules[] = {
    {"pause", CAMPAIGN_RUNNING, CAMPAIGN_PAUSED},
    {"resume", CAMPAIGN_PAUSED, CAMPAIGN_RUNNING},
    {"cancel", CAMPAIGN_RUNNING, CAMPAIGN_CANCELLED},
    {"cancel", CAMPAIGN_PAUSED, CAMPAIGN_CANCELLED},
    {"retry", CAMPAIGN_RUNNING, CAMPAIGN_RUNNING},
    {"retry", CAMPAIGN_PAUSED, CAMPAIGN_PAUSED},
    {"retry", CAMPAIGN_CANCELLED, CAMPAIGN_RUNNING},
    {"adjust", CAMPAIGN_RUNNING, CAMPAIGN_RUNNING},
    {"adjust", CAMPAIGN_PAUSED, CAMPAIGN_PAUSED},
    {"adjust", CAMPAIGN_CANCELLED, CAMPAIGN_CANCELLED},
    {0},
};

struct held_campaign {
    const char *name;
    int64_t id;
    enum campaign_status state; /* After the act. */
    int64_t priority;
    int64_t budget_ms; /* 0 for none. */
    int64_t spent_ms;
    bool was_cancelled;
};

static const struct field campaign_fields[] =
    TABLE_OF(FIELD(held_campaign, id), FIELD(held_campaign, state, .names = campaign_status_names),
             FIELD(held_campaign, priority), FIELD(held_campaign, budget_ms),
             FIELD(held_campaign, spent_ms));

struct retried {
    int64_t records, jobs, need_new_campaign;
};

static const struct field retried_fields[] =
    TABLE_OF(FIELD(retried, records), FIELD(retried, jobs), FIELD(retried, need_new_campaign));

static int hold_campaign(struct act *act, const struct arguments *arguments, const char *name,
                         struct held_campaign *campaign, struct error *err)
{
    const char *operand = arguments->operands.items[0];

    *campaign = (struct held_campaign){operand};
    if (act_open(act, arguments, err) < 0 ||
        store_do(act->store, err, SQL_CAMPAIGN_HOLD, P_TEXT(operand)) < 0)
        return -1;

    const int found = store_read(act->store, FIRST_ROW(NULL, campaign_fields, campaign), err,
                                 SQL_CAMPAIGN_GET, P_TEXT(operand));
    if (found <= 0)
        return found < 0 ? -1 : hint_no_campaign(act->store, operand, err);
    campaign->was_cancelled = campaign->state == CAMPAIGN_CANCELLED;
    if (act_apply(rules, name, &campaign->state))
        return 0;
    return FAIL(err, "cannot %s campaign %s: it is %s", name, operand,
                campaign->was_cancelled ? "cancelled; `reprise retry` takes it up again"
                : campaign->state == CAMPAIGN_PAUSED
                    ? "paused already; `reprise resume` lets it go on"
                    : "not paused; `reprise status` says what it waits for");
}

static int commit(struct act *act, const struct held_campaign *campaign, struct error *err)
{
    batch_add(act->batch, SQL_CAMPAIGN_SET_STATE, P_INTEGER(campaign->id),
              P_TEXT(campaign_status_names[campaign->state]));
    return act_commit(act, err);
}

/* `retried` may be NULL. */
static bool print_json(const struct act *act, const struct held_campaign *campaign,
                       const struct retried *retried)
{
    json_t *more = retried ? fields_to_json(retried_fields, retried) : json_object();

    json_object_set_new(more, "state", json_string(campaign_status_names[campaign->state]));
    return act_print_json_take(act, more);
}

static void warn_of_budget(const struct held_campaign *campaign)
{
    if (budget_is_spent(campaign->budget_ms, campaign->spent_ms))
        command_say("", "Its budget is spent; raise it with `reprise adjust %s --budget TIME`.",
                    campaign->name);
}

static int change_state(const struct arguments *arguments, const char *name, const char *effect,
                        struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct held_campaign campaign;

    if (hold_campaign(&act, arguments, name, &campaign, err) < 0)
        return -1;
    act_record(&act, name, campaign.name, NULL);
    if (commit(&act, &campaign, err) < 0)
        return -1;
    if (print_json(&act, &campaign, NULL))
        return EXIT_DONE;
    command_say("", "Campaign %s %s.", campaign.name, effect);
    if (campaign.state == CAMPAIGN_RUNNING)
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
    struct held_campaign campaign;
    struct retried retried = {0};

    if (hold_campaign(&act, arguments, "retry", &campaign, err) < 0)
        return -1;
    act_record(&act, "retry", campaign.name, NULL);
    batch_read(act.batch, FIRST_ROW(NULL, retried_fields, &retried), SQL_CAMPAIGN_RETRY,
               P_INTEGER(campaign.id), P_INTEGER(CAMPAIGN_RERUNS_MAX));
    if (commit(&act, &campaign, err) < 0)
        return -1;
    if (print_json(&act, &campaign, &retried))
        return EXIT_DONE;

    const int64_t records = retried.records;
    const int64_t left = retried.need_new_campaign;
    const char *course = campaign.state == CAMPAIGN_PAUSED ? "stays paused" : "goes on";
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

static int read_adjustment(const struct arguments *arguments, struct held_campaign *campaign,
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
    struct held_campaign campaign;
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
    if (commit(&act, &campaign, err) < 0)
        return -1;
    if (print_json(&act, &campaign, NULL))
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

#include <stdio.h>

#include "coordinator/cli/view/forecast_view.h"
#include "coordinator/cli/watch.h"
#include "proto/identity.h"

static int read_request(const struct arguments *arguments, struct campaign_request *request,
                        struct error *err)
{
    int above_verified = 0;

    request->name = arguments->operands.items[0];
    if (!identity_is_name(request->name))
        return FAIL_AS(err, ERROR_USAGE, CAMPAIGN_NAME_RULE);
    if (argument_choice(arguments, "target", level_names + LEVEL_VERIFIED, &above_verified, err) <
            0 ||
        argument_integer(arguments, "priority", -PRIORITY_MAX, PRIORITY_MAX, &request->priority,
                         err) < 0)
        return -1;
    request->target = (enum level)(LEVEL_VERIFIED + above_verified);
    request->paired = argument_flag(arguments, "paired");
    return argument_span_ms(arguments, "budget", &request->budget_ms, err);
}

static int refuse_without_work(const struct plans *plans, enum level target, struct error *err)
{
    AUTO(buffer_free) struct buffer reasons = {0};

    if (plans->count == 0)
        return FAIL(err, "no record matches the selection, so nothing was enqueued");
    EACH (plan, *plans)
        if (plan->runnable || plan->record->level >= target)
            return 0;
    for (size_t i = 0; i < BLOCK_COUNT; i++) {
        bool applies = false;

        EACH (plan, *plans)
            applies = applies || plan->causes[i];
        if (applies)
            buffer_join(&reasons, ", ", block_names[i]);
    }
    return FAIL(err,
                "every selected record is blocked (%s); `reprise plan` with the same selectors "
                "gives the remedies",
                buffer_text(&reasons));
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO_FREE char *actor = cli_actor();
    struct campaign_request request = {.actor = actor};
    const bool wait = argument_flag(arguments, "wait");
    struct plans plans;
    double rate;

    if (read_request(arguments, &request, err) < 0 ||
        forecast_read_rate(arguments, &rate, err) < 0 ||
        cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_plan_selection(arguments, &catalog, &plans, err) < 0 ||
        refuse_without_work(&plans, request.target, err) < 0 ||
        campaign_enqueue(&catalog, &request, &plans, err) < 0)
        return -1;
    if (wait) {
        fprintf(stderr, "Enqueued %s. Ctrl-C leaves it running.\n", request.name);
        if (watch(arguments, &catalog.store, &(struct watch_request){request.name, true, stderr},
                  err) < 0)
            return -1;
    }
    return watch_show_campaign(arguments, catalog.store, request.name, wait, rate, err);
}

const struct command enqueue_command = {
    .name = "enqueue",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Start a campaign that reruns the selected records",
    .details =
        "Without a selector it takes every record. --wait ends when the campaign is done, or\n"
        "when nothing runs and the budget or the approved hardware rules out the rest. It\n"
        "exits with 3 if a record, a blocked one included, is short of the target.",
    .options = {OPTIONS({"target", "LEVEL", "verified (the default) or replicated"},
                        {"priority", "N", "higher goes first (default 0)"},
                        {"budget", "TIME", "lease no job after this much device time, such as 10h"},
                        {"paired", NULL, "rerun each group in rounds on one device, for its order"},
                        {"wait", NULL, "follow the campaign to its end"}),
                forecast_rate_option, cli_selector_options, cli_libraries_option,
                cli_database_option, command_json_option},
    .run = run,
};

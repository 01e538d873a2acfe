/* The weekly job. A step that fails for a cause outside the database stops no later one. */
#include <stdio.h>

#include "coordinator/cli/fetching.h"
#include "coordinator/cli/view/sync_view.h"
#include "coordinator/sources/checkouts.h"
#include "proto/identity.h"

struct sync_run {
    const struct arguments *arguments;
    struct catalog catalog;
    struct api api;
    struct selection selection;
    size_t limit;
    struct plans plans;     /* Of the selection, without its limit. */
    struct records hopeful; /* Of those, the first that lack nothing but, at most, a package. */
    struct sync_report report;
};

static void sync_run_free(struct sync_run *run)
{
    free(run->report.approved.items);
    free(run->report.awaiting_approval.items);
    free(run->report.faults.items);
    records_free(&run->hopeful);
    selection_free(&run->selection);
    api_close(&run->api);
    catalog_close(&run->catalog);
}

static int read_request(const struct arguments *arguments, struct top_up_request *request,
                        struct error *err)
{
    int ignored;

    request->name = arguments->operands.items[0];
    request->target = argument_text(arguments, "target");
    request->priority = request->weekly_ms = NO_INTEGER;
    if (!identity_is_name(request->name))
        return FAIL_AS(err, ERROR_USAGE, CAMPAIGN_NAME_RULE);
    if (text_equal(argument_text(arguments, "budget"), "none"))
        request->weekly_ms = 0;
    else if (argument_span_ms(arguments, "budget", &request->weekly_ms, err) < 0)
        return -1;
    if (argument_choice(arguments, "target", level_names + LEVEL_VERIFIED, &ignored, err) < 0)
        return -1;
    return argument_integer(arguments, "priority", -PRIORITY_MAX, PRIORITY_MAX, &request->priority,
                            err);
}

static void note_fault(struct sync_run *run, const struct error *fault)
{
    command_report(fault);
    *LIST_ADD(&run->report.faults) = arena_strdup(&run->catalog.arena, fault->text);
}

static int take_export(struct sync_run *run, struct error *err)
{
    struct store *store = run->catalog.store;
    struct sync_report *report = &run->report;
    struct error why;
    AUTO_FREE char *path = fetching_export(&run->api, &why);
    int64_t before = 0;

    if (store_read(store, FIRST_VALUE(NULL, "records", &before), err, SQL_SYNC_WITHDRAWN) < 0)
        return -1;
    report->has_export =
        path && import_source(store, &(struct intake_source){path}, &report->imported, &why) == 0;
    if (!report->has_export) {
        error_wrap(&why, "going on without a new export");
        note_fault(run, &why);
    }
    if (store_read(store, FIRST_VALUE(NULL, "records", &report->withdrawn), err,
                   SQL_SYNC_WITHDRAWN) < 0)
        return -1;
    report->withdrawn -= before;
    return 0;
}

/* A limit must not go to the runnable records here, or no better one would ever become so. */
static int plan(struct sync_run *run, struct error *err)
{
    if (cli_plan(run->arguments, &run->catalog, &run->selection, &run->plans, err) < 0)
        return -1;
    run->hopeful.count = run->report.awaiting_approval.count = 0;
    EACH (plan, run->plans) {
        const struct record *record = plan->record;
        const bool awaits = plan_lacks_only_package(plan);

        if ((!awaits && !plan->runnable) || run->hopeful.count == run->limit)
            continue;
        *LIST_ADD(&run->hopeful) = *record;
        if (awaits)
            *LIST_ADD(&run->report.awaiting_approval) =
                (struct awaiting_record){record->digest, record->name, record->source,
                                         record->claimed_rank, plan->causes[BLOCK_NO_PACKAGE]};
    }
    return 0;
}

static int select_and_fetch(struct sync_run *run, struct error *err)
{
    if (cli_read_selection(run->arguments, &run->catalog, &run->selection, &run->limit, err) < 0 ||
        plan(run, err) < 0)
        return -1;
    return source_files_fetch(&run->catalog, &run->api, &run->hopeful, &run->report.sources, err);
}

static int approve(struct sync_run *run, const char *actor, struct error *err)
{
    AUTO(strings_free) struct strings roots = {0};
    struct error why;

    argument_list(run->arguments, "approve", &roots);
    EACH (root, roots) {
        AUTO(checkout_import_free)
        struct checkout_import checkout = {&run->catalog, *root, actor, &run->hopeful};
        int64_t bound = 0;

        if (checkouts_import(&checkout, &why) < 0) {
            error_wrap(&why, "approved nothing from %s", *root);
            note_fault(run, &why);
            continue;
        }
        EACH (entry, checkout.entries)
            bound += entry->bound;
        *LIST_ADD(&run->report.approved) = (struct approved_checkout){
            arena_strdup(&run->catalog.arena, *root), checkout.source,
            (int64_t)checkout.entries.count, bound, checkout.new_packages};
    }
    return roots.count > 0 && run->plans.count > 0 ? plan(run, err) : 0;
}

static int tell(struct sync_run *run, const char *name, struct error *err)
{
    struct catalog *catalog = &run->catalog;
    struct sync_report *report = &run->report;

    if (snapshot_read(catalog->store, name, &catalog->arena, &report->snapshot, err) < 0 ||
        news_read(catalog->store, name, &catalog->arena, &report->news, err) < 0)
        return -1;
    if (argument_flag(run->arguments, "json"))
        cli_print_take(sync_view_json(report));
    else
        sync_view_print(report);
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL(err, "cannot print the news; the next sync has it again");
    return news_mark_told(catalog->store, name, &report->news, err);
}

static int run_sync(const struct arguments *arguments, struct error *err)
{
    AUTO(sync_run_free) struct sync_run run = {arguments, .api = fetching_open(arguments)};
    AUTO_FREE char *actor = cli_actor();
    struct top_up_request request = {.actor = actor};

    if (read_request(arguments, &request, err) < 0 ||
        cli_open_catalog(arguments, &run.catalog, err) < 0 ||
        top_up_check(run.catalog.store, &request, err) < 0 || take_export(&run, err) < 0 ||
        select_and_fetch(&run, err) < 0 || approve(&run, actor, err) < 0)
        return -1;
    cli_narrow_plans(arguments, run.limit, &run.plans);
    run.report.selected = (int64_t)run.plans.count;
    if (top_up(&run.catalog, &request, &run.plans, &run.report.counts, err) < 0 ||
        tell(&run, request.name, err) < 0)
        return -1;
    return run.report.faults.count > 0 ? EXIT_FAILED : EXIT_DONE;
}

const struct command sync_command = {
    .name = "sync",
    .operands = "NAME",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Fetch what is new on KernelIndex, and top up a standing campaign",
    .details =
        "It is made for a weekly timer, and does not wait for the reruns. A record that has\n"
        "failed is tried again only with another package, profile or environment. It\n"
        "prints what awaits approval, and the disputes and reversals since the last sync.",
    .options = {OPTIONS(
                    {"budget", "TIME", "device time for each calendar week, such as 10h, or none"},
                    {"approve", "CHECKOUT", "approve the selected records' code, unread", true},
                    {"target", "LEVEL", "verified (the default) or replicated"},
                    {"priority", "N", "higher goes first (default 0)"}),
                cli_selector_options, cli_libraries_option, fetching_api_option,
                cli_database_option, command_json_option},
    .run = run_sync,
};

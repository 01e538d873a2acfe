#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/forecast_view.h"
#include "coordinator/cli/view/plan_view.h"

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(demand_free) struct demand demand = {0};
    struct online_slots slots = {0};
    struct forecast estimate;
    struct plans plans;
    double rate;

    if (forecast_read_rate(arguments, &rate, err) < 0 ||
        cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_plan_selection(arguments, &catalog, &plans, err) < 0 ||
        waiting_read_slots(catalog.store, &catalog.arena, &slots, err) < 0 ||
        forecast_of_plans(&catalog, &plans, &slots, &estimate, err) < 0)
        return -1;
    estimate.rate = rate;
    demand_count(&demand, &plans, &slots);
    if (argument_flag(arguments, "json"))
        return cli_print_take(plan_view_json(&demand, &estimate));
    plan_view_print(&demand, &estimate);
    return EXIT_DONE;
}

const struct command plan_command = {
    .name = "plan",
    .operands = "",
    .summary = "Say which records can be rerun, at what cost, and what blocks the others",
    .details = "Without a selector it takes every record. It lists the environments, clocks and\n"
               "input files that they need, as far as that is known before a package is added.",
    .options = {forecast_rate_option, cli_selector_options, cli_libraries_option,
                cli_database_option, command_json_option},
    .run = run,
};

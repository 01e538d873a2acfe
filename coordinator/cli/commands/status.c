#include "coordinator/cli/view/campaign_view.h"
#include "coordinator/cli/view/trust_view.h"
#include "coordinator/cli/watch.h"

static int list(const struct arguments *arguments, struct store *store, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    struct campaigns campaigns = {0};
    struct listed_doubts doubts = {0};
    struct time_parts time = {0};
    struct leadership leadership = {0};

    if (snapshot_read_all(store, &arena, &campaigns, &leadership, err) < 0 ||
        store_read(store, ALL_ROWS(&arena, listed_doubt_fields, &doubts), err,
                   SQL_DOUBTS_OF_CAMPAIGN, P_TEXT(NULL)) < 0 ||
        store_read(store, ALL_ROWS(&arena, time_part_fields, &time), err, SQL_CAMPAIGN_TIME,
                   P_TEXT(NULL)) < 0)
        return -1;
    if (argument_flag(arguments, "json")) {
        json_t *report = campaign_view_json_of_all(&campaigns, &leadership);

        json_object_set_new(report, "doubts", fields_list_to_json(listed_doubt_fields, &doubts));
        json_object_set_new(report, "time", time_parts_to_json(&time));
        return cli_print_take(report);
    }
    campaign_view_print_all(&campaigns, &leadership);
    if (campaigns.count > 0 && time.items[0].seconds > 0) {
        command_print("\n");
        campaign_view_print_time(&time, "The fleet's slots");
    }
    trust_view_print_doubts(&doubts);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const bool watching = argument_flag(arguments, "watch");
    const bool json = argument_flag(arguments, "json");
    const char *name = arguments->operands.count ? arguments->operands.items[0] : NULL;
    const struct watch_request request = {name, false, json ? stderr : stdout};

    if (watching && json && !name)
        return FAIL_AS(err, ERROR_USAGE,
                       "--watch without a CAMPAIGN has no end, and so no JSON; name one");

    AUTO_STORE struct store *store = cli_connect(arguments, err);
    if (!store || (watching && watch(arguments, &store, &request, err) < 0))
        return -1;
    return name ? watch_show_campaign(arguments, store, name, watching, 0, err)
                : list(arguments, store, err);
}

const struct command status_command = {
    .name = "status",
    .operands = "[CAMPAIGN]",
    .operands_max = 1,
    .summary = "List the campaigns, or show one with its records",
    .details = "With a CAMPAIGN, --watch ends and exits as `enqueue --wait` does. Without one, it\n"
               "goes on until Ctrl-C.",
    .options = {OPTIONS({"watch", NULL, "follow every slot's job and phase, and each rerun"}),
                cli_database_option, command_json_option},
    .run = run,
};

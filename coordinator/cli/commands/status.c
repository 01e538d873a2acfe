#include "coordinator/campaign/forecast.h"
#include "coordinator/campaign/snapshot.h"
#include "coordinator/cli/view/campaign_view.h"
#include "coordinator/cli/watch.h"

static void add_span(struct table *table, const json_t *row, const char *path)
{
    const double seconds = json_doc_number(row, path, 0);

    table_cell(table, "%s", seconds > 0 ? text_span((int64_t)(seconds * 1000)).text : "-");
}

static void print_campaigns(const json_t *campaigns)
{
    static const char *const counts[] = {"records", "at_target", "disputed", "blocked", "pending"};
    static const char *const held_up[] = {"paused", "stalled", "out_of_budget", NULL};
    struct table table;
    size_t index;
    json_t *row;

    if (json_array_size(campaigns) == 0)
        command_say("", "There is no campaign yet; `reprise enqueue NAME` starts one.");
    table_start(&table,
                "CAMPAIGN|STATE|~TARGET|>RECORDS|>AT TARGET|>DISPUTED|>BLOCKED|>PENDING|>SPENT");
    json_array_foreach (campaigns, index, row) {
        const char *state = snapshot_state(row);

        table_cell(&table, "%s", json_doc_text(row, "name"));
        table_cell(&table, "%s", state);
        if (text_index(held_up, state) >= 0)
            table_tone(&table, TONE_WARNING);
        table_cell(&table, "%s", json_doc_text(row, "target"));
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            table_cell(&table, "%s", text_count(json_doc_integer(row, counts[i], 0)).text);
        add_span(&table, row, "spent_seconds");
    }
    table_finish(&table);
}

static void print_estimates(const json_t *campaigns)
{
    const char *gap = "\n";
    size_t index;
    json_t *row;

    json_array_foreach (campaigns, index, row) {
        AUTO(buffer_free) struct buffer text = {0};

        forecast_describe(json_doc_at(row, "estimate"), &text);
        if (text.size == 0)
            continue;
        command_print("%s", gap);
        command_say("", "Campaign %s. %s", json_doc_text(row, "name"), text.data);
        gap = "";
    }
}

static int list(const struct arguments *arguments, struct store *store, struct error *err)
{
    json_auto_t *leader = store_ask(store, err, SQL_LEADER_STATUS);
    json_auto_t *slots = leader ? store_ask(store, err, SQL_SLOTS_ONLINE) : NULL;
    json_auto_t *campaigns = slots ? store_ask(store, err, SQL_CAMPAIGNS_LIST, P_TEXT(NULL)) : NULL;
    const bool leading = json_doc_flag(json_array_get(leader, 0), "leading");
    size_t index;
    json_t *row;

    if (!campaigns)
        return -1;
    json_array_foreach (campaigns, index, row) {
        if (json_object_set_new(row, "estimate",
                                forecast_of_campaign(store, row, leading, slots, err)) < 0 ||
            snapshot_add_ruled_out(store, row, err) < 0)
            return -1;
        json_object_del(row, "lanes");
    }

    json_auto_t *report =
        json_pack("{sb sO}", "coordinator_leading", leading, "campaigns", campaigns);
    if (cli_print_json(arguments, report))
        return EXIT_DONE;
    print_campaigns(campaigns);
    print_estimates(campaigns);
    if (!leading)
        command_say("", "No coordinator leads; start reprise-coordinator.");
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
    return name ? campaign_view_show(arguments, store, name, watching, err)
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

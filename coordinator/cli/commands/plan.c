#include "coordinator/campaign/demand.h"
#include "coordinator/campaign/forecast.h"
#include "coordinator/cli/cli.h"

enum {
    ROWS_SHOWN_MAX = 15
};

static json_t *make_report(const struct plans *plans, const json_t *slots)
{
    json_t *report = json_pack("{sI si si s{} s{}}", "records", (json_int_t)plans->count,
                               "runnable", 0, "blocked_records", 0, "blocked", "levels");

    for (size_t i = 0; i < BLOCK_COUNT; i++)
        json_doc_tally(json_doc_at(report, "blocked"), block_names[i], 0);
    for (size_t i = 0; level_names[i]; i++)
        json_doc_tally(json_doc_at(report, "levels"), level_names[i], 0);
    EACH (plan, *plans) {
        json_doc_tally(report, plan->runnable ? "runnable" : "blocked_records", 1);
        json_doc_tally(json_doc_at(report, "levels"), level_names[plan->record->level], 1);
        for (size_t i = 0; i < BLOCK_COUNT; i++)
            json_doc_tally(json_doc_at(report, "blocked"), block_names[i], plan->causes[i] != NULL);
    }
    json_object_update_new(report, demand_describe(plans, slots));
    return report;
}

static void fill_need(struct table *table, const json_t *group)
{
    table_cell(table, "%s", json_doc_text(group, "need"));
    table_cell(table, "%s", json_doc_text_or(group, "waiting", "a slot fits"));
}

static void fill_environment(struct table *table, const json_t *group)
{
    AUTO(buffer_free) struct buffer software = {0};
    const char *name;
    size_t index;
    json_t *value;

    json_array_foreach (json_doc_at(group, "toolchains"), index, value) {
        buffer_join(&software, ", ", json_string_value(value));
        buffer_puts(&software, " toolchain");
    }
    json_object_foreach (json_doc_at(group, "libraries"), name, value) {
        buffer_join(&software, ", ", name);
        if (!text_equal(json_string_value(value), NEED_ANY_VERSION))
            buffer_printf(&software, " %s", json_string_value(value));
    }
    table_cell(table, "%s", json_doc_text(group, "product"));
    table_cell(table, "%s", buffer_text(&software));
    table_cell(table, "%s", json_doc_text_or(group, "lacks", "a slot has it"));
}

static void fill_clocks(struct table *table, const json_t *group)
{
    const struct clocks clocks = clocks_decode(json_doc_at(group, "clocks"));

    table_cell(table, "%s", json_doc_text(group, "product"));
    table_cell(table, "%s", clocks_describe(&clocks).text);
    table_cell(table, "%s", json_doc_text_or(group, "lacks", "a slot has them"));
}

static void fill_inputs(struct table *table, const json_t *group)
{
    table_cell(table, "%s", json_doc_text(group, "product"));
    table_cell(table, "%s of %s, %.1f MB",
               text_count((int64_t)json_array_size(json_doc_at(group, "files"))).text,
               json_doc_text(group, "problem"), json_doc_number(group, "bytes", 0) / 1e6);
    table_cell(table, "%s", json_doc_text_or(group, "lacks", "a slot has them"));
}

/* `fill` writes the cells after the count of records. */
static void print_groups(const json_t *groups, const char *titles,
                         void (*fill)(struct table *table, const json_t *group))
{
    const size_t count = json_array_size(groups);
    struct table table;

    if (count == 0)
        return;
    command_print("\n");
    table_start(&table, titles);
    for (size_t i = 0; i < count && i < ROWS_SHOWN_MAX; i++) {
        table_cell(&table, "%s",
                   text_count(json_doc_integer(json_array_get(groups, i), "records", 0)).text);
        fill(&table, json_array_get(groups, i));
    }
    table_finish(&table);
    if (count > ROWS_SHOWN_MAX)
        command_print("… and %zu more, which --json lists.\n", count - ROWS_SHOWN_MAX);
}

static void print_report(const json_t *report)
{
    const int64_t records = json_doc_integer(report, "records", 0);
    const int64_t blocked = json_doc_integer(report, "blocked_records", 0);
    struct table table;

    if (records == 0) {
        command_print("No record matches the selection.\n");
        return;
    }
    command_print("%s record%s: %s runnable, %s blocked.\n", text_count(records).text,
                  text_plural(records), text_count(records - blocked).text,
                  text_count(blocked).text);
    forecast_print(json_doc_at(report, "estimate"));
    print_groups(json_doc_at(report, "needs"), ">RUNNABLE|NEEDS|FLEET", fill_need);
    /* One runnable need says it all. */
    if (blocked > 0 || json_array_size(json_doc_at(report, "needs")) > 1) {
        print_groups(json_doc_at(report, "environments"), ">RECORDS|PRODUCT|ENVIRONMENT|FLEET",
                     fill_environment);
        print_groups(json_doc_at(report, "clocks"), ">RECORDS|PRODUCT|CLOCKS|FLEET", fill_clocks);
    }
    print_groups(json_doc_at(report, "inputs"), ">RECORDS|PRODUCT|INPUT FILES|FLEET", fill_inputs);
    if (blocked == 0)
        return;
    command_print("\n");
    table_start(&table, ">BLOCKED|REASON|REMEDY");
    for (enum block block = 0; block < BLOCK_COUNT; block++) {
        const int64_t count =
            json_doc_integer(json_doc_at(report, "blocked"), block_names[block], 0);
        AUTO_FREE char *remedy = plan_remedy(block, "RECORD");

        if (count == 0)
            continue;
        table_cell(&table, "%s", text_count(count).text);
        table_cell(&table, "%s", block_names[block]);
        table_cell(&table, "%s", remedy);
    }
    table_finish(&table);
    command_print("\n");
    command_say("", "A record counts under each reason that applies; `reprise explain RECORD` "
                    "gives its own.");
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    json_auto_t *slots = NULL;
    struct plans plans;

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_plan_selection(arguments, &catalog, &plans, err) < 0 ||
        !(slots = store_ask(catalog.store, err, SQL_SLOTS_ONLINE)))
        return -1;

    json_auto_t *report = make_report(&plans, slots);
    if (json_object_set_new(report, "estimate",
                            forecast_of_plans(catalog.store, &plans, slots, err)) < 0)
        return -1;
    if (!cli_print_json(arguments, report))
        print_report(report);
    return EXIT_DONE;
}

const struct command plan_command = {
    .name = "plan",
    .operands = "",
    .summary = "Say which records can be rerun, and what blocks the others",
    .details = "Without a selector it takes every record. It lists the environments, clocks and\n"
               "input files that they need, as far as that is known before a package is added.",
    .options = {cli_selector_options, cli_libraries_option, cli_database_option,
                command_json_option},
    .run = run,
};

#include "coordinator/cli/view/plan_view.h"

#include <inttypes.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/forecast_view.h"

enum {
    ROWS_SHOWN_MAX = 15
};

static const struct field file_fields[] =
    TABLE_OF(FIELD(demanded_file, path), FIELD(demanded_file, digest), FIELD(demanded_file, bytes),
             FIELD(demanded_file, in_fleet));

static const struct {
    const char *key, *titles, *when_met;
} parts[] = {
    [DEMAND_NEED] = {"needs", ">RUNNABLE|NEEDS|FLEET", "a slot fits"},
    [DEMAND_ENVIRONMENT] = {"environments", ">RECORDS|PRODUCT|ENVIRONMENT|FLEET", "a slot has it"},
    [DEMAND_CLOCKS] = {"clocks", ">RECORDS|PRODUCT|CLOCKS|FLEET", "a slot has them"},
    [DEMAND_INPUTS] = {"inputs", ">RECORDS|PRODUCT|INPUT FILES|FLEET", "a slot has them"},
};

static char *describe_environment(const struct need *need)
{
    struct buffer text = {0};

    for (size_t i = 0; i < text_list_count(need->toolchains); i++) {
        buffer_join(&text, ", ", text_list_at(need->toolchains, i));
        buffer_puts(&text, " toolchain");
    }
    EACH_VERSION (name, need->libraries) {
        buffer_join(&text, ", ", name);
        if (!text_equal(versions_get(need->libraries, name), NEED_ANY_VERSION))
            buffer_printf(&text, " %s", versions_get(need->libraries, name));
    }
    return buffer_release(&text);
}

/* The caller frees it. */
static char *describe(const struct demand_group *group, enum demand_part part)
{
    const struct need *need = &group->example->need;

    if (part == DEMAND_NEED)
        return need_describe(need);
    if (part == DEMAND_ENVIRONMENT)
        return describe_environment(need);
    if (part == DEMAND_CLOCKS)
        return xstrdup(clocks_describe(&need->clocks).text);
    return xasprintf("%s of %s, %.1f MB", text_count((int64_t)group->files.count).text,
                     group->example->problem->name, (double)group->bytes / 1e6);
}

static void print_rest(size_t count)
{
    if (count > ROWS_SHOWN_MAX)
        command_print("… and %zu more, which --json lists.\n", count - ROWS_SHOWN_MAX);
}

static void print_groups(const struct demand *demand, enum demand_part part)
{
    const size_t count = demand->groups[part].count;
    struct table table;

    if (count == 0)
        return;
    command_print("\n");
    table_start(&table, parts[part].titles);
    for (size_t i = 0; i < count && i < ROWS_SHOWN_MAX; i++) {
        const struct demand_group *group = demand->groups[part].items[i];
        AUTO_FREE char *asked = describe(group, part);

        table_cell(&table, "%s", text_count(group->records).text);
        if (part != DEMAND_NEED)
            table_cell(&table, "%s", group->example->need.product);
        table_cell(&table, "%s", asked);
        table_cell(&table, "%s", group->lacks ?: parts[part].when_met);
    }
    table_finish(&table);
    print_rest(count);
}

static void print_tied(const struct demand *demand)
{
    static const char *const verbs[TIE_COUNT] = {"installs", "pins", "names"};
    struct table table;

    if (demand->tied.count == 0)
        return;
    command_print("\n");
    table_start(&table, ">RECORDS|>PACKAGE|FOR|ITS CODE");
    for (size_t i = 0; i < demand->tied.count && i < ROWS_SHOWN_MAX; i++) {
        const struct tied_package *package = demand->tied.items[i];
        AUTO(buffer_free) struct buffer does = {0};

        for (enum tie tie = 0; tie < TIE_COUNT; tie++) {
            const struct text_list ties = package->example->candidate->traits->ties[tie];

            if (text_list_count(ties) > 0)
                buffer_join(&does, "; ", verbs[tie]);
            for (size_t place = 0; place < text_list_count(ties); place++) {
                const char *text = text_list_at(ties, place);

                buffer_join(&does, place ? ", " : " ",
                            text_equal(text, TIES_UNNAMED) ? "something unnamed" : text);
            }
        }
        table_cell(&table, "%s", text_count(package->records).text);
        table_cell(&table, "%" PRId64, package->example->package);
        table_cell(&table, "%s", package->example->record->name);
        table_cell(&table, "%s", does.data);
    }
    table_finish(&table);
    print_rest(demand->tied.count);
    command_say("", "These need what their source's machine had, and the sandbox has no network. "
                    "See `reprise environments`.");
}

void plan_view_print(const struct demand *demand, const struct forecast *estimate)
{
    const int64_t blocked = demand->records - demand->runnable;
    struct table table;

    if (demand->records == 0) {
        command_print("No record matches the selection.\n");
        return;
    }
    command_print("%s record%s: %s runnable, %s blocked.\n", text_count(demand->records).text,
                  text_plural(demand->records), text_count(demand->runnable).text,
                  text_count(blocked).text);
    forecast_print(estimate);
    print_groups(demand, DEMAND_NEED);
    /* One runnable need says it all. */
    if (blocked > 0 || demand->groups[DEMAND_NEED].count > 1) {
        print_groups(demand, DEMAND_ENVIRONMENT);
        print_groups(demand, DEMAND_CLOCKS);
    }
    print_groups(demand, DEMAND_INPUTS);
    print_tied(demand);
    if (blocked == 0)
        return;
    command_print("\n");
    table_start(&table, ">BLOCKED|REASON|REMEDY");
    for (enum block block = 0; block < BLOCK_COUNT; block++) {
        const int64_t count = demand->blocked[block];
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

static json_t *group_to_json(const struct demand_group *group, enum demand_part part)
{
    const struct need *need = &group->example->need;
    AUTO_FREE char *described = part == DEMAND_NEED ? need_describe(need) : NULL;
    json_t *entry = json_pack("{ss sI sI}", "product", need->product, "records",
                              (json_int_t)group->records, "runnable", (json_int_t)group->runnable);

    if (part == DEMAND_NEED)
        json_object_set_new(entry, "need", json_string(described));
    else if (part == DEMAND_ENVIRONMENT)
        json_object_update_new(entry, json_pack("{sO sO}", "toolchains", need->toolchains.list,
                                                "libraries", need->libraries.object));
    else if (part == DEMAND_CLOCKS)
        json_object_set_new(entry, "clocks", clocks_encode(&need->clocks));
    else
        json_object_update_new(entry, json_pack("{sI ss so}", "bytes", (json_int_t)group->bytes,
                                                "problem", group->example->problem->name, "files",
                                                fields_list_to_json(file_fields, &group->files)));
    json_object_set_new(entry, part == DEMAND_NEED ? "waiting" : "lacks",
                        json_pack("s?", group->lacks));
    return entry;
}

static json_t *counts_to_json(const char *const *names, const int64_t *counts, size_t count)
{
    json_t *object = json_object();

    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, names[i], json_integer(counts[i]));
    return object;
}

static json_t *tied_to_json(const struct demand *demand)
{
    json_t *list = json_array();

    EACH (package, demand->tied) {
        const struct plan *plan = (*package)->example;
        json_t *entry = json_pack("{sI ss sI ss}", "package", (json_int_t)plan->package, "name",
                                  plan->candidate->name, "records", (json_int_t)(*package)->records,
                                  "first_record", plan->record->digest);

        for (enum tie tie = 0; tie < TIE_COUNT; tie++)
            json_object_set(entry, tie_names[tie], plan->candidate->traits->ties[tie].list);
        json_array_append_new(list, entry);
    }
    return list;
}

json_t *plan_view_json(const struct demand *demand, const struct forecast *estimate)
{
    /* clang-format off */
    json_t *report = json_pack("{sI sI sI so so}",
        "records", (json_int_t)demand->records,
        "runnable", (json_int_t)demand->runnable,
        "blocked_records", (json_int_t)(demand->records - demand->runnable),
        "blocked", counts_to_json(block_names, demand->blocked, COUNT_OF(demand->blocked)),
        "levels", counts_to_json(level_names, demand->levels, COUNT_OF(demand->levels)));
    /* clang-format on */

    for (enum demand_part part = 0; part < DEMAND_PART_COUNT; part++) {
        json_t *list = json_array();

        EACH (group, demand->groups[part])
            json_array_append_new(list, group_to_json(*group, part));
        json_object_set_new(report, parts[part].key, list);
    }
    json_object_set_new(report, "tied_packages", tied_to_json(demand));
    json_object_set_new(report, "estimate", forecast_to_json(estimate, false));
    return report;
}

#include <inttypes.h>

#include "coordinator/audit/audit_run.h"
#include "coordinator/audit/derived.h"
#include "coordinator/audit/earlier.h"
#include "coordinator/audit/tables.h"
#include "coordinator/cli/cli.h"

enum {
    SHOWN_MAX = 40 /* Lines of each list; --json has all. */
};

static void print_rest(size_t count)
{
    if (count > SHOWN_MAX)
        command_print("… and %s more; --json lists all\n",
                      text_count((int64_t)count - SHOWN_MAX).text);
}

static void print_levels(const struct audit *audit)
{
    struct table table = {0};

    command_say("",
                "These levels follow from the reruns in the export. That it has them all is the "
                "operator's word.");
    command_print("\n");
    table_start(&table, "RECORD|~NAME|>RERUNS|LEVEL|WITHOUT VOIDS|WITHOUT VOIDS OR VOUCHES");
    for (size_t i = 0; i < audit->records.count && i < SHOWN_MAX; i++) {
        const struct audited_record *record = &audit->records.items[i];

        table_cell(&table, "%s", digest_short(record->original.digest).text);
        table_cell(&table, "%s", record->original.name);
        table_cell(&table, "%zu", record->reruns);
        table_cell(&table, "%s%s", level_names[record->standing.level],
                   record->standing.disputed ? ", disputed" : "");
        table_cell(&table, "%s", level_names[record->without_voids]);
        table_cell(&table, "%s", level_names[record->without_word]);
    }
    table_finish(&table);
    print_rest(audit->records.count);
}

static void print_orders(const struct audit *audit)
{
    struct table table = {0};

    if (json_array_size(audit->orders) == 0)
        return;
    command_print("\n");
    table_start(&table, "GROUP|~CAMPAIGN|>RECORDS|>ROUNDS|CLAIMED ORDER");
    for (size_t i = 0; i < json_array_size(audit->orders) && i < SHOWN_MAX; i++) {
        const json_t *row = json_array_get(audit->orders, i);

        table_cell(&table, "%s", digest_short(json_doc_text(row, "group")).text);
        table_cell(&table, "%s", json_doc_text(row, "campaign"));
        table_cell(&table, "%zu", json_array_size(json_doc_at(row, "records")));
        table_cell(&table, "%" PRId64, json_doc_integer(row, "rounds", 0));
        table_cell(&table, "%s", json_doc_text(row, "order"));
    }
    table_finish(&table);
    print_rest(json_array_size(audit->orders));
}

/* A long list ends with counts, so that no kind can hide in it. */
static void print_assumptions(const struct audit *audit)
{
    json_auto_t *kinds = json_object();
    const char *kind;
    json_t *count;

    command_print("\nOn the operator's word:\n");
    EACH (assumption, audit->assumptions) {
        if (assumption->record)
            json_doc_tally(kinds, assumption->kind, 1);
        if (assumption - audit->assumptions.items >= SHOWN_MAX)
            continue;
        command_print("  ");
        if (assumption->record)
            command_print("%s, rerun %" PRId64 ": ", digest_short(assumption->record).text,
                          assumption->rerun);
        command_print("%s\n", assumption->text);
    }
    print_rest(audit->assumptions.count);
    json_object_foreach (audit->assumptions.count > SHOWN_MAX ? kinds : NULL, kind, count)
        command_print("  %s of the kind %s\n", text_count(json_integer_value(count)).text, kind);
}

static void print_passed(const struct audit *audit)
{
    const int64_t records = (int64_t)audit->records.count;
    const int64_t signatures = (int64_t)audit->verdicts.count;
    int64_t resting = 0;

    EACH (record, audit->records)
        resting += record->standing.level > record->without_word;
    print_levels(audit);
    print_orders(audit);
    print_assumptions(audit);
    command_print("\nThe export holds: %s signature%s, %s level%s. Higher for a vouch, a void or a "
                  "name: %s.\n",
                  text_count(signatures).text, text_plural(signatures), text_count(records).text,
                  text_plural(records), text_count(resting).text);
}

static int refuse(const struct audit *audit, struct error *err)
{
    const size_t count = audit->problems.count;

    for (size_t i = 0; i < count && i < SHOWN_MAX; i++) {
        error_set(err, ERROR_FAILED, "%s: %s", audit->problems.items[i].file,
                  audit->problems.items[i].problem);
        command_report(err);
    }
    return FAIL(err, "the export %s does not hold: %zu problem%s%s", audit->folder, count,
                text_plural((int64_t)count),
                count > SHOWN_MAX ? ", all of which --json lists" : "");
}

static json_t *problem_at(const struct audit *audit, size_t place)
{
    const struct audit_problem *found = &audit->problems.items[place];

    return json_pack("{ss ss}", "file", found->file, "problem", found->problem);
}

static json_t *assumption_at(const struct audit *audit, size_t place)
{
    const struct assumption *assumption = &audit->assumptions.items[place];

    return json_pack("{ss ss* so* ss}", "kind", assumption->kind, "record", assumption->record,
                     "rerun", assumption->record ? json_integer(assumption->rerun) : NULL, "text",
                     assumption->text);
}

/* Row by row, since all of them together would take more memory than the audit. */
static void print_member(const struct audit *audit, const char *key, table_row *row_at,
                         size_t count)
{
    printf(",\n\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        json_auto_t *row = row_at(audit, i);

        fputs(i ? "," : "", stdout);
        json_doc_print(row);
    }
    fputs("]", stdout);
}

static void print_json(const struct audit *audit)
{
    const bool holds = audit->problems.count == 0;

    printf("{\"holds\": %s", holds ? "true" : "false");
    print_member(audit, "problems", problem_at, audit->problems.count);
    if (holds) {
        print_member(audit, "records", tables_level_at, audit->records.count);
        print_member(audit, "reruns", tables_verdict_at, audit->verdicts.count);
        print_member(audit, "operators_word", assumption_at, audit->assumptions.count);
        print_member(audit, "groups", tables_order_at, json_array_size(audit->orders));
    }
    puts("}");
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *folder = arguments->operands.items[0];
    AUTO(strings_free) struct strings earlier = {0};
    AUTO(audit_close) struct audit audit = {0};

    if (!argument_flag(arguments, "keys"))
        return FAIL_AS(err, ERROR_USAGE,
                       "missing --keys FILE, with the workers' keys that you trust");
    if (audit_run(&audit, folder, argument_text(arguments, "keys"), err) < 0)
        return -1;
    if (audit.problems.count == 0)
        derived_compare(&audit);
    argument_list(arguments, "earlier", &earlier);
    EACH (path, earlier)
        if (earlier_compare(&audit, *path, err) < 0)
            return -1;

    const bool holds = audit.problems.count == 0;
    if (argument_flag(arguments, "json"))
        print_json(&audit);
    else if (holds)
        print_passed(&audit);
    return holds ? EXIT_DONE : refuse(&audit, err);
}

const struct command verify_command = {
    .name = "verify",
    .operands = "DIR",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Check an export's signatures, and recompute its verdicts and levels",
    .details = "It needs no database. Get the keys from the workers' owners: an export's own\n"
               "keys.json shows only that the export agrees with itself.",
    .options = {OPTIONS(
                    {"keys", "FILE", "the keys that you trust"},
                    {"earlier", "DIR", "an earlier export, whose reruns must all be there", true}),
                command_json_option},
    .run = run,
};

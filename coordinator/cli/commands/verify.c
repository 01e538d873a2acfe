#include <inttypes.h>

#include "coordinator/audit/derived.h"
#include "coordinator/cli/cli.h"

enum {
    SHOWN_MAX = 40 /* Lines of each list; --json has all. */
};

/* Maps each record to its reruns, by the digests of their envelopes. */
static json_t *index_envelopes(const json_t *facts)
{
    json_t *records = json_object();
    size_t index;
    json_t *record;

    json_array_foreach (json_doc_at(facts, "records"), index, record) {
        const json_t *reruns = json_doc_at(record, "reruns");
        json_t *envelopes = json_object();

        for (size_t i = 0; i < json_array_size(reruns); i++)
            json_object_set(envelopes, json_doc_text(json_array_get(reruns, i), "envelope"),
                            json_array_get(reruns, i));
        json_object_set_new(records, json_doc_text(record, "record"), envelopes);
    }
    return records;
}

/* Reruns are append-only: a record never loses one, nor does one change its verdict or count again.
 */
static const char *describe_change(const json_t *then, const json_t *now)
{
    if (!text_equal(json_doc_text(now, "verdict"), json_doc_text(then, "verdict")))
        return "leaves out";
    return json_doc_at(then, "set_aside") && !json_doc_at(now, "set_aside") ? "no longer sets aside"
                                                                            : NULL;
}

static int find_dropped(struct audit *audit, const char *earlier, struct error *err)
{
    json_auto_t *facts = folder_read_facts(earlier, err);
    json_auto_t *then = index_envelopes(facts);
    json_auto_t *now = index_envelopes(audit->facts);
    const char *record;
    json_t *envelopes;

    if (!facts)
        return FAIL_WRAP(err, "the earlier export %s", earlier);
    json_object_foreach (then, record, envelopes) {
        const json_t *listed = json_object_get(now, record);
        const char *envelope;
        json_t *rerun;

        json_object_foreach (listed ? envelopes : NULL, envelope, rerun) {
            const char *change = describe_change(rerun, json_object_get(listed, envelope));

            if (change)
                audit_add_problem(audit, FOLDER_FACTS,
                                  "it %s the %s rerun %" PRId64 " of %s, which %s lists", change,
                                  json_doc_text(rerun, "verdict"), json_doc_integer(rerun, "id", 0),
                                  record, earlier);
        }
    }
    return 0;
}

static void print_rest(size_t count)
{
    if (count > SHOWN_MAX)
        command_print("… and %s more; --json lists all\n",
                      text_count((int64_t)count - SHOWN_MAX).text);
}

static void print_levels(const json_t *levels)
{
    struct table table = {0};

    table_start(&table, "RECORD|~NAME|>RERUNS|LEVEL|WITHOUT VOIDS|WITHOUT THE OPERATOR'S WORD");
    for (size_t i = 0; i < json_array_size(levels) && i < SHOWN_MAX; i++) {
        const json_t *row = json_array_get(levels, i);

        table_cell(&table, "%s", digest_short(json_doc_text(row, "record")).text);
        table_cell(&table, "%s", json_doc_text(row, "name"));
        table_cell(&table, "%" PRId64, json_doc_integer(row, "reruns", 0));
        table_cell(&table, "%s%s", json_doc_text(row, "level"),
                   json_doc_flag(row, "disputed") ? ", disputed" : "");
        table_cell(&table, "%s", json_doc_text(row, "level_without_voids"));
        table_cell(&table, "%s", json_doc_text(row, "level_without_word"));
    }
    table_finish(&table);
    print_rest(json_array_size(levels));
}

/* A long list ends with counts, so that no kind can hide in it. */
static void print_assumptions(const json_t *assumptions)
{
    json_auto_t *kinds = json_object();
    const char *kind;
    json_t *value;
    size_t index;

    command_print("\nOn the operator's word:\n");
    json_array_foreach (assumptions, index, value) {
        if (json_doc_at(value, "record"))
            json_doc_tally(kinds, json_doc_text(value, "kind"), 1);
        if (index >= SHOWN_MAX)
            continue;
        command_print("  ");
        if (json_doc_at(value, "record"))
            command_print("%s, rerun %" PRId64 ": ",
                          digest_short(json_doc_text(value, "record")).text,
                          json_doc_integer(value, "rerun", 0));
        command_print("%s\n", json_doc_text(value, "text"));
    }
    print_rest(json_array_size(assumptions));
    json_object_foreach (json_array_size(assumptions) > SHOWN_MAX ? kinds : NULL, kind, value)
        command_print("  %s of the kind %s\n", text_count(json_integer_value(value)).text, kind);
}

static void print_passed(const struct audit *audit)
{
    const int64_t records = (int64_t)json_array_size(audit->levels);
    const int64_t signatures = (int64_t)audit->runs.count;
    int64_t resting = 0;
    size_t index;
    json_t *row;

    json_array_foreach (audit->levels, index, row)
        resting += text_index(level_names, json_doc_text(row, "level")) >
                   text_index(level_names, json_doc_text(row, "level_without_word"));
    print_levels(audit->levels);
    print_assumptions(audit->assumptions);
    command_print("\nThe export holds: %s signature%s, %s level%s. Higher for a vouch, a void or a "
                  "name: %s.\n",
                  text_count(signatures).text, text_plural(signatures), text_count(records).text,
                  text_plural(records), text_count(resting).text);
}

static int refuse(const struct audit *audit, struct error *err)
{
    const size_t count = json_array_size(audit->problems);

    for (size_t i = 0; i < count && i < SHOWN_MAX; i++) {
        const json_t *problem = json_array_get(audit->problems, i);

        error_set(err, ERROR_FAILED, "%s: %s", json_doc_text(problem, "file"),
                  json_doc_text(problem, "problem"));
        command_report(err);
    }
    return FAIL(err, "the export %s does not hold: %zu problem%s%s", audit->folder, count,
                text_plural((int64_t)count),
                count > SHOWN_MAX ? ", all of which --json lists" : "");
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
    if (json_array_size(audit.problems) == 0)
        derived_compare(&audit);
    argument_list(arguments, "earlier", &earlier);
    EACH (path, earlier)
        if (find_dropped(&audit, *path, err) < 0)
            return -1;

    const bool holds = json_array_size(audit.problems) == 0;
    json_auto_t *report =
        json_pack("{sb sO sO* sO* sO*}", "holds", holds, "problems", audit.problems, "records",
                  holds ? audit.levels : NULL, "reruns", holds ? audit.verdicts : NULL,
                  "operators_word", holds ? audit.assumptions : NULL);
    if (!cli_print_json(arguments, report) && holds)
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

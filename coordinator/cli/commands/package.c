#include <inttypes.h>
#include <string.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/checkout_view.h"
#include "coordinator/sources/checkouts.h"
#include "coordinator/sources/package_import.h"

enum {
    UNBOUND_SHOWN_MAX = 10
};

static json_t *tried_json(const struct tried_records *records, const char *key)
{
    json_t *list = json_array();

    EACH (record, *records)
        json_array_append_new(list,
                              json_pack("{ss ss so}", "record", record->digest, "name",
                                        record->name, key, json_doc_clean_text(record->outcome)));
    return list;
}

static json_t *replaced_json(const struct tried_records *records)
{
    json_t *list = json_array();

    EACH (record, *records)
        if (record->replaced)
            json_array_append_new(list,
                                  json_pack("{ss ss sI ss}", "record", record->digest, "name",
                                            record->name, "id", (json_int_t)record->replaced->id,
                                            "problem", record->replaced->problem));
    return list;
}

static json_t *package_json(const struct added_package *package)
{
    const struct candidate *stored = &package->candidate;

    /* clang-format off */
    return json_pack("{ss ss ss ss ss sO sb sI sb sb so so so ss* ss*}",
        "name", stored->name,
        "problem", stored->problem,
        "problem_name", package->problem_name,
        "solution", stored->solution,
        "source_digest", stored->code.entry_digest,
        "commits", stored->commits.list,
        "edited", stored->edited,
        "id", (json_int_t)stored->id,
        "new", package->is_new,
        "vouched", stored->vouched,
        "bound", tried_json(&package->bound, "binding"),
        "unbound", tried_json(&package->unbound, "reason"),
        "replaces", replaced_json(&package->bound),
        "task", package->task,
        "task_commit", package->task_commit);
    /* clang-format on */
}

/* Once for each package that it takes records from. */
static void print_replaced(const struct tried_records *bound)
{
    json_auto_t *told = json_object();

    EACH (record, *bound) {
        const struct candidate *old = record->replaced;
        int64_t count = 0;

        if (!old || json_object_get(told, text_count(old->id).text))
            continue;
        json_object_set_new(told, text_count(old->id).text, json_true());
        EACH (other, *bound)
            count += other->replaced && other->replaced->id == old->id;
        command_say("  ",
                    "It replaces another problem, %s, for %s%s. That one's reruns and queued "
                    "jobs stand until `reprise package remove %" PRId64 "`.",
                    digest_short(old->problem).text,
                    count > 1 ? text_count(count).text : record->name, count > 1 ? " records" : "",
                    old->id);
    }
}

static void print_package(const struct added_package *package, bool has_dated_twin)
{
    const struct tried_records *bound = &package->bound;
    const struct tried_records *unbound = &package->unbound;

    command_print("Added %s (%s)", package->candidate.name,
                  digest_short(package->candidate.solution).text);
    if (package->task_commit)
        command_print(", with its task as in the commit %.12s", package->task_commit);
    if (bound->count > 1)
        command_print(": bound to %s records by digest.\n", text_count((int64_t)bound->count).text);
    else if (bound->count == 1)
        command_print(": bound to %s (%s).\n", bound->items[0].name, bound->items[0].outcome);
    else
        command_print(": %s.\n", unbound->count > 0 ? "bound to no record yet"
                                 : has_dated_twin   ? "its records have the task of another date"
                                                    : "no record has its source digest yet");
    command_print("  It is package %" PRId64 ", with the problem %s (%s).\n", package->candidate.id,
                  package->problem_name, digest_short(package->candidate.problem).text);
    if (package->removal)
        command_say("  ", "The same files were %s. Their reruns stay lapsed.", package->removal);
    print_replaced(bound);
    for (size_t i = 0; i < unbound->count && i < UNBOUND_SHOWN_MAX; i++)
        command_print("  Not bound to %s: %s\n", unbound->items[i].name, unbound->items[i].outcome);
    if (unbound->count > UNBOUND_SHOWN_MAX)
        command_print("  --json lists the other records that it is not bound to.\n");
}

static void report(const struct arguments *arguments, const struct package_import *import)
{
    json_t *packages = json_array();
    json_auto_t *document = json_pack("{so}", "packages", packages);

    EACH (package, import->packages)
        json_array_append_new(packages, package_json(*package));
    if (!cli_print_json(arguments, document))
        EACH (package, import->packages)
            print_package(*package, import->checkout && import->packages.count > 1);
}

/* The first selector that was given, or NULL. */
static const char *given_selector(const struct arguments *arguments)
{
    for (const struct option *option = cli_selector_options; option->name; option++)
        if (argument_flag(arguments, option->name))
            return option->name;
    return NULL;
}

static int add_checkout(const struct arguments *arguments, const char *root, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(records_free) struct records chosen = {0};
    AUTO_FREE char *actor = cli_actor();
    AUTO(checkout_import_free)
    struct checkout_import checkout = {&catalog, root, actor,
                                       given_selector(arguments) ? &chosen : NULL};

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        (checkout.chosen && cli_select(arguments, &catalog, &chosen, err) < 0) ||
        checkouts_import(&checkout, err) < 0)
        return -1;
    if (checkout.entries.count == 0 && checkout.left_out == 0)
        return FAIL(err, "no selected record is from %s, so nothing was added", checkout.source);

    json_auto_t *document = checkout_view_json(&checkout);
    if (!cli_print_json(arguments, document))
        checkout_view_print(&checkout);
    return checkout.package_count > 0 ? EXIT_DONE : EXIT_FAILED;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments->operands.items[0];
    const char *solution = argument_text(arguments, "solution");
    const char *named = argument_text(arguments, "for");
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO_FREE char *actor = cli_actor();
    AUTO(package_import_free)
    struct package_import import = {&catalog, actor, argument_text(arguments, "vouch")};
    struct record record;

    if (import.statement && !named)
        return FAIL_AS(err, ERROR_USAGE, "--vouch needs --for RECORD");
    if (import.statement && !import.statement[strspn(import.statement, " \t\r\n")])
        return FAIL_AS(err, ERROR_USAGE, "--vouch must say where the code came from");
    if (!solution && checkouts_find(path))
        return named ? FAIL_AS(err, ERROR_USAGE,
                               "%s is a whole checkout; for one package, name its --solution", path)
                     : add_checkout(arguments, path, err);
    if (given_selector(arguments))
        return FAIL_AS(err, ERROR_USAGE,
                       "--%s selects within a whole checkout; for one package, use --for RECORD",
                       given_selector(arguments));
    if (package_import_read(&import, path, solution, err) < 0 ||
        cli_open_catalog(arguments, &catalog, err) < 0 ||
        store_do(catalog.store, err, SQL_BEGIN) < 0 ||
        (named && cli_find_record(&catalog, named, &record, err) < 0) ||
        package_import_store(&import, named ? &record : NULL, err) < 0 ||
        store_do(catalog.store, err, SQL_COMMIT) < 0)
        return -1;
    report(arguments, &import);
    return EXIT_DONE;
}

const struct command package_add_command = {
    .name = "package add",
    .operands = "PATH",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Store a package, which approves running its code on the workers",
    .details = "It binds to each record, now or later, whose source has its entry file's digest.\n"
               "For a record without a published source, vouch: your name, the time and your\n"
               "words are kept.\n"
               "PATH may be a checkout of flashinfer-trace, or one of reference-kernels after\n"
               "`reprise fetch sources`: every package that binds to a record is then added, or\n"
               "only those of the selected records, or only the --solution. A KernelBot record\n"
               "gets its task as it was on its date.",
    .options = {OPTIONS({"solution", "FILE",
                         "the solution (default: each solution*.json, or submission.py)"},
                        {"for", "RECORD", "refuse the package unless it binds to this record"},
                        {"vouch", "TEXT", "where the code came from"}),
                cli_selector_options, cli_database_option, command_json_option},
    .run = run,
};

#include <string.h>

#include "coordinator/catalog/trace_set.h"
#include "coordinator/cli/checkout.h"
#include "coordinator/cli/cli.h"

enum {
    UNBOUND_SHOWN_MAX = 10
};

struct adding {
    struct catalog catalog;
    struct package_folder folder;
    bool edited;
    char *actor;
    const char *statement;
    json_t *report;
};

static void adding_free(struct adding *adding)
{
    catalog_close(&adding->catalog);
    package_folder_free(&adding->folder);
    free(adding->actor);
    json_decref(adding->report);
}

/* Returns the package as a candidate of these records, with room for what is to be reported. */
static json_t *store_package(struct adding *adding, size_t index, const struct records *records,
                             struct error *err)
{
    const struct offer offer = {adding->folder.problem, adding->folder.solutions.items[index],
                                adding->folder.paths.items[index], adding->edited};
    json_t *package = offer_candidate(&adding->catalog, &offer, records);

    if (offer_store(&adding->catalog, &offer, package, adding->actor, true, err) < 0)
        return NULL;
    json_object_update_new(package, json_pack("{sb s[] s[]}", "vouched", adding->statement != NULL,
                                              "bound", "unbound"));
    json_array_append(doc_at(adding->report, "packages"), package);
    return package;
}

static int try_record(struct adding *adding, json_t *package, const struct record *record,
                      bool *other_cases, struct error *err)
{
    struct bound bound;

    if (binding_check_offer(&adding->catalog, record, package, &bound, err) < 0)
        return -1;
    *other_cases |= !bound.holds && bound.why_not.code == ERROR_NOT_FOUND;
    json_array_append_new(
        doc_at(package, bound.holds ? "bound" : "unbound"),
        json_pack("{ss ss so}", "record", record->digest, "name", record->name,
                  bound.holds ? "binding" : "reason",
                  doc_clean_text(bound.holds ? binding_names[bound.binding] : bound.why_not.text)));
    return 0;
}

static int refuse_unless_bound(const json_t *package, struct error *err)
{
    const json_t *first = json_array_get(doc_at(package, "unbound"), 0);

    if (!first || json_array_size(doc_at(package, "bound")) > 0)
        return 0;
    return FAIL(err, "the package is refused for %s (%s): %s", doc_text(first, "name"),
                digest_short(doc_text(first, "record")).text, doc_text(first, "reason"));
}

/* One kernel is timed on many cases, so a package may come ahead of the record that has its own. */
static int add_by_digest(struct adding *adding, size_t index, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};
    bool other_cases = false;
    json_t *package;

    strings_add(&selection.source_digests,
                program_entry_digest(&adding->folder.solutions.items[index]->program).text);
    if (catalog_select(&adding->catalog, &selection, &records, err) < 0 ||
        !(package = store_package(adding, index, &records, err)))
        return -1;
    EACH (record, records)
        if (try_record(adding, package, record, &other_cases, err) < 0)
            return -1;
    return other_cases ? 0 : refuse_unless_bound(package, err);
}

static int choose_solution(struct adding *adding, const struct record *record, struct error *err)
{
    const json_t *environment;
    enum device_kind kind;

    for (size_t i = 0; i < adding->folder.solutions.count; i++)
        if (adding->folder.solutions.count == 1 ||
            text_equal(program_entry_digest(&adding->folder.solutions.items[i]->program).text,
                       record->source_digest))
            return (int)i;
    if (catalog_spec(&adding->catalog, record->environment_digest, MANIFEST_ENVIRONMENT,
                     &environment, err) < 0)
        return -1;
    binding_device_kind(environment, &kind);
    return package_folder_choose(&adding->folder, kind, err);
}

static int add_for_record(struct adding *adding, const char *text, struct error *err)
{
    struct record record;
    bool other_cases = false;
    json_t *package;
    int index;

    if (cli_find_record(&adding->catalog, text, &record, err) < 0)
        return -1;
    if (!adding->statement && !record.source_digest)
        return FAIL(err, "%s has no published source; say where this code came from with --vouch",
                    record.name);
    if ((index = choose_solution(adding, &record, err)) < 0 ||
        !(package = store_package(adding, (size_t)index, &(struct records){&record, 1}, err)) ||
        try_record(adding, package, &record, &other_cases, err) < 0 ||
        refuse_unless_bound(package, err) < 0)
        return -1;
    if (!adding->statement)
        return 0;
    return store_do(adding->catalog.store, err, SQL_VOUCH_ADD, P_TEXT(record.digest),
                    P_INTEGER(doc_integer(package, "id", 0)), P_TEXT(adding->statement),
                    P_TEXT(adding->actor));
}

static void print_package(const json_t *package)
{
    const json_t *bound = doc_at(package, "bound");
    const json_t *first = json_array_get(bound, 0);
    size_t index;
    json_t *entry;

    command_print("Added %s (%s): ", doc_text(package, "name"),
                  digest_short(doc_text(package, "solution")).text);
    if (!first && json_array_size(doc_at(package, "unbound")) > 0)
        command_print("bound to no record yet.\n");
    else if (!first)
        command_print("no record has its source digest yet.\n");
    else if (json_array_size(bound) == 1)
        command_print("bound to %s (%s).\n", doc_text(first, "name"), doc_text(first, "binding"));
    else
        command_print("bound to %s records by digest.\n",
                      text_count((int64_t)json_array_size(bound)).text);
    json_array_foreach (doc_at(package, "unbound"), index, entry) {
        if (index < UNBOUND_SHOWN_MAX)
            command_print("  Not bound to %s: %s\n", doc_text(entry, "name"),
                          doc_text(entry, "reason"));
        else if (index == UNBOUND_SHOWN_MAX)
            command_print("  --json lists the other records that it is not bound to.\n");
    }
}

static int read_package(struct adding *adding, const char *path, const char *solution,
                        struct error *err)
{
    if (solution && trace_set_is_at(path))
        return trace_set_read_package(path, solution, &adding->folder, &adding->edited, err);
    if (checkout_is_at(path))
        return FAIL_AS(err, ERROR_USAGE, "%s is a whole checkout; for one package, name %s", path,
                       trace_set_is_at(path) ? "its --solution" : "its task's folder");
    if (package_folder_read(path, solution, &adding->folder, err) < 0)
        return -1;
    adding->edited = offer_is_edited(adding->folder.problem, path);
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments->operands.items[0];
    const char *solution = argument_text(arguments, "solution");
    const char *record = argument_text(arguments, "for");
    AUTO(adding_free)
    struct adding adding = {.actor = cli_actor(),
                            .statement = argument_text(arguments, "vouch"),
                            .report = json_pack("{s[]}", "packages")};
    size_t index;
    json_t *package;

    if (adding.statement && !record)
        return FAIL_AS(err, ERROR_USAGE, "--vouch needs --for RECORD");
    if (adding.statement && !adding.statement[strspn(adding.statement, " \t\r\n")])
        return FAIL_AS(err, ERROR_USAGE, "--vouch must say where the code came from");
    if (!solution && !record && checkout_is_at(path))
        return checkout_add(arguments, path, err);
    if (read_package(&adding, path, solution, err) < 0 ||
        cli_open_catalog(arguments, &adding.catalog, err) < 0 ||
        store_do(adding.catalog.store, err, SQL_BEGIN) < 0 ||
        (record && add_for_record(&adding, record, err) < 0))
        return -1;
    for (size_t i = 0; !record && i < adding.folder.solutions.count; i++)
        if (add_by_digest(&adding, i, err) < 0)
            return -1;
    if (store_do(adding.catalog.store, err, SQL_COMMIT) < 0)
        return -1;
    if (!cli_print_json(arguments, adding.report))
        json_array_foreach (doc_at(adding.report, "packages"), index, package)
            print_package(package);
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
               "`reprise fetch sources`: every package that binds to a record is then added.",
    .options = {OPTIONS({"solution", "FILE",
                         "the solution (default: each solution*.json, or submission.py)"},
                        {"for", "RECORD", "refuse the package unless it binds to this record"},
                        {"vouch", "TEXT", "where the code came from"}),
                cli_database_option, command_json_option},
    .run = run,
};

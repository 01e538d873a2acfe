#include <string.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/checkout_view.h"
#include "coordinator/sources/package_import.h"

enum {
    UNBOUND_SHOWN_MAX = 10
};

static void print_package(const json_t *package, const json_t *packages)
{
    const json_t *bound = json_doc_at(package, "bound");
    const json_t *first = json_array_get(bound, 0);
    size_t index;
    json_t *entry;

    command_print("Added %s (%s)", json_doc_text(package, "name"),
                  digest_short(json_doc_text(package, "solution")).text);
    if (json_doc_text(package, "task_commit"))
        command_print(", with its task as in the commit %.12s",
                      json_doc_text(package, "task_commit"));
    command_print(": ");
    if (!first && json_array_size(json_doc_at(package, "unbound")) > 0)
        command_print("bound to no record yet.\n");
    else if (!first && json_doc_text(json_array_get(packages, 1), "task_commit"))
        command_print("its records have the task of another date.\n");
    else if (!first)
        command_print("no record has its source digest yet.\n");
    else if (json_array_size(bound) == 1)
        command_print("bound to %s (%s).\n", json_doc_text(first, "name"),
                      json_doc_text(first, "binding"));
    else
        command_print("bound to %s records by digest.\n",
                      text_count((int64_t)json_array_size(bound)).text);
    json_array_foreach (json_doc_at(package, "unbound"), index, entry) {
        if (index < UNBOUND_SHOWN_MAX)
            command_print("  Not bound to %s: %s\n", json_doc_text(entry, "name"),
                          json_doc_text(entry, "reason"));
        else if (index == UNBOUND_SHOWN_MAX)
            command_print("  --json lists the other records that it is not bound to.\n");
    }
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
    size_t index;
    json_t *package;

    if (import.statement && !named)
        return FAIL_AS(err, ERROR_USAGE, "--vouch needs --for RECORD");
    if (import.statement && !import.statement[strspn(import.statement, " \t\r\n")])
        return FAIL_AS(err, ERROR_USAGE, "--vouch must say where the code came from");
    if (!solution && checkout_is_at(path))
        return named ? FAIL_AS(err, ERROR_USAGE,
                               "%s is a whole checkout; for one package, name its --solution", path)
                     : checkout_add(arguments, path, err);
    if (package_import_read(&import, path, solution, err) < 0 ||
        cli_open_catalog(arguments, &catalog, err) < 0 ||
        store_do(catalog.store, err, SQL_BEGIN) < 0 ||
        (named && cli_find_record(&catalog, named, &record, err) < 0) ||
        package_import_store(&import, named ? &record : NULL, err) < 0 ||
        store_do(catalog.store, err, SQL_COMMIT) < 0)
        return -1;

    json_auto_t *report = json_pack("{sO}", "packages", import.packages);
    if (!cli_print_json(arguments, report))
        json_array_foreach (import.packages, index, package)
            print_package(package, import.packages);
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
               "only the --solution. A KernelBot record gets its task as it was on its date.",
    .options = {OPTIONS({"solution", "FILE",
                         "the solution (default: each solution*.json, or submission.py)"},
                        {"for", "RECORD", "refuse the package unless it binds to this record"},
                        {"vouch", "TEXT", "where the code came from"}),
                cli_database_option, command_json_option},
    .run = run,
};

#include "coordinator/cli/fetching.h"
#include "coordinator/cli/import_report.h"
#include "coordinator/fetch/source_files.h"

enum {
    UNAVAILABLE_SHOWN_MAX = 20
};

static int run_export(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(api_close) struct api api = fetching_open(arguments);
    AUTO_FREE char *path = store ? fetching_export(&api, err) : NULL;
    AUTO(import_report_free) struct import_report report = {0};

    if (!path)
        return -1;
    import_report_add(arguments, store, &(struct intake_source){path}, &(struct input_progress){0},
                      &report);
    return import_report_finish(arguments, &report);
}

static int run_runs(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(api_close) struct api api = fetching_open(arguments);
    AUTO(import_report_free) struct import_report report = {0};

    if (!store)
        return -1;
    EACH (run, arguments->operands) {
        json_auto_t *dossier = api_fetch_run(&api, *run, err);

        if (dossier)
            import_report_add(arguments, store, &(struct intake_source){*run, dossier},
                              &(struct input_progress){0}, &report);
        else
            import_report_refuse(*run, err, &report);
    }
    return import_report_finish(arguments, &report);
}

/* DIGITS/FILE under the folder. The record's own file name is only taken if it is a plain one. */
static int write_source(struct catalog *catalog, const struct record *record, const char *folder,
                        struct error *err)
{
    AUTO(buffer_free) struct buffer content = {0};
    AUTO(files_free) struct files files = {0};
    AUTO_FREE char *own_folder =
        xasprintf("%s/%s", folder, digest_short(record->code.source_digest).text);
    const json_t *implementation;

    if (catalog_blob(catalog, record->code.source_digest, &content, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    if (catalog_spec(catalog, record->implementation_digest, MANIFEST_IMPLEMENTATION,
                     &implementation, err) < 0)
        return -1;
    if (files_add(&files, json_doc_text_or(implementation, "source.fileName", ""), content.data,
                  content.size, err) < 0 &&
        files_add(&files, "source", content.data, content.size, err) < 0)
        return -1;
    return files_write(&files, own_folder, err);
}

static void print_sources(const struct source_files *report)
{
    const int64_t count = (int64_t)report->unavailable.count;

    for (int64_t i = 0; i < count && i < UNAVAILABLE_SHOWN_MAX; i++)
        command_print("%s: %s\n", report->unavailable.items[i].name,
                      report->unavailable.items[i].reason);
    if (count > UNAVAILABLE_SHOWN_MAX)
        command_print("… and %s more, which --json lists.\n",
                      text_count(count - UNAVAILABLE_SHOWN_MAX).text);
    command_print("Sources: %s fetched, %s stored before, %s unavailable. Records without a "
                  "published source: %s.\n",
                  text_count(report->fetched).text, text_count(report->stored_before).text,
                  text_count(count).text, text_count(report->records_without_source).text);
}

static int run_sources(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(records_free) struct records records = {0};
    AUTO(api_close) struct api api = fetching_open(arguments);
    const char *folder = argument_text(arguments, "out");
    struct source_files report;

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_select(arguments, &catalog, &records, err) < 0)
        return -1;
    if (records.count == 0)
        return FAIL(err, "no record matches the selection");
    if (source_files_fetch(&catalog, &api, &records, &report, err) < 0)
        return -1;
    EACH (record, report.firsts)
        if (folder && write_source(&catalog, *record, folder, err) < 0)
            return -1;
    if (report.deferred > 0)
        return FAIL(err, "stopped after %s new sources, which are kept: %s",
                    text_count(report.fetched).text, report.stopped);
    if (argument_flag(arguments, "json"))
        cli_print_take(fields_to_json(source_files_fields, &report));
    else
        print_sources(&report);
    return report.unavailable.count > 0 ? EXIT_FAILED : EXIT_DONE;
}

const struct command fetch_export_command = {
    .name = "fetch export",
    .operands = "",
    .summary = "Download KernelIndex's newest catalog export, and import it",
    .details =
        "It is kept in ~/.cache/reprise/exports. A download that was cut short is continued.",
    .options = {fetching_api_option, cli_database_option, command_json_option},
    .run = run_export,
};

const struct command fetch_run_command = {
    .name = "fetch run",
    .operands = "RUN...",
    .operands_min = 1,
    .operands_max = -1,
    .summary = "Get runs from KernelIndex, and import them",
    .details = "A RUN is its id, its whole digest, or the URL of its page.",
    .options = {fetching_api_option, cli_database_option, command_json_option},
    .run = run_runs,
};

const struct command fetch_sources_command = {
    .name = "fetch sources",
    .operands = "",
    .summary = "Get and store the entry files of the selected records",
    .details = "Each is checked against its record's digest, and asked for only once. Storing a\n"
               "source does not approve running it; `package add` does.",
    .options = {cli_selector_options, OPTIONS({"out", "DIR", "also write each as DIR/DIGEST/FILE"}),
                fetching_api_option, cli_database_option, command_json_option},
    .run = run_sources,
};

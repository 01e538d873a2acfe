#include <string.h>

#include "common/base/file.h"
#include "common/terminal/live.h"
#include "common/terminal/meter.h"
#include "coordinator/cli/import_report.h"
#include "coordinator/fetch/api.h"

enum {
    UNAVAILABLE_SHOWN_MAX = 20
};

struct missing_source {
    const char *record, *name, *reason;
};

static const struct field missing_fields[] = TABLE_OF(
    FIELD(missing_source, record), FIELD(missing_source, name), FIELD(missing_source, reason));

struct sources_report {
    int64_t fetched, stored_before, records_without_source;
    LIST(struct missing_source) unavailable; /* With room for every record. */
};

static const struct field report_fields[] =
    TABLE_OF(FIELD(sources_report, fetched), FIELD(sources_report, stored_before),
             FIELD(sources_report, records_without_source),
             FIELD_OF_LIST(sources_report, unavailable, missing_fields));

static const struct option api_option[] = {
    {"api", "URL", "the API's base (default KI_API, else " API_DEFAULT_BASE ")"}, {0}};

static struct api open_api(const struct arguments *arguments)
{
    return api_open(argument_text(arguments, "api"), live_say);
}

static void show_download(void *meter, int64_t done, int64_t total)
{
    meter_show(meter, done, total);
}

static int run_export(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(api_close) struct api api = open_api(arguments);
    AUTO_FREE char *cache = file_user_folder("XDG_CACHE_HOME", ".cache");
    AUTO_FREE char *folder = xasprintf("%s/exports", cache);
    struct meter meter = {"Downloading the export"};
    AUTO_FREE char *path =
        store ? api_fetch_export(&api, folder, show_download, &meter, err) : NULL;
    AUTO(import_report_free) struct import_report report = {0};

    meter_clear(&meter);
    if (!path)
        return -1;
    import_report_add(arguments, store, &(struct intake_source){path}, &(struct input_progress){0},
                      &report);
    return import_report_finish(arguments, &report);
}

static int run_runs(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(api_close) struct api api = open_api(arguments);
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
                        const struct buffer *content, struct error *err)
{
    AUTO(files_free) struct files files = {0};
    AUTO_FREE char *own_folder =
        xasprintf("%s/%s", folder, digest_short(record->code.source_digest).text);
    const json_t *implementation;

    if (catalog_spec(catalog, record->implementation_digest, MANIFEST_IMPLEMENTATION,
                     &implementation, err) < 0)
        return -1;
    if (files_add(&files, json_doc_text_or(implementation, "source.fileName", ""), content->data,
                  content->size, err) < 0 &&
        files_add(&files, "source", content->data, content->size, err) < 0)
        return -1;
    return files_write(&files, own_folder, err);
}

/* Each source is committed as it comes, so a second run asks only for the rest. */
static int fetch_source(const struct arguments *arguments, struct catalog *catalog, struct api *api,
                        const struct record *record, struct sources_report *report,
                        struct error *err)
{
    AUTO(buffer_free) struct buffer content = {0};
    const char *folder = argument_text(arguments, "out");

    if (catalog_blob(catalog, record->code.source_digest, &content, err) == 0) {
        report->stored_before++;
    } else if (err->code == ERROR_NOT_FOUND &&
               api_fetch_source(api, record->digest, record->code.source_digest, &content, err) ==
                   0) {
        if (store_do(catalog->store, err, SQL_BLOB_ADD, P_TEXT(record->code.source_digest),
                     P_BYTES(content.data, content.size)) < 0)
            return -1;
        report->fetched++;
    } else if (err->code == ERROR_NOT_FOUND) {
        report->unavailable.items[report->unavailable.count++] = (struct missing_source){
            record->digest, record->name,
            arena_take(&catalog->arena, text_clean(err->text, strlen(err->text), "\n\t"))};
        return 0;
    } else {
        return FAIL_WRAP(err, "stopped after %s new sources, which are kept",
                         text_count(report->fetched).text);
    }
    return folder ? write_source(catalog, record, folder, &content, err) : 0;
}

static void print_sources(const struct sources_report *report)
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
    AUTO(api_close) struct api api = open_api(arguments);
    AUTO(meter_clear) struct meter meter = {"Fetching sources"};
    json_auto_t *seen = json_object();
    struct sources_report report = {0};

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_select(arguments, &catalog, &records, err) < 0)
        return -1;
    if (records.count == 0)
        return FAIL(err, "no record matches the selection");
    report.unavailable.items =
        arena_calloc(&catalog.arena, records.count, sizeof(struct missing_source));
    EACH (record, records) {
        report.records_without_source += !record->code.source_digest;
        if (!record->code.source_digest || json_object_get(seen, record->code.source_digest))
            continue;
        json_object_set_new(seen, record->code.source_digest, json_true());
        meter_show(&meter, record - records.items, (int64_t)records.count);
        if (fetch_source(arguments, &catalog, &api, record, &report, err) < 0)
            return -1;
    }
    meter_clear(&meter);
    if (argument_flag(arguments, "json"))
        cli_print_take(fields_to_json(report_fields, &report));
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
    .options = {api_option, cli_database_option, command_json_option},
    .run = run_export,
};

const struct command fetch_run_command = {
    .name = "fetch run",
    .operands = "RUN...",
    .operands_min = 1,
    .operands_max = -1,
    .summary = "Get runs from KernelIndex, and import them",
    .details = "A RUN is its id, its whole digest, or the URL of its page.",
    .options = {api_option, cli_database_option, command_json_option},
    .run = run_runs,
};

const struct command fetch_sources_command = {
    .name = "fetch sources",
    .operands = "",
    .summary = "Get and store the entry files of the selected records",
    .details = "Each is checked against its record's digest, and asked for only once. Storing a\n"
               "source does not approve running it; `package add` does.",
    .options = {cli_selector_options, OPTIONS({"out", "DIR", "also write each as DIR/DIGEST/FILE"}),
                api_option, cli_database_option, command_json_option},
    .run = run_sources,
};

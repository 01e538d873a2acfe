#include "coordinator/cli/import_report.h"

/* After a folder's lines, the refusals have long scrolled away. */
static void sum_up(const struct import_report *report, size_t files, bool skips)
{
    const int64_t refused = (int64_t)report->refused.count;
    const int64_t records = report->counts.records;

    command_say("", "In all, from %s files: %s record%s (%s new).", text_count((int64_t)files).text,
                text_count(records).text, text_plural(records),
                text_count(report->counts.new_records).text);
    if (refused > 0)
        command_say("", "Refused: %s file%s, such as %s.%s", text_count(refused).text,
                    text_plural(refused), report->refused.items->name,
                    skips ? "" : " --skip-invalid takes what is valid in a file.");
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(strings_free) struct strings paths = {0};
    AUTO(import_report_free) struct import_report report = {0};

    if (!store || input_files_list(arguments, &paths, err) < 0)
        return -1;

    struct input_progress progress = input_files_measure(&paths);
    EACH (path, paths)
        import_report_add(arguments, store, &(struct intake_source){*path}, &progress, &report);
    if (paths.count > 1 && !argument_flag(arguments, "json"))
        sum_up(&report, paths.count, argument_flag(arguments, "skip-invalid"));
    return import_report_finish(arguments, &report);
}

const struct command import_command = {
    .name = "import",
    .operands = "FILE...",
    .operands_min = 1,
    .operands_max = -1,
    .summary = "Store records and manifests, with every digest recomputed",
    .details =
        "A FILE is a run page saved as text or HTML, the API's JSON for a run, the catalog\n"
        "export, or manifests and submission bundles in JSON, JSON Lines or YAML. It may be\n"
        "compressed with zstd or gzip. A folder stands for all files below it, and - for\n"
        "standard input. Without --skip-invalid, each is stored whole or not at all.",
    .options = {input_files_skip_option, cli_database_option, command_json_option},
    .run = run,
};

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/cli/cli.h"
#include "coordinator/report/content.h"
#include "coordinator/report/html.h"

/* Before the work, which may be long. */
static int check_destination(const char *path, struct error *err)
{
    AUTO_FREE char *folder = file_folder_of(path);
    struct stat status;

    if (!*path || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return FAIL(err,
                    "\"%s\" is not a plain file; give --out a file's name, or - for "
                    "standard output",
                    path);
    if (access(folder, W_OK | X_OK) < 0)
        return FAIL_ERRNO(err, "cannot write into the folder %s", folder);
    return 0;
}

static void print_summary(const struct arguments *arguments, const struct campaign *campaign,
                          const char *path, size_t bytes)
{
    const int64_t records = campaign->records;
    json_auto_t *summary =
        json_pack("{ss so sI sI}", "campaign", campaign->name, "file", json_doc_clean_text(path),
                  "records", (json_int_t)records, "bytes", (json_int_t)bytes);

    if (!cli_print_json(arguments, summary))
        command_print("Wrote %s (%s record%s, %s kB). Open it in a browser.\n", path,
                      text_count(records).text, text_plural(records),
                      text_count((int64_t)(bytes + 999) / 1000).text);
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->operands.items[0];
    const char *out = argument_text(arguments, "out");
    AUTO_FREE char *path = out ? xstrdup(out) : xasprintf("%s.html", name);
    const bool piped = text_equal(out, "-");
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(buffer_free) struct buffer page = {0};
    json_auto_t *content = NULL;
    struct campaign campaign = {0};

    if (piped && argument_flag(arguments, "json"))
        return FAIL_AS(err, ERROR_USAGE, "--json and --out - both want standard output");
    if ((!piped && check_destination(path, err) < 0) ||
        cli_open_catalog(arguments, &catalog, err) < 0 ||
        cli_check_campaign(catalog.store, name, err) < 0 ||
        !(content = content_read(&catalog, name, &campaign, &page, err)))
        return -1;
    html_write(&campaign, content, &page);
    if (piped) {
        fputs(page.data, stdout);
        return EXIT_DONE;
    }
    if (file_replace(path, page.data, page.size, 0666, err) < 0)
        return -1;
    print_summary(arguments, &campaign, path, page.size);
    return EXIT_DONE;
}

const struct command report_command = {
    .name = "report",
    .operands = "CAMPAIGN",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Write a campaign's results as one self-contained HTML file",
    .details = "The campaign may still be running: the report shows it at one instant.",
    .options = {OPTIONS({"out", "FILE", "where to write, or - (default CAMPAIGN.html)"}),
                cli_database_option, command_json_option},
    .run = run,
};

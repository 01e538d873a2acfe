#include "coordinator/cli/import_report.h"

#include "common/base/file.h"
#include "coordinator/catalog/import.h"

json_t *import_report_start(void)
{
    return json_pack("{si si si si si s[] s[]}", "manifests", 0, "records", 0, "new_records", 0,
                     "new_manifests", 0, "skipped_rows", 0, "refused", "left_out");
}

static void print_counts(const char *path, const struct import_counts *counts)
{
    command_print("%s: %s record%s (%s new), %s new manifest%s", path,
                  text_count(counts->records).text, text_plural(counts->records),
                  text_count(counts->new_records).text, text_count(counts->new_manifests).text,
                  text_plural(counts->new_manifests));
    if (counts->skipped_rows > 0)
        command_print(", %s rows of other tables skipped", text_count(counts->skipped_rows).text);
    command_print("\n");
}

void import_report_add(const struct arguments *arguments, struct store *store,
                     const struct intake_source *source, struct input_progress *progress,
                     json_t *report)
{
    struct import_counts counts;
    struct input_watch watch;
    struct error err;
    const struct intake_source watched =
        input_files_watch(arguments, source, json_doc_at(report, "left_out"), progress, &watch);
    const int result = import_source(store, &watched, &counts, &err);

    if (input_files_end(&watch, result, &err))
        return;
    if (result < 0) {
        if (err.code != ERROR_NOT_FOUND)
            error_set(&err, ERROR_FAILED, "%s\nNothing of it was stored.", err.text);
        import_report_refuse(source->name, &err, report);
        return;
    }
    json_doc_tally(report, "manifests", counts.manifests);
    json_doc_tally(report, "records", counts.records);
    json_doc_tally(report, "new_records", counts.new_records);
    json_doc_tally(report, "new_manifests", counts.new_manifests);
    json_doc_tally(report, "skipped_rows", counts.skipped_rows);
    if (!argument_flag(arguments, "json"))
        print_counts(file_title(source->name), &counts);
}

void import_report_refuse(const char *name, const struct error *why, json_t *report)
{
    json_array_append_new(json_doc_at(report, "refused"),
                          json_pack("{so so}", "name", json_doc_clean_text(name), "error",
                                    json_doc_clean_text(why->text)));
    command_report(why);
}

int import_report_finish(const struct arguments *arguments, const json_t *report)
{
    const int status = input_files_sum_up(json_doc_at(report, "left_out"),
                                          json_doc_integer(report, "manifests", 0));

    cli_print_json(arguments, report);
    return json_array_size(json_doc_at(report, "refused")) > 0 ? EXIT_FAILED : status;
}

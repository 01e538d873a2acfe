#include "coordinator/cli/import_report.h"

#include "common/base/file.h"

static const struct field count_fields[] =
    TABLE_OF(FIELD(import_counts, manifests), FIELD(import_counts, records),
             FIELD(import_counts, new_records), FIELD(import_counts, new_manifests),
             FIELD(import_counts, skipped_rows), FIELD(import_counts, own_reruns));

void import_report_free(struct import_report *report)
{
    input_faults_free(&report->refused);
    input_faults_free(&report->left_out);
}

static void print_counts(const char *path, const struct import_counts *counts)
{
    command_print("%s: %s record%s (%s new), %s new manifest%s", path,
                  text_count(counts->records).text, text_plural(counts->records),
                  text_count(counts->new_records).text, text_count(counts->new_manifests).text,
                  text_plural(counts->new_manifests));
    if (counts->skipped_rows > 0)
        command_print(", %s row%s of other tables skipped", text_count(counts->skipped_rows).text,
                      text_plural(counts->skipped_rows));
    if (counts->own_reruns > 0)
        command_print(", %s published rerun%s skipped", text_count(counts->own_reruns).text,
                      text_plural(counts->own_reruns));
    command_print("\n");
}

void import_report_add(const struct arguments *arguments, struct store *store,
                       const struct intake_source *source, struct input_progress *progress,
                       struct import_report *report)
{
    struct import_counts counts;
    struct input_watch watch;
    struct error err;
    const struct intake_source watched =
        input_files_watch(arguments, source, &report->left_out, progress, &watch);
    const int result = import_source(store, &watched, &counts, &err);

    if (input_files_end(&watch, result, &err))
        return;
    if (result < 0) {
        if (err.code != ERROR_NOT_FOUND)
            error_set(&err, ERROR_FAILED, "%s\nNothing of it was stored.", err.text);
        import_report_refuse(source->name, &err, report);
        return;
    }
    report->counts.manifests += counts.manifests;
    report->counts.records += counts.records;
    report->counts.new_records += counts.new_records;
    report->counts.new_manifests += counts.new_manifests;
    report->counts.skipped_rows += counts.skipped_rows;
    report->counts.own_reruns += counts.own_reruns;
    if (!argument_flag(arguments, "json"))
        print_counts(file_title(source->name), &counts);
}

void import_report_refuse(const char *name, const struct error *why, struct import_report *report)
{
    input_faults_add(&report->refused, name, why);
    command_report(why);
}

int import_report_finish(const struct arguments *arguments, const struct import_report *report)
{
    const int status = input_files_sum_up(&report->left_out, report->counts.manifests);
    json_auto_t *document = fields_to_json(count_fields, &report->counts);

    json_object_set_new(document, "refused", input_faults_to_json(&report->refused));
    json_object_set_new(document, "left_out", input_faults_to_json(&report->left_out));
    cli_print_json(arguments, document);
    return report->refused.count > 0 ? EXIT_FAILED : status;
}

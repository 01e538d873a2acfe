#include "coordinator/cli/input_files.h"

/* An export repeats its protocols and environments, so each digest is kept once. */
static int take(void *context, const struct manifest *manifest, const struct listing *listing,
                struct error *err)
{
    (void)listing;
    (void)err;
    if (!json_object_get(context, manifest->digest.text))
        json_object_set_new(context, manifest->digest.text,
                            json_pack("{ss ss ss}", "digest", manifest->digest.text, "kind",
                                      manifest_kind_names[manifest->kind], "name", manifest->name));
    return 0;
}

static int digest_file(const struct arguments *arguments, const char *path, json_t *report,
                       struct input_faults *left_out, struct input_progress *progress,
                       struct error *err)
{
    json_auto_t *found = json_object();
    struct input_watch watch;
    const struct intake_source source =
        input_files_watch(arguments, &(struct intake_source){path}, left_out, progress, &watch);
    const int result = intake_read(&source, &(struct intake){take, found}, err);
    const char *digest;
    json_t *entry;

    if (input_files_end(&watch, result, err))
        return 0;
    if (result < 0)
        return -1;
    json_object_foreach (found, digest, entry) {
        json_array_append(report, entry);
        if (!argument_flag(arguments, "json"))
            command_print("%s  %s  %s\n", digest, json_doc_text(entry, "kind"),
                          json_doc_text(entry, "name"));
    }
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(strings_free) struct strings paths = {0};
    json_auto_t *report = json_array();
    AUTO(input_faults_free) struct input_faults left_out = {0};
    bool failed = false;

    if (input_files_list(arguments, &paths, err) < 0)
        return -1;

    struct input_progress progress = input_files_measure(&paths);
    EACH (path, paths) {
        if (digest_file(arguments, *path, report, &left_out, &progress, err) < 0) {
            command_report(err);
            failed = true;
        }
    }
    const int status = input_files_sum_up(&left_out, (int64_t)json_array_size(report));
    cli_print_json(arguments, report);
    return failed ? EXIT_FAILED : status;
}

const struct command digest_command = {
    .name = "digest",
    .operands = "FILE...",
    .operands_min = 1,
    .operands_max = -1,
    .summary = "Validate manifests, and print each one's digest, kind and name",
    .details = "It takes every form that `import` does, and needs no database.",
    .options = {input_files_skip_option, command_json_option},
    .run = run,
};

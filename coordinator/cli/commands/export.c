#include "coordinator/audit/audit_run.h"
#include "coordinator/audit/derived.h"
#include "coordinator/cli/cli.h"
#include "coordinator/export/gather.h"

static int read_request(const struct arguments *arguments, struct gather_request *request,
                        struct error *err)
{
    request->campaign = arguments->operands.count ? arguments->operands.items[0] : NULL;
    request->with_names = argument_flag(arguments, "with-names");
    request->with_source = argument_flag(arguments, "with-source");
    request->stored_levels = json_object();
    request->bundle_kib = FOLDER_BUNDLE_KIB_MAX;
    request->all = argument_flag(arguments, "all");
    request->evidence_url = argument_text(arguments, "evidence-url");
    if ((request->campaign != NULL) + argument_flag(arguments, "record") + request->all != 1)
        return FAIL_AS(err, ERROR_USAGE, "name either a CAMPAIGN, --record RECORD or --all");
    if (request->evidence_url && !publication_is_address(request->evidence_url))
        return FAIL_AS(err, ERROR_USAGE,
                       "--evidence-url must be the public https address of a folder, without a "
                       "login, a query or a space, such as https://example.org/evidence");
    if (!argument_flag(arguments, "out"))
        return FAIL_AS(err, ERROR_USAGE, "missing --out DIR");
    return argument_integer(arguments, "bundle-kib", 1, FOLDER_BUNDLE_KIB_MAX, &request->bundle_kib,
                            err);
}

static int gather(const struct arguments *arguments, struct gather_request *request,
                  const char *folder, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO(strings_free) struct strings named = {0};
    struct digest digest;

    if (cli_open_catalog(arguments, &catalog, err) < 0 ||
        (request->campaign && cli_check_campaign(catalog.store, request->campaign, err) < 0))
        return -1;
    argument_list(arguments, "record", &named);
    EACH (record, named) {
        if (cli_resolve_record(&catalog, *record, &digest, err) < 0)
            return -1;
        strings_add(&request->records, digest.text);
    }

    return gather_export(&catalog, request, folder, err);
}

enum {
    SHOWN_MAX = 10 /* --json has all. */
};

/* The database's level, if the signed reruns give another. */
static const char *other_level(const struct audited_record *record, const json_t *stored_levels)
{
    const char *stored = json_string_value(json_object_get(stored_levels, record->original.digest));

    return text_equal(stored, level_names[record->standing.level]) ? NULL : stored;
}

/* What evidence.sql and the bundle say. */
struct published {
    int64_t confirmed, disputed, disputes_held_back, bundled_reruns;
};

static const struct field published_fields[] =
    TABLE_OF(FIELD(published, confirmed), FIELD(published, disputed),
             FIELD(published, disputes_held_back), FIELD(published, bundled_reruns));

static struct published count_published(const struct audit *audit)
{
    struct published counts = {.bundled_reruns = (int64_t)audit->runs.count};

    EACH (record, audit->records) {
        counts.confirmed += record->standing.level >= LEVEL_VERIFIED;
        counts.disputed += record->standing.disputed && record->attestation.devices > 0;
        counts.disputes_held_back += record->standing.disputed && record->attestation.devices == 0;
    }
    return counts;
}

static void print_published(const struct published *counts, bool has_address)
{
    const int64_t held = counts->disputes_held_back;
    const bool attests = counts->confirmed + counts->disputed > 0;

    if (attests)
        command_print("evidence.sql attests %s confirmed and %s disputed%s.\n",
                      text_count(counts->confirmed).text, text_count(counts->disputed).text,
                      has_address ? "" : ", without links: --evidence-url gives them");
    if (held > 0)
        command_print("evidence.sql holds back %s dispute%s on which no two devices agree yet.\n",
                      text_count(held).text, text_plural(held));
}

static void report(const struct arguments *arguments, const struct audit *audit,
                   const json_t *stored_levels)
{
    const int64_t records = (int64_t)audit->records.count;
    const int64_t reruns = (int64_t)audit->verdicts.count;
    const struct published published = count_published(audit);
    const char *out = argument_text(arguments, "out");
    AUTO(buffer_free) struct buffer lines = {0};
    json_t *differing = json_array();
    int64_t count = 0;

    EACH (record, audit->records) {
        const char *exported = level_names[record->standing.level];
        const char *stored = other_level(record, stored_levels);

        if (!stored)
            continue;
        json_array_append_new(differing, json_pack("{ss ss ss}", "record", record->original.digest,
                                                   "exported", exported, "stored", stored));
        if (count++ < SHOWN_MAX)
            buffer_printf(&lines, "  %s is exported as %s, and stored as %s\n",
                          digest_short(record->original.digest).text, exported, stored);
    }

    json_auto_t *document =
        json_pack("{so sI sI so so}", "out", json_doc_clean_text(out), "records",
                  (json_int_t)records, "reruns", (json_int_t)reruns, "differing", differing,
                  "published", fields_to_json(published_fields, &published));
    if (cli_print_json(arguments, document))
        return;
    command_print("Exported %s record%s and %s rerun%s to %s\n", text_count(records).text,
                  text_plural(records), text_count(reruns).text, text_plural(reruns), out);
    print_published(&published, audit->facts.evidence_url != NULL);
    if (count > 0)
        command_print("The signed reruns give %s record%s another level than the database has:\n%s",
                      text_count(count).text, text_plural(count), lines.data);
}

static void free_request(struct gather_request *request)
{
    strings_free(&request->records);
    json_decref(request->stored_levels);
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(free_request) struct gather_request request = {0};
    AUTO(folder_discard) struct draft_folder draft = {0};
    AUTO(audit_close) struct audit audit = {0};

    if (read_request(arguments, &request, err) < 0 ||
        folder_draft(&draft, argument_text(arguments, "out"), err) < 0 ||
        gather(arguments, &request, draft.path, err) < 0 ||
        audit_run(&audit, draft.path, NULL, err) < 0)
        return -1;

    const struct audit_problem *problem = audit.problems.items;
    if (problem)
        return FAIL(err,
                    "nothing was written, since `reprise verify` would refuse it: %s: %s; "
                    "`reprise void` takes out a rerun that should not count",
                    problem->file, problem->problem);
    if (derived_write(&audit, err) < 0 || folder_publish(&draft, err) < 0)
        return -1;
    report(arguments, &audit, request.stored_levels);
    return EXIT_DONE;
}

const struct command export_command = {
    .name = "export",
    .operands = "[CAMPAIGN]",
    .operands_max = 1,
    .summary = "Write records with all their reruns, for KernelIndex and for auditors",
    .details = "DIR gets a submission bundle, the signed envelopes and their keys, tables of\n"
               "verdicts and levels, and SQL for KernelIndex. It must be new or empty.",
    .options = {OPTIONS(
                    {"out", "DIR", "where to write"},
                    {"record", "RECORD", "export this record, and no campaign", true},
                    {"all", NULL, "export every record of the database"},
                    {"evidence-url", "URL", "where DIR will be served, for the links on the site"},
                    {"with-names", NULL,
                     "include names of hosts, and messages that may quote them or source"},
                    {"with-source", NULL, "include the packages, so that bindings can be checked"},
                    {"bundle-kib", "N", "start another bundle at this size (default 32768)"}),
                cli_database_option, command_json_option},
    .run = run,
};

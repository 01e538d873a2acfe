#include "coordinator/cli/cli.h"
#include "coordinator/recovery/recovery.h"
#include "coordinator/store/schema.h"

static const struct field count_fields[] = TABLE_OF(
    FIELD(recovered, reruns), FIELD(recovered, voids), FIELD(recovered, doubts),
    FIELD(recovered, pairings), FIELD(recovered, revoked_workers), FIELD(recovered, gone_workers));

static int begin(struct recovery *recovery, struct error *err)
{
    struct store *store = recovery->catalog->store;
    AUTO_BATCH(batch);

    batch_add(batch, SQL_ACT_AS_OWNER);
    batch_add(batch, SQL_BEGIN);
    batch_add(batch, SQL_WRITERS_LOCK);
    const struct rows *found = batch_add(batch, SQL_RECOVER_BEGIN);
    if (store_run(store, batch, err) < 0)
        return -1;
    if (!rows_flag(found, 0, "able"))
        return FAIL(err, "only an administrator may store evidence; give --database as for "
                         "`reprise setup`");
    recovery->fleet = rows_digest(found, 0, "fleet");
    if (schema_exclude_leader(store, "recover", err) < 0)
        return -1;
    return store_do(store, err, SQL_SETUP_RAISE_FLOOR);
}

static void print_count(int64_t count, const char *before, const char *noun)
{
    if (count > 0)
        command_print("%s %s %s%s.\n", before, text_count(count).text, noun, text_plural(count));
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(catalog_close) struct catalog catalog = {0};
    AUTO_FREE char *actor = cli_actor();
    struct recovery recovery = {&catalog, actor, argument_flag(arguments, "gone")};
    const struct recovered *counts = &recovery.counts;

    if (cli_open_catalog(arguments, &catalog, err) < 0 || begin(&recovery, err) < 0)
        return -1;
    if (recovery_run(&recovery, &arguments->operands, err) < 0)
        return FAIL(err, "%s\nNothing was changed.", err->text);

    json_auto_t *report = fields_to_json(count_fields, counts);
    AUTO_FREE char *detail = json_doc_canonical_text(report);
    if (store_do(catalog.store, err, SQL_ACT_RECORD, P_TEXT("recover"), P_TEXT("the database"),
                 P_TEXT(detail), P_TEXT(actor)) < 0 ||
        store_do(catalog.store, err, SQL_COMMIT) < 0)
        return -1;
    if (cli_print_json(arguments, report))
        return EXIT_DONE;
    command_print("Brought back %s rerun%s.\n", text_count(counts->reruns).text,
                  text_plural(counts->reruns));
    print_count(counts->gone_workers, "Stored the keys of", "worker");
    print_count(counts->revoked_workers, "Revoked", "worker");
    print_count(counts->voids, "Voided", "rerun");
    print_count(counts->doubts, "Raised", "doubt");
    print_count(counts->pairings, "Brought back the rounds of", "group");
    command_print(
        "Start the coordinators. They derive the levels, and take in the workers' spools.\n");
    return EXIT_DONE;
}

const struct command recover_command = {
    .name = "recover",
    .operands = "[EXPORT|SPOOL...]",
    .operands_max = -1,
    .summary = "Bring the evidence of exports and spools back into a restored database",
    .details =
        "Run it as an administrator, before any coordinator starts. It checks each export as\n"
        "`verify` does, and stores all or nothing. It also numbers new attempts above those\n"
        "that workers may still hold, so run it without an EXPORT if there is none.\n"
        "A SPOOL is a copy of a worker's folder `vetoes` or `spool`, or a file of one. Its\n"
        "refutations and vetoes count, and the rest is stored as void.",
    .options = {OPTIONS({"gone", NULL, "store unknown keys as those of retired workers"}),
                cli_database_option, command_json_option},
    .run = run,
};

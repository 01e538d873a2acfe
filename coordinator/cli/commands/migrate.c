#include "coordinator/admin/upgrade.h"
#include "coordinator/cli/cli.h"
#include "coordinator/store/schema.h"

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = store_open(argument_text(arguments, "database"));
    struct upgrade upgrade;

    if (upgrade_database(store, &upgrade, err) < 0)
        return -1;

    json_auto_t *report =
        json_pack("{si si sI sI sI sI}", "version", schema_version(), "applied", upgrade.migrations,
                  "lapsed_records", (json_int_t)upgrade.lapsed, "changed_records",
                  (json_int_t)upgrade.changed, "unsandboxed_reruns",
                  (json_int_t)upgrade.unsandboxed, "slowed_reruns", (json_int_t)upgrade.slowed);
    if (cli_print_json(arguments, report))
        return EXIT_DONE;
    command_print("The schema is at version %d; applied %d migration%s.\n", schema_version(),
                  upgrade.migrations, text_plural(upgrade.migrations));
    if (upgrade.changed > 0)
        command_say("", "The levels were derived anew, which changed the standing of %s record%s.",
                    text_count(upgrade.changed).text, text_plural(upgrade.changed));
    if (upgrade.lapsed > 0)
        command_say(
            "",
            "The reruns of %s record%s ran under a profile that has proved wrong, and no "
            "longer count. Once a coordinator has started, `reprise retry CAMPAIGN` reruns them.",
            text_count(upgrade.lapsed).text, text_plural(upgrade.lapsed));
    if (upgrade.slowed > 0)
        command_say("",
                    "Voided %s rerun%s that timed a slowed device. `reprise retry CAMPAIGN` reruns "
                    "their records.",
                    text_count(upgrade.slowed).text, text_plural(upgrade.slowed));
    if (upgrade.unsandboxed > 0)
        command_say(
            "",
            "%s rerun%s ran without a sandbox, and no longer count. `reprise retry CAMPAIGN` "
            "reruns their records; if you trust all that ran on such a worker, see `reprise "
            "workers approve --help`.",
            text_count(upgrade.unsandboxed).text, text_plural(upgrade.unsandboxed));
    return EXIT_DONE;
}

const struct command migrate_command = {
    .name = "migrate",
    .operands = "",
    .summary = "Create the schema, or bring it up to date",
    .details =
        "It changes all or nothing. To bring a schema up to date, stop every coordinator first.",
    .options = {cli_database_option, command_json_option},
    .run = run,
};

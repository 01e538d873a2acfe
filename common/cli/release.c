#include "common/cli/release.h"

#include <errno.h>
#include <stdio.h>

#include "common/json/json_doc.h"

bool release_is_known(void)
{
    return &release_built != NULL;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const struct release *release = &release_built;

    (void)err;
    if (argument_flag(arguments, "json")) {
        json_auto_t *answer = json_pack("{s:o, s:s, s:s?, s:i, s:i}", "program",
                                        json_doc_clean_text(program_invocation_short_name),
                                        "version", REPRISE_VERSION, "commit", release->commit,
                                        "protocol", release->protocol, "schema", release->schema);

        json_doc_print(answer);
    } else {
        printf("%s " REPRISE_VERSION " (commit %s, protocol %d, schema %d)\n",
               program_invocation_short_name, release->commit ? release->commit : "unknown",
               release->protocol, release->schema);
    }
    return EXIT_DONE;
}

const struct command release_command = {
    .name = "--version",
    .operands = "",
    .summary = "Print the release, its commit, and its protocol and schema versions",
    .options = {command_json_option},
    .run = run,
};

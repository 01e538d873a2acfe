#include "worker/cli/account.h"
#include "worker/cli/commands.h"
#include "worker/cli/options.h"
#include "worker/cli/serving.h"

static int run(const struct arguments *arguments, struct error *err)
{
    struct lifetime lifetime = {0};

    if (serving_read_lifetime(arguments, &lifetime, err) < 0)
        return -1;

    AUTO_FREE char *folder = account_enter_folder(arguments, err);
    AUTO(settings_free) struct settings settings = {0};

    if (!folder || settings_load(folder, &settings, err) < 0)
        return -1;
    return serving_run(arguments, (struct service_spec){folder, &settings, .lifetime = &lifetime},
                       NULL, err);
}

const struct command worker_run_command = {
    .name = "run",
    .operands = "",
    .summary = "Run the coordinator's jobs until stopped",
    .details =
        "SIGTERM or SIGINT drains: it finishes what runs, delivers the results, and exits.\n"
        "A second one kills the trials, and hands their jobs back. SIGHUP reloads the settings.",
    .options = {folder_options, serving_options},
    .run = run,
};

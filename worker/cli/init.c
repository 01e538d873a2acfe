#include "common/base/file.h"
#include "worker/cli/account.h"
#include "worker/cli/commands.h"
#include "worker/cli/gpu_wait.h"
#include "worker/cli/options.h"
#include "worker/cli/setup.h"

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO_FREE char *folder = account_enter_folder(arguments, err);
    AUTO(settings_free) struct settings settings = {0};
    AUTO(inventory_free) struct inventory inventory = {0};
    const struct gpu_wait wait = {&settings.devices, .span_ms = GPU_WAIT_COMMAND_MS};
    struct worker_keys keys;

    if (!folder || setup_gather(arguments, folder, NULL, &settings, err) < 0 ||
        gpu_wait_probe(&wait, &inventory, err) < 0 || file_make_folder(folder, 0700, err) < 0 ||
        settings_make_keys(folder, err) < 0 || settings_load_keys(folder, &keys, err) < 0 ||
        settings_write(folder, &settings, err) < 0)
        return -1;

    json_auto_t *identity = setup_identity(&settings, &keys, &inventory);
    json_doc_print(identity);
    account_advise(arguments, folder);
    return EXIT_DONE;
}

const struct command worker_init_command = {
    .name = "init",
    .operands = "",
    .summary = "Make a worker's folder, keys and settings, and print its identity",
    .details =
        "Give the identity to `reprise workers approve`. Running init again keeps the keys,\n"
        "and every setting that is not given again. Where the unit reprise-worker is installed,\n"
        "root sets up that one's folder, as its user.",
    .options = {folder_options, setup_options, sandbox_options},
    .run = run,
};

#include <stdio.h>

#include "worker/cli/account.h"
#include "worker/cli/commands.h"
#include "worker/machine/settings.h"
#include "worker/storage/cache.h"

static int find_bound(const struct arguments *arguments, const char *folder, int64_t *bytes_max,
                      struct error *err)
{
    const char *size = argument_text(arguments, "size");
    AUTO(settings_free) struct settings settings = {0};

    if (size && !limit_read_bytes(size, bytes_max))
        return FAIL_AS(err, ERROR_USAGE, "--size: expected a size such as 20G, found %s", size);
    if (size)
        return 0;
    if (settings_load(folder, &settings, err) < 0)
        return -1;
    *bytes_max = settings_cache_bytes(&settings);
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO_FREE char *folder = account_enter_folder(arguments, err);
    struct cache_usage usage;
    int64_t bytes_max;

    if (!folder)
        return -1;

    AUTO_FREE char *cache = xasprintf("%s/" CACHE_FOLDER, folder);
    if (find_bound(arguments, folder, &bytes_max, err) < 0 ||
        cache_trim(cache, bytes_max, &usage, err) < 0)
        return -1;

    json_auto_t *report = json_pack("{sI sI}", "kept_bytes", (json_int_t)usage.kept_bytes,
                                    "removed_bytes", (json_int_t)usage.removed_bytes);
    if (argument_flag(arguments, "json"))
        json_doc_print(report);
    else
        printf("Removed %s KiB from the cache, and kept %s KiB.\n",
               text_count(usage.removed_bytes >> 10).text, text_count(usage.kept_bytes >> 10).text);
    return EXIT_DONE;
}

const struct command worker_trim_command = {
    .name = "trim",
    .operands = "",
    .summary = "Remove from the cache what was used longest ago, down to its bound",
    .details = "What a job is using stays. `run` does this by itself.",
    .options = {OPTIONS({"dir", "D", WORKER_DIR_HELP},
                        {"size", "SIZE", "the bound, as in 20G (default the setting cache_size)"}),
                command_json_option},
    .run = run,
};

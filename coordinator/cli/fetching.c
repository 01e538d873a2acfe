#include "coordinator/cli/fetching.h"

#include "common/base/file.h"
#include "common/terminal/live.h"
#include "common/terminal/meter.h"

const struct option fetching_api_option[] = {
    {"api", "URL", "the API's base (default KI_API, else " API_DEFAULT_BASE ")"}, {0}};

struct api fetching_open(const struct arguments *arguments)
{
    return api_open(argument_text(arguments, "api"), live_say);
}

static void show_download(void *meter, int64_t done, int64_t total)
{
    meter_show(meter, done, total);
}

char *fetching_export(struct api *api, struct error *err)
{
    AUTO_FREE char *cache = file_user_folder("XDG_CACHE_HOME", ".cache");
    AUTO_FREE char *folder = xasprintf("%s/exports", cache);
    AUTO(meter_clear) struct meter meter = {"Downloading the export"};

    return api_fetch_export(api, folder, show_download, &meter, err);
}

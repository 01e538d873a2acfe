#include "worker/cli/options.h"

#include "common/base/file.h"
#include "worker/cli/commands.h"
#include "worker/machine/settings.h"

const struct option folder_options[] = {
    {"dir", "D", WORKER_DIR_HELP},
    {"metrics", "ADDRESS|off",
     "where to serve /metrics and /healthz (default " SETTINGS_METRICS ")"},
    {0},
};

const struct option sandbox_options[] = {
    {"sandbox", "on|bubblewrap|landlock|off",
     "on takes the first that starts (default $REPRISE_SANDBOX, else on)"},
    {"limit", "NAME=N", "memory, processes, scratch, cache or output, as in memory=64G", true},
    {"show", "PATH", "let package code read this too", true},
    {"share", "PATH", "let package code read and write this, without limit", true},
    {0},
};

void options_replace(const struct arguments *arguments, const char *option, struct strings *values)
{
    if (!argument_text(arguments, option))
        return;
    strings_free(values);
    argument_list(arguments, option, values);
}

void options_replace_paths(const struct arguments *arguments, const char *option,
                           struct strings *values)
{
    if (!argument_text(arguments, option))
        return;
    options_replace(arguments, option, values);
    EACH (path, *values) {
        AUTO_FREE char *given = *path;

        *path = *given == '/' ? xstrdup(given) : file_absolute(given);
    }
}

int options_read_sandbox(const struct arguments *arguments, struct sandbox_settings *settings,
                         struct error *err)
{
    options_replace(arguments, "sandbox", &settings->mode);
    options_replace(arguments, "limit", &settings->limits);
    options_replace_paths(arguments, "show", &settings->shown);
    options_replace_paths(arguments, "share", &settings->shared);
    if (sandbox_settings_check(settings, err) == 0)
        return 0;
    err->code = ERROR_USAGE;
    return -1;
}

#include "coordinator/daemon/settings.h"

#include "common/textfile/config.h"
#include "coordinator/daemon/leader.h"
#include "coordinator/store/address.h"

static int read_times(struct coordinator_settings *settings, struct error *err)
{
    const char *keep =
        settings->keep_logs.count ? settings->keep_logs.items[0] : COORDINATOR_KEEP_LOGS;

    settings->keep_logs_ms = 0;
    if (!text_equal(keep, "forever") && !text_to_span_ms(keep, &settings->keep_logs_ms))
        return FAIL(err, "keep-logs takes a time such as 12h or 90d, or forever, not \"%s\"", keep);
    settings->lease_ms = LEASE_MS;
    EACH (text, settings->lease) {
        if (!text_to_span_ms(*text, &settings->lease_ms))
            return FAIL(err, "lease takes a time such as 90s, 45m or 10h, not \"%s\"", *text);
        if (settings->lease_ms < INT64_C(3) * HEARTBEAT_MS)
            return FAIL(err, "lease must be at least 3s: three heartbeats");
    }
    return 0;
}

static int read_database(const struct arguments *arguments, struct strings *database,
                         struct error *err)
{
    const char *path = argument_text(arguments, "database-file");

    argument_list(arguments, "database", database);
    if (!path)
        return 0;
    if (database->count > 0)
        return FAIL_AS(err, ERROR_USAGE, "give either --database or --database-file");

    char *url = address_read(path, err);
    if (url)
        strings_add_take(database, url);
    return url ? 0 : -1;
}

int coordinator_settings_load(const char *path, struct coordinator_settings *settings,
                              struct error *err)
{
    const struct config_setting rows[] = {
        {"listen", &settings->listen, .repeats = true},
        {"metrics", &settings->metrics},
        {"lease", &settings->lease},
        {"keep-logs", &settings->keep_logs},
        {0},
    };

    if (path && config_read(path, rows, err) < 0)
        return -1;
    if (settings->listen.count == 0)
        strings_add(&settings->listen, COORDINATOR_ENDPOINT);
    return read_times(settings, err) < 0 ? FAIL_WRAP(err, "%s", path) : 0;
}

static void override(const struct arguments *arguments, const char *name, struct strings *values)
{
    if (argument_text(arguments, name))
        strings_free(values);
    argument_list(arguments, name, values);
}

int coordinator_settings_read(const struct arguments *arguments,
                              struct coordinator_settings *settings, struct error *err)
{
    if (coordinator_settings_load(argument_text(arguments, "config"), settings, err) < 0)
        return -1;
    override(arguments, "listen", &settings->listen);
    override(arguments, "metrics", &settings->metrics);
    override(arguments, "lease", &settings->lease);
    override(arguments, "keep-logs", &settings->keep_logs);
    if (read_times(settings, err) < 0)
        return FAIL_AS(err, ERROR_USAGE, "--%s", err->text);
    return read_database(arguments, &settings->database, err);
}

void coordinator_settings_free(struct coordinator_settings *settings)
{
    strings_free(&settings->listen);
    strings_free(&settings->metrics);
    strings_free(&settings->lease);
    strings_free(&settings->keep_logs);
    strings_free(&settings->database);
}

#include "worker/machine/settings.h"

#include <pwd.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/textfile/config.h"
#include "proto/endpoint.h"
#include "worker/machine/inventory.h"
#include "worker/storage/cache.h"

#define LINK_KEY_FILE "link.key"
#define SIGNING_KEY_FILE "signing.key"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define NAME_RULE "1 to 64 letters, digits, dots, dashes and underscores"

enum {
    NAME_BYTES_MAX = 64,
    VALUE_BYTES_MAX = 180, /* With its name, it fits on a line of the file. */
};

#define AT(member) offsetof(struct settings, member)

static const struct setting {
    const char *name;
    size_t offset;
    bool repeats;
    bool reloads;
} known[] = {
    {"name", AT(name)},
    {"coordinator", AT(coordinators), .repeats = true, .reloads = true},
    {"coordinator_key", AT(coordinator_key)},
    {"device", AT(devices), .repeats = true},
    {"python", AT(pythons), .repeats = true},
    {"host_id", AT(host_id)},
    {"data", AT(data)},
    {"metrics", AT(metrics)},
    {"cache_size", AT(cache_size), .reloads = true},
    {"sandbox", AT(sandbox.mode)},
    {"limit", AT(sandbox.limits), .repeats = true, .reloads = true},
    {"show", AT(sandbox.shown), .repeats = true},
    {"share", AT(sandbox.shared), .repeats = true},
};

static struct strings *values_of(const struct settings *settings, const struct setting *setting)
{
    return (struct strings *)((const char *)settings + setting->offset);
}

char *settings_folder(const char *given)
{
    if (given)
        return file_absolute(given);

    const struct passwd *user = getenv("XDG_STATE_HOME") ? NULL : getpwnam(SETTINGS_UNIT_USER);
    if (user && (geteuid() == 0 || geteuid() == user->pw_uid))
        return file_absolute(SETTINGS_UNIT_FOLDER);

    AUTO_FREE char *state = file_user_folder("XDG_STATE_HOME", ".local/state");
    AUTO_FREE char *folder = xasprintf("%s/worker", state);
    return file_absolute(folder);
}

int settings_read(const char *folder, struct settings *settings, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" SETTINGS_FILE, folder);
    struct config_setting rows[COUNT_OF(known) + 1] = {0};

    for (size_t i = 0; i < COUNT_OF(known); i++)
        rows[i] = (struct config_setting){known[i].name, values_of(settings, &known[i]),
                                          known[i].repeats};
    return config_read(path, rows, err);
}

static void add_host_name(struct strings *names)
{
    char name[NAME_BYTES_MAX + 1] = "";

    (void)gethostname(name, NAME_BYTES_MAX);
    for (char *c = name; *c; c++)
        if (!strchr(NAME_CHARACTERS, *c))
            *c = '-';
    strings_add(names, *name ? name : "worker");
}

/* Whether the file would give it back as it was written. */
static bool fits_on_a_line(const char *text)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");

    return strlen(text) <= VALUE_BYTES_MAX && text_equal(clean, text) && !strstr(text, " ;") &&
           !strstr(text, " #") && !text_ends_with(text, " ");
}

static bool is_name(const char *text)
{
    return text_made_of(text, NAME_CHARACTERS) && strlen(text) <= NAME_BYTES_MAX;
}

static int check_paths(const struct strings *values, struct error *err)
{
    EACH (value, *values)
        if (!fits_on_a_line(*value))
            return FAIL(err, "\"%s\" is not plain text of at most %d bytes; give a link to it",
                        *value, VALUE_BYTES_MAX);
    return 0;
}

static int check_pythons(const struct strings *pythons, struct error *err)
{
    AUTO(strings_free) struct strings names = {0};

    if (pythons->count > SLOT_PYTHONS_MAX)
        return FAIL(err, "a worker may have at most %d Python environments", SLOT_PYTHONS_MAX);
    EACH (setting, *pythons) {
        const char *interpreter;
        AUTO_FREE char *name = python_setting_name(*setting, &interpreter);

        if (!name || !is_name(name) || *interpreter != '/')
            return FAIL(err, "the Python environment \"%s\" is not NAME=/PATH/TO/bin/python",
                        *setting);
        if (strings_has(&names, name))
            return FAIL(err, "two Python environments have the name %s", name);
        strings_add(&names, name);
    }
    return check_paths(pythons, err);
}

static int check_software(const struct settings *settings, struct error *err)
{
    EACH (folder, settings->data)
        if (**folder != '/')
            return FAIL(err, "the data folder \"%s\" is no absolute path", *folder);
    if (check_pythons(&settings->pythons, err) < 0 || check_paths(&settings->data, err) < 0 ||
        check_paths(&settings->metrics, err) < 0 ||
        check_paths(&settings->sandbox.shown, err) < 0 ||
        check_paths(&settings->sandbox.shared, err) < 0)
        return -1;
    return sandbox_settings_check(&settings->sandbox, err);
}

int settings_check(struct settings *settings, struct error *err)
{
    if (settings->name.count == 0)
        add_host_name(&settings->name);
    if (settings->devices.count == 0)
        strings_add(&settings->devices, "auto");
    if (settings->coordinators.count == 0)
        return FAIL(err, "the coordinator's address is missing");
    if (settings->coordinator_key.count == 0)
        return FAIL(err, "the coordinator's key is missing");

    const char *name = settings->name.items[0];
    if (!is_name(name))
        return FAIL(err, "the name \"%s\" is not " NAME_RULE, name);
    EACH (id, settings->host_id)
        if (!is_name(*id))
            return FAIL(err, "the host_id \"%s\" is not " NAME_RULE, *id);
    if (!link_key_is_valid(settings->coordinator_key.items[0]))
        return FAIL(err, "the coordinator's key is not 40 characters of Z85");
    EACH (endpoint, settings->coordinators)
        if (!endpoint_is_valid(*endpoint) || !fits_on_a_line(*endpoint))
            return FAIL(err, "the coordinator \"%s\" is not " ENDPOINT_RULE, *endpoint);
    EACH (device, settings->devices)
        if (!inventory_is_device(*device))
            return FAIL(err, "the device \"%s\" is not auto, %s", *device, INVENTORY_DEVICES_TEXT);
    if (settings_cache_bytes(settings) < 0)
        return FAIL(err, "the cache_size \"%s\" is not a size of up to 1024T, as in 20G",
                    settings->cache_size.items[0]);
    return check_software(settings, err);
}

int settings_load(const char *folder, struct settings *settings, struct error *err)
{
    if (settings_read(folder, settings, err) < 0)
        return err->code == ERROR_NOT_FOUND
                   ? FAIL(err, "%s holds no " SETTINGS_FILE "; make it with `reprise-worker init`",
                          folder)
                   : -1;
    return settings_check(settings, err) < 0 ? FAIL_WRAP(err, "%s/" SETTINGS_FILE, folder) : 0;
}

char *settings_data_folder(const struct settings *settings, const char *folder)
{
    return settings->data.count ? xstrdup(settings->data.items[0]) : xasprintf("%s/data", folder);
}

static bool are_equal(const struct strings *a, const struct strings *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (!text_equal(a->items[i], b->items[i]))
            return false;
    return a->count == b->count;
}

int settings_reload(const char *folder, struct settings *settings, struct strings *taken,
                    struct strings *left, struct error *err)
{
    AUTO(settings_free) struct settings fresh = {0};

    if (settings_load(folder, &fresh, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct strings *values = values_of(settings, &known[i]);

        if (are_equal(values, values_of(&fresh, &known[i])))
            continue;
        strings_add(known[i].reloads ? taken : left, known[i].name);
        if (known[i].reloads) {
            strings_free(values);
            strings_extend(values, values_of(&fresh, &known[i]));
        }
    }
    return 0;
}

int64_t settings_cache_bytes(const struct settings *settings)
{
    int64_t bytes = CACHE_BYTES_DEFAULT;

    EACH (size, settings->cache_size)
        if (!limit_read_bytes(*size, &bytes))
            return -1;
    return bytes;
}

int settings_write(const char *folder, const struct settings *settings, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" SETTINGS_FILE, folder);
    AUTO(buffer_free) struct buffer text = {0};

    buffer_puts(&text, "# Read when `reprise-worker run` starts, and on SIGHUP.\n");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        EACH (value, *values_of(settings, &known[i]))
            buffer_printf(&text, "%s = %s\n", known[i].name, *value);
    return file_replace(path, text.data, text.size, 0600, err);
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        strings_free(values_of(settings, &known[i]));
}

int settings_make_keys(const char *folder, struct error *err)
{
    AUTO_FREE char *link = xasprintf("%s/" LINK_KEY_FILE, folder);
    AUTO_FREE char *signing = xasprintf("%s/" SIGNING_KEY_FILE, folder);

    if (!file_exists(link) && link_keys_create(link, err) < 0)
        return -1;
    return file_exists(signing) ? 0 : signing_key_create(signing, err);
}

void settings_remove_keys(const char *folder)
{
    AUTO_FREE char *link = xasprintf("%s/" LINK_KEY_FILE, folder);
    AUTO_FREE char *signing = xasprintf("%s/" SIGNING_KEY_FILE, folder);

    (void)unlink(link);
    (void)unlink(signing);
}

int settings_load_keys(const char *folder, struct worker_keys *keys, struct error *err)
{
    AUTO_FREE char *link = xasprintf("%s/" LINK_KEY_FILE, folder);
    AUTO_FREE char *signing = xasprintf("%s/" SIGNING_KEY_FILE, folder);

    if (link_keys_load(link, &keys->link, err) < 0)
        return -1;
    return signing_key_load(signing, &keys->signing, err);
}

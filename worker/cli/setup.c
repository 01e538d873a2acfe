#include "worker/cli/setup.h"

#include "worker/cli/options.h"

const struct option setup_options[] = {
    {"coordinator", "ENDPOINT", "tcp://HOST:PORT or ipc://PATH; give that of each coordinator",
     true},
    {"coordinator-key", "KEY", "the coordinator's public key; write --coordinator-key='KEY'"},
    {"name", "N", "the worker's name (default the host's)"},
    {"host-id", "ID", "names the machine, where many have one /etc/machine-id"},
    {"device", "DEVICE",
     &(DEVICE_KINDS_TEXT ", cuda:N, or auto (the default): every GPU, else host")[2], true},
    {"python", "[NAME=]PATH", "a Python environment's interpreter (default $REPRISE_PYTHON)", true},
    {"data", "DIR", "where large input files lie (default data/ in the worker's folder)"},
    {"cache-size", "SIZE", "the bound of the cache (default 32G)"},
    {0},
};

/* In the place of the one with its name, or else last. */
static int set_python(const char *given, struct strings *pythons, struct error *err)
{
    const char *interpreter = given;
    AUTO_FREE char *name = python_setting_name(given, &interpreter);
    AUTO_FREE char *prefix = xasprintf("%s=", name ? name : PYTHON_DEFAULT_NAME);
    AUTO_FREE char *located = python_locate(interpreter, err);

    if (!located)
        return -1;
    EACH (setting, *pythons) {
        if (text_starts_with(*setting, prefix)) {
            free(*setting);
            *setting = xasprintf("%s%s", prefix, located);
            return 0;
        }
    }
    strings_add_take(pythons, xasprintf("%s%s", prefix, located));
    return 0;
}

static int gather_pythons(const struct arguments *arguments, struct strings *pythons,
                          struct error *err)
{
    const char *variable = getenv("REPRISE_PYTHON");
    AUTO(strings_free) struct strings given = {0};

    argument_list(arguments, "python", &given);
    if (given.count == 0 && variable && *variable)
        return set_python(variable, pythons, err) < 0 ? FAIL_WRAP(err, "REPRISE_PYTHON") : 0;
    if (given.count > 0)
        strings_free(pythons);
    EACH (value, given) {
        const size_t before = pythons->count;

        if (set_python(*value, pythons, err) < 0)
            return FAIL_WRAP(err, "--python");
        if (pythons->count == before)
            return FAIL_AS(err, ERROR_USAGE, "--python %s: give each its own name, as NAME=PATH",
                           *value);
    }
    return 0;
}

int setup_gather(const struct arguments *arguments, const char *folder, const struct token *token,
                 struct settings *settings, struct error *err)
{
    if (settings_read(folder, settings, err) < 0 && err->code != ERROR_NOT_FOUND)
        return -1;
    if (token) {
        strings_free(&settings->coordinators);
        strings_extend(&settings->coordinators, &token->endpoints);
        strings_free(&settings->coordinator_key);
        strings_add(&settings->coordinator_key, token->coordinator_key.text);
    }
    options_replace(arguments, "name", &settings->name);
    options_replace(arguments, "coordinator", &settings->coordinators);
    options_replace(arguments, "coordinator-key", &settings->coordinator_key);
    options_replace(arguments, "device", &settings->devices);
    options_replace(arguments, "host-id", &settings->host_id);
    options_replace(arguments, "metrics", &settings->metrics);
    options_replace(arguments, "cache-size", &settings->cache_size);
    options_replace_paths(arguments, "data", &settings->data);
    if (options_read_sandbox(arguments, &settings->sandbox, err) < 0 ||
        gather_pythons(arguments, &settings->pythons, err) < 0)
        return -1;
    if (settings->coordinators.count == 0)
        return FAIL_AS(err, ERROR_USAGE, "missing --coordinator ENDPOINT");
    if (settings->coordinator_key.count == 0)
        return FAIL_AS(err, ERROR_USAGE, "missing --coordinator-key KEY");
    if (settings_check(settings, err) == 0)
        return 0;
    err->code = ERROR_USAGE;
    return -1;
}

json_t *setup_identity(const struct settings *settings, const struct worker_keys *keys,
                       const struct inventory *inventory)
{
    AUTO(strings_free) struct strings hardware = {0};

    EACH (slot, inventory->slots)
        if (!strings_has(&hardware, slot->name))
            strings_add(&hardware, slot->name);

    return json_pack("{ss ss ss so}", "name", settings->name.items[0], "link_key",
                     keys->link.public_key.text, "signing_key",
                     public_key_write(&keys->signing.public_key).text, "hardware",
                     json_doc_from_strings(&hardware));
}

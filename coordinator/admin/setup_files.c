#include <string.h>

#include "common/base/file.h"
#include "common/textfile/lines.h"
#include "coordinator/admin/setup.h"
#include "coordinator/daemon/settings.h"
#include "proto/link.h"

#define EVERYWHERE "tcp://*:7411"

enum {
    SETTINGS_BYTES_MAX = 1 << 20
};

char *setup_make_key(struct setup *setup, bool has_workers, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/coordinator.key", setup->folder);
    AUTO_FREE char *public_path = xasprintf("%s/coordinator.pub", setup->folder);
    const bool is_new = !file_exists(path);
    struct link_keys keys;

    if (is_new && has_workers) {
        error_set(err, ERROR_FAILED,
                  "the fleet has workers, and the key that they trust is not at %s. Copy it there. "
                  "If it is lost, make one with `reprise-coordinator --init --key %s`, and give "
                  "each worker's `init` the new one",
                  path, path);
        return NULL;
    }
    if ((is_new && link_keys_create(path, err) < 0) || link_keys_load(path, &keys, err) < 0)
        return NULL;
    if (is_new)
        setup_note(setup, "the coordinator's key, %s", path);

    AUTO_FREE char *line = xasprintf("%s\n", keys.public_key.text);
    if (file_replace(public_path, line, strlen(line), 0644, err) < 0)
        return NULL;
    return xstrdup(keys.public_key.text);
}

static int write_settings(const char *path, const struct strings *listen, struct error *err)
{
    AUTO(strings_free) struct strings lines = {0};
    AUTO(buffer_free) struct buffer text = {0};

    if (!file_exists(path))
        buffer_puts(&text, "# Read when reprise-coordinator starts.\n"
                           "#metrics = " COORDINATOR_METRICS "\n"
                           "#lease = 30s\n"
                           "#keep-logs = " COORDINATOR_KEEP_LOGS "\n");
    else if (lines_read(path, SETTINGS_BYTES_MAX, &lines, err) < 0)
        return -1;
    EACH (line, lines)
        if (!text_starts_with(*line, "listen"))
            buffer_printf(&text, "%s\n", *line);
    EACH (endpoint, *listen)
        buffer_printf(&text, "listen = %s\n", *endpoint);
    return file_replace(path, text.data, text.size, 0644, err);
}

static bool are_equal(const struct strings *a, const struct strings *b)
{
    EACH (text, *a)
        if (!strings_has(b, *text))
            return false;
    return a->count == b->count;
}

int setup_make_settings(struct setup *setup, struct strings *listen, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/coordinator.conf", setup->folder);
    AUTO(coordinator_settings_free) struct coordinator_settings stored = {0};
    const bool exists = file_exists(path);

    if (exists && coordinator_settings_load(path, &stored, err) < 0)
        return -1;
    if (listen->count == 0)
        strings_extend(listen, &stored.listen);
    if (listen->count == 0)
        strings_add(listen, EVERYWHERE);
    if (exists && are_equal(listen, &stored.listen))
        return 0;
    setup_note(setup, "the settings, %s, for listening on %s%s", path, listen->items[0],
               listen->count > 1 ? " and more" : "");
    return write_settings(path, listen, err);
}

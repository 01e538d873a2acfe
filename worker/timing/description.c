#include "worker/timing/description.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "common/manifest/manifest.h"

enum {
    FIELD_BYTES_MAX = 160
};

static char *value_in_line(const char *line, const char *key)
{
    if (!text_starts_with(line, key))
        return NULL;

    const char *value = line + strlen(key);
    value += strspn(value, " \t");
    if (*value != ':' && *value != '=')
        return NULL;
    value += 1 + strspn(value + 1, " \t\"");

    size_t length = strnlen(value, FIELD_BYTES_MAX);
    while (length > 0 && strchr(" \t\"\n", value[length - 1]))
        length--;
    return length > 0 ? text_clean(value, length, "") : NULL;
}

char *description_read_field(const char *path, const char *key)
{
    FILE *file = fopen(path, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    char *value = NULL;

    if (!file)
        return NULL;
    while (!value && getline(&line, &capacity, file) > 0)
        value = value_in_line(line, key);
    fclose(file);
    return value;
}

static json_t *software_of(const struct description *description)
{
    AUTO_FREE char *system = description_read_field("/etc/os-release", "PRETTY_NAME");
    struct utsname names = {0};

    uname(&names);
    return json_pack("{ss so ss*}", "operatingSystem", system ? system : names.sysname, "kernel",
                     json_doc_clean_text(names.release), "driver", description->driver);
}

static json_t *hardware_of(const struct description *description)
{
    const json_int_t bytes = (json_int_t)description->memory_bytes;

    return json_pack("{ss so ss so*}", "vendor", description->vendor, "product",
                     json_doc_clean_text(description->product), "architecture",
                     description->architecture, "memoryBytes", bytes ? json_integer(bytes) : NULL);
}

/* The schema's settings say only whether clocks are locked, and a library would be taken for a
 * requirement, so the figures are labels. */
static void label_clocks(json_t *environment, const struct clocks *clocks)
{
    AUTO_FREE char *sm = xasprintf("%lld", (long long)clocks->sm_mhz);
    AUTO_FREE char *memory = xasprintf("%lld", (long long)clocks->memory_mhz);

    if (clocks->sm_mhz > 0 && clocks->memory_mhz > 0)
        json_object_set_new(json_doc_at(environment, "metadata"), "labels",
                            json_pack("{ss ss}", "sm_clock_mhz", sm, "memory_clock_mhz", memory));
}

int description_append(const struct description *description, json_t *devices, struct error *err)
{
    json_auto_t *environment = manifest_make_take(
        MANIFEST_ENVIRONMENT, description->product, NULL,
        json_pack("{so so sO*}", "hardware", hardware_of(description), "software",
                  software_of(description), "settings", description->settings));
    struct manifest manifest;

    label_clocks(environment, &description->under_load);
    if (manifest_check(environment, "environment", &manifest, err) < 0)
        return -1;
    /* clang-format off */
    json_array_append_new(devices, json_pack("{ss so si sb so sO}",
        "kind", device_kind_names[description->kind],
        "id", json_doc_clean_text(description->id),
        "ordinal", description->ordinal,
        "mig", description->mig,
        "clocks", clocks_encode(&description->clocks),
        "environment", environment));
    /* clang-format on */
    return 0;
}

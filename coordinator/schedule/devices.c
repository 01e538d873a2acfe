#include "coordinator/schedule/devices.h"

#include "common/base/alloc.h"

struct device_state *devices_find(struct device_state *table, const struct digest *hash)
{
    struct device_state *device = NULL;

    HASH_FIND_STR(table, hash->text, device);
    return device;
}

struct device_state *devices_enrol(struct device_state **table, const struct digest *hash,
                                   const char *name)
{
    struct device_state *device = devices_find(*table, hash);

    if (!device) {
        device = xcalloc(1, sizeof(*device));
        device->hash = *hash;
        device->name = xstrdup(name);
        HASH_ADD_STR(*table, hash.text, device);
    }
    return device;
}

void devices_clear(struct device_state **table)
{
    struct device_state *device = *table;
    struct device_state *next;

    HASH_CLEAR(hh, *table);
    for (; device; device = next) {
        next = device->hh.next;
        free(device->name);
        free(device);
    }
}

#include "worker/timing/device.h"

void device_destroy(struct device *device)
{
    if (!device)
        return;
    for (size_t i = 0; i < DTYPE_COUNT; i++)
        device->operations->release(device, device->tables[i], sizeof(union fill_table));
    fill_tables_free(&device->host_tables);
    device->operations->destroy(device);
}

const union fill_table *device_fill_table(struct device *device, enum dtype dtype,
                                          struct error *err)
{
    if (device->tables[dtype])
        return device->tables[dtype];

    const union fill_table *made = fill_tables_get(&device->host_tables, dtype);
    union fill_table *table = device->operations->allocate(device, sizeof(*table), err);
    if (!table || device->operations->upload(device, table, made, sizeof(*table), err) < 0) {
        device->operations->release(device, table, sizeof(*table));
        return NULL;
    }
    return device->tables[dtype] = table;
}

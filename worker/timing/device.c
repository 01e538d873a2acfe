#include "worker/timing/device.h"

#include "worker/timing/host/host.h"

#ifdef HAVE_CUDA
#include "worker/timing/cuda/backend.h"
#else
#define NO_CUDA "this build has no CUDA back end; build it again with the CUDA toolkit installed"
#define cuda_open(profile, err) (error_set(err, ERROR_FAILED, NO_CUDA), NULL)
#define cuda_probe(choice, devices, err) ((void)(choice), FAIL(err, NO_CUDA))
#endif

struct device *device_open(const struct profile *profile, struct error *err)
{
    return profile->device == DEVICE_HOST ? host_open() : cuda_open(profile, err);
}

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

json_t *device_probe(enum device_kind kind, const struct probe_choice *choice)
{
    json_t *devices = json_array();
    json_t *report = json_pack("{so}", "devices", devices);
    struct error err;

    if ((kind == DEVICE_HOST ? host_probe(devices, &err) : cuda_probe(choice, devices, &err)) == 0)
        return report;
    json_array_clear(devices);
    json_object_set_new(report, "absent", json_doc_clean_text(err.text));
    if (err.code == ERROR_NOT_READY)
        json_object_set_new(report, "not_ready", json_true());
    return report;
}

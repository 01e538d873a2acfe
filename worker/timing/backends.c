#include "worker/timing/backends.h"

#define BACKEND_OF(ID, name, ...) &name##_backend,

const struct device_backend *const device_backends[] = {EACH_DEVICE_KIND(BACKEND_OF)};

json_t *backends_probe(enum device_kind kind, const struct probe_choice *choice)
{
    json_t *devices = json_array();
    json_t *report = json_pack("{so}", "devices", devices);
    struct error err;

    if (device_backends[kind]->probe(choice, devices, &err) == 0)
        return report;
    json_array_clear(devices);
    json_object_set_new(report, "absent", json_doc_clean_text(err.text));
    if (err.code == ERROR_NOT_READY)
        json_object_set_new(report, "not_ready", json_true());
    return report;
}

#include "worker/timing/requirements.h"

#include "common/json/json_doc.h"

#ifdef HAVE_CUDA
#include <nvml.h>

#include "worker/timing/cuda/trace.h"

#define NVML_CALLS(X) X(nvmlInit) X(nvmlShutdown) X(nvmlErrorString)

struct nvml_start {
    NVML_CALLS(LIBRARY_POINTER)
};

static int check_nvml(struct nvml_start *api, struct error *err)
{
    const struct library_symbol symbols[] = {NVML_CALLS(LIBRARY_SYMBOL){0}};

    if (library_load("libnvidia-ml.so.1", symbols, err) < 0)
        return FAIL_WRAP(err, "no usable NVML");

    const nvmlReturn_t result = api->nvmlInit();
    if (result != NVML_SUCCESS)
        return FAIL(err, "NVML cannot start: %s", api->nvmlErrorString(result));
    api->nvmlShutdown();
    return 0;
}

/* Returns the part that is lacking, or NULL. */
static const char *count_gpus(int *count, struct error *err)
{
    struct driver driver = {0};

    if (driver_load(&driver, err) == 0) {
        if (DRIVER_CALL(&driver, err, cuDeviceGetCount, count) < 0)
            return "driver";
    } else if (err->code == ERROR_NOT_READY) {
        return "ready";
    } else if (!driver.cuInit || driver.cuInit(0) != CUDA_ERROR_NO_DEVICE) {
        return "driver";
    }
    error_set(err, ERROR_FAILED, "the NVIDIA driver sees no GPU");
    return *count > 0 ? NULL : "gpu";
}

static int find_lacks(json_t *lacks)
{
    struct error err;
    int count = 0;
    const char *part = count_gpus(&count, &err);

    if (part)
        json_object_set_new(lacks, part, json_doc_clean_text(err.text));
    if ((part ? trace_check_installed(&err) : trace_check_available(&err)) < 0)
        json_object_set_new(lacks, "cupti", json_doc_clean_text(err.text));
    /* NVML comes with the driver, so it is no news that it is missing too. */
    if (!part && check_nvml(&(struct nvml_start){0}, &err) < 0)
        json_object_set_new(lacks, "nvml", json_doc_clean_text(err.text));
    return count;
}
#else
static int find_lacks(json_t *lacks)
{
    json_object_set_new(lacks, "backend", json_string("this build has no CUDA back end"));
    return 0;
}
#endif

json_t *requirements_check(void)
{
    json_t *lacks = json_object();

    return json_pack("{si so}", "gpus", find_lacks(lacks), "lacks", lacks);
}

#include "worker/timing/cuda/cupti.h"

#include <dlfcn.h>

#include "common/base/file.h"
#include "worker/timing/cuda/toolkit.h"

/* The fields that trace.c reads lie alike in the records of all these releases. */
enum {
    MAJOR_MIN = 12,
    MAJOR_MAX = 13,
    VERSION_MIN = 26, /* CUDA 12.8. From 13.0 on, versions count as 130000 does. */
    VERSION_END = (MAJOR_MAX + 1) * 10000,
};

int cupti_check(const struct cupti *api, CUptiResult result, const char *call, struct error *err)
{
    const char *text = NULL;

    if (result == CUPTI_SUCCESS)
        return 0;
    if (api->cuptiGetResultString(result, &text) != CUPTI_SUCCESS)
        return FAIL(err, "%s: CUPTI error %d", call, (int)result);
    return FAIL(err, "%s: %s", call, text);
}

int cupti_promise_zeroed(const struct cupti *api, struct error *err)
{
    uint8_t zeroed = 1;
    size_t size = sizeof(zeroed);

    return CUPTI_CALL(api, err, cuptiActivitySetAttribute,
                      CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER, &size, &zeroed);
}

/* A CUPTI needs a driver of its own major release, or a later one. */
static int newest_major(void)
{
    struct {
        LIBRARY_POINTER(cuDriverGetVersion)
    } driver, *api = &driver;
    const struct library_symbol symbols[] = {LIBRARY_SYMBOL(cuDriverGetVersion){0}};
    struct error ignored;
    int version;

    if (library_load("libcuda.so.1", symbols, &ignored) < 0 ||
        api->cuDriverGetVersion(&version) != CUDA_SUCCESS || version / 1000 > MAJOR_MAX)
        return MAJOR_MAX;
    return version / 1000;
}

/* Those that the loader finds by name, or with RTLD_NOLOAD those that the process already has. */
static void add_named(struct strings *files, int newest, int mode)
{
    for (int major = newest; major >= MAJOR_MIN; major--) {
        AUTO_FREE char *name = xasprintf("libcupti.so.%d", major);

        if (mode != RTLD_NOLOAD || dlopen(name, RTLD_NOW | mode))
            strings_add_take(files, xstrdup(name));
    }
}

static void add_folder(struct strings *files, int newest, const char *folder)
{
    /* A relative path would mean another place in each trial's folder. */
    for (int major = newest; *folder == '/' && major >= MAJOR_MIN; major--) {
        AUTO_FREE char *path = xasprintf("%s/libcupti.so.%d", folder, major);

        if (file_exists(path))
            strings_add_take(files, xstrdup(path));
    }
}

/* PyTorch brings a copy, which stays idle unless its profiler runs. If that copy suits, using it
 * keeps the process to one. */
static void list_candidates(struct strings *files, int newest)
{
    AUTO(strings_free) struct strings folders = {0};

    add_named(files, newest, RTLD_NOLOAD);
    toolkit_list_folders(&folders);
    EACH (folder, folders)
        add_folder(files, newest, *folder);
    add_named(files, newest, 0);
    add_folder(files, newest, CUPTI_FOLDER);
}

static int try_file(struct cupti *api, const char *file, bool with_driver, struct error *err)
{
    const struct library_symbol symbols[] = {CUPTI_CALLS(LIBRARY_SYMBOL){0}};
    uint32_t version = 0;

    if (library_load(file, symbols, err) < 0)
        return -1;
    if (!with_driver)
        return 0;
    if (CUPTI_CALL(api, err, cuptiGetVersion, &version) < 0)
        return FAIL_WRAP(err, "%s", file);
    if (version < VERSION_MIN || version >= VERSION_END)
        return FAIL(err, "%s has version %u", file, version);

    /* This starts CUPTI, which fails if it does not know the driver. */
    return cupti_promise_zeroed(api, err) < 0 ? FAIL_WRAP(err, "%s", file) : 0;
}

int cupti_load(struct cupti *api, bool with_driver, struct error *err)
{
    const int newest = with_driver ? newest_major() : MAJOR_MAX;
    AUTO(strings_free) struct strings files = {0};
    struct error later;

    error_set(err, ERROR_FAILED, "the driver is too old");
    list_candidates(&files, newest);
    EACH (file, files)
        if (try_file(api, *file, with_driver, file == files.items ? err : &later) == 0)
            return 0;
    return FAIL_WRAP(err, "no usable CUPTI; put one of CUDA 12.8 to %d.x on LD_LIBRARY_PATH",
                     newest);
}

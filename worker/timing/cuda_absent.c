/* What a build without CUDA answers. */
#include "worker/timing/backends.h"

#ifndef HAVE_CUDA
#define NO_CUDA "this build has no CUDA back end"
#define BUILD_AGAIN NO_CUDA "; build it again with the CUDA toolkit installed"

static struct device *open_none(const struct profile *profile, struct error *err)
{
    (void)profile;
    error_set(err, ERROR_FAILED, BUILD_AGAIN);
    return NULL;
}

static int probe(const struct probe_choice *choice, json_t *devices, struct error *err)
{
    (void)choice, (void)devices;
    return FAIL(err, BUILD_AGAIN);
}

static json_t *calibrate(void)
{
    return json_pack("{s{} ss}", "health", "failure", NO_CUDA);
}

static int watch(const char *id, void (*report_take)(void *context, json_t *report), void *context,
                 struct error *err)
{
    (void)report_take, (void)context;
    return FAIL(err, "cannot watch %s: " NO_CUDA, id);
}

const struct device_backend cuda_backend = {open_none, probe, calibrate, watch};
#endif

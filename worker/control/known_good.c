#include "worker/control/known_good.h"

#include "common/base/file.h"
#include "embedded/control_native.h"
#include "embedded/control_python.h"

static const char *const python_solutions[] = {
    [KNOWN_GOOD_PYTORCH] = "pytorch.json",
    [KNOWN_GOOD_TRITON] = "triton.json",
    [KNOWN_GOOD_EXTENSION] = "extension.json",
    [KNOWN_GOOD_CUDA_EXTENSION] = "extension_cuda.json",
};

static enum known_good choose_to_build(const struct problem *problem,
                                       const struct solution *solution)
{
    AUTO(strings_free) struct strings toolchains = {0};

    /* TVM-FFI takes the compilers, but not the headers of Python or PyTorch. */
    if (problem->format == FORMAT_NATIVE || solution->program.kind == PROGRAM_TVM_FFI)
        return KNOWN_GOOD_NATIVE;
    package_toolchains(problem, solution, &toolchains);
    if (!strings_has(&toolchains, "c++"))
        return KNOWN_GOOD_PYTORCH;
    return strings_has(&toolchains, "cuda") ? KNOWN_GOOD_CUDA_EXTENSION : KNOWN_GOOD_EXTENSION;
}

struct known_goods known_good_choose(const struct problem *problem, const struct solution *solution,
                                     enum device_kind kind, bool built)
{
    const enum known_good to_build = choose_to_build(problem, solution);
    AUTO(strings_free) struct strings libraries = {0};

    if (!built)
        return (struct known_goods){.to_build = to_build};
    if (problem->format == FORMAT_NATIVE)
        return (struct known_goods){KNOWN_GOOD_NATIVE};
    package_libraries(problem, solution, &libraries);

    /* Python code that calls a compiler itself learns only in a trial that this has failed. */
    const bool compiles =
        solution->program.kind == PROGRAM_PYTHON && to_build != KNOWN_GOOD_PYTORCH;
    const bool triton = kind != DEVICE_HOST && strings_has(&libraries, "triton");
    return (struct known_goods){triton ? KNOWN_GOOD_TRITON : KNOWN_GOOD_PYTORCH,
                                compiles ? to_build : KNOWN_GOOD_NONE};
}

const struct solution *known_good_read(enum known_good which, enum device_kind kind,
                                       const char *folder, struct package_folder *package,
                                       struct error *err)
{
    const bool native = which == KNOWN_GOOD_NATIVE;
    const struct embedded *files = native ? embedded_control_native : embedded_control_python;
    const size_t count =
        native ? COUNT_OF(embedded_control_native) : COUNT_OF(embedded_control_python);

    if (file_make_folder(folder, 0700, err) < 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, files[i].name);

        if (file_write(path, files[i].data, files[i].size, err) < 0)
            return NULL;
    }
    if (package_folder_read(folder, python_solutions[which], package, err) < 0)
        return NULL;

    const int chosen = native ? package_folder_choose(package, kind, err) : 0;
    return chosen < 0 ? NULL : package->solutions.items[chosen];
}

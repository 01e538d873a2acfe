#include "worker/timing/cuda/toolkit.h"

#include <string.h>

#include "common/base/file.h"

static void add_library_path(struct strings *folders)
{
    for (const char *rest = getenv("LD_LIBRARY_PATH"); rest && *rest;) {
        const size_t length = strcspn(rest, ":");

        strings_add_take(folders, xmemdup(rest, length));
        rest += length + (rest[length] == ':');
    }
}

static void add_toolkit(struct strings *folders, const char *home)
{
    static const char *const places[] = {"lib64", "lib", "extras/CUPTI/lib64"};

    for (size_t i = 0; home && *home && i < COUNT_OF(places); i++)
        strings_add_take(folders, xasprintf("%s/%s", home, places[i]));
}

static char *home_of_nvcc(void)
{
    AUTO_FREE char *found = file_find_program("nvcc");
    AUTO_FREE char *nvcc = found ? file_absolute(found) : NULL;
    AUTO_FREE char *bin = nvcc ? file_folder_of(nvcc) : NULL;

    return bin ? file_folder_of(bin) : NULL;
}

void toolkit_list_folders(struct strings *folders)
{
    AUTO_FREE char *beside_nvcc = home_of_nvcc();

    add_library_path(folders);
    add_toolkit(folders, getenv("CUDA_HOME"));
    add_toolkit(folders, beside_nvcc);
    add_toolkit(folders, "/usr/local/cuda");
}

#include "worker/timing/cuda/library.h"

#include <dlfcn.h>
#include <string.h>

int library_load(const char *file, const struct library_symbol *symbols, struct error *err)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);

    if (!library)
        return FAIL(err, "%s", dlerror());
    for (; symbols->name; symbols++) {
        void *address = dlsym(library, symbols->name);

        if (!address)
            return FAIL(err, "%s lacks %s, so it is too old for this build", file, symbols->name);
        memcpy(symbols->pointer, &address, sizeof(address));
    }
    return 0;
}

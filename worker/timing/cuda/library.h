/* NVIDIA's libraries, loaded at run time so that one build starts on machines without them.
 *
 * Their headers rename calls by macro (cuMemAlloc is cuMemAlloc_v2), while the old names stay in
 * the libraries with their old ABI. So each name and type is taken through the header. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"

struct library_symbol {
    const char *name;
    void *pointer; /* The address of the function pointer that receives it. */
};

/* A library's calls are listed once, as CALLS(X). CALLS(LIBRARY_POINTER) then declares a struct's
 * members, and CALLS(LIBRARY_SYMBOL) lists those of the struct at `api`. */
#define LIBRARY_POINTER(name) __typeof__(name) *(name);
#define LIBRARY_SYMBOL(name) {LIBRARY_QUOTE(name), &api->name},
#define LIBRARY_QUOTE(text) #text

/* `file` is a path, or a name for the loader to find. The symbols end with a zeroed one. The
 * library is never unloaded, because it runs threads of its own. */
MUST_CHECK int library_load(const char *file, const struct library_symbol *symbols,
                            struct error *err);

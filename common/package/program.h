/* Code with an entry point: a solution, or a problem's reference. */
#pragma once

#include "common/json/json_schema.h"
#include "common/package/files.h"
#include "common/profile/profile.h"

enum program_kind {
    PROGRAM_NATIVE,  /* C or CUDA with the entry point of reprise/kernel.h. */
    PROGRAM_PYTHON,  /* In any Python language. */
    PROGRAM_TORCH,   /* C++ or CUDA, built as a PyTorch extension. */
    PROGRAM_TVM_FFI, /* C++ or CUDA, built through TVM-FFI. */
};

extern const char *const program_kind_names[]; /* "reprise", "python", "torch", "tvm-ffi" */

struct program {
    enum program_kind kind;
    enum device_kind device; /* C runs on the host, and CUDA or Triton on a GPU. */
    bool any_device;         /* Plain Python and C++ run wherever Python does. */
    bool returns;            /* It returns its outputs, and is not given them. */
    struct strings languages;
    struct strings dependencies; /* As the solution states them. */
    char *entry_file;
    char *symbol;
    struct files sources;
    struct strings cflags;
    struct strings cuda_cflags;
    struct strings device_flags; /* Whichever of those its device's compiler is given. */
    struct strings ld_flags;
};

/* Reads `spec` (languages, binding, entry_point, compile_options) and the list `sources`; root is
 * the path of spec in its document. A source without content is taken from `package`, after being
 * loaded into it from `folder` unless that is NULL. The caller frees the program either way. */
MUST_CHECK int program_decode(json_t *spec, json_t *sources, const char *root,
                              struct files *package, const char *folder, struct program *program,
                              struct error *err);
void program_free(struct program *program);

/* A Python program of one file, which returns its outputs. */
MUST_CHECK int program_of_python(const char *file, const char *symbol, const char *text,
                                 size_t size, struct program *program, struct error *err);

bool program_runs_on(const struct program *program, enum device_kind device);
const char *program_toolchain(const struct program *program); /* Its device's: "c" or "cuda" */

/* Adds those of "c", "c++", "cuda" and "python" that the program takes and the list lacks. */
void program_toolchains(const struct program *program, struct strings *toolchains);
struct digest program_entry_digest(const struct program *program);

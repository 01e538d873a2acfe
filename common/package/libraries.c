#include "common/package/libraries.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

/* docs/reference/environments.md says where each release is from. */
const struct python_library python_libraries[] = {
    {"pytorch", "torch", "torch"},
    {"triton", "triton", "triton"},
    {"flashinfer", "flashinfer", "flashinfer-python"},
    {"cute_dsl", "cutlass", "nvidia-cutlass-dsl"},
    {"cutile", "cuda.tile", "cuda-tile", "1.4.0"},
    {"cudnn_frontend", "cudnn", "nvidia-cudnn-frontend", "1.18.0"},
    {"tilelang", "tilelang", "tilelang", "0.1.9"},
    {"helion", "helion", "helion", "1.4.0"},
    {"tvm_ffi", "tvm_ffi", "apache-tvm-ffi", "0.1.9"},
    {"deep_gemm", "deep_gemm", "deep-gemm", .unpublished = true},
    {0},
};

const struct python_library *libraries_by_distribution(const char *name)
{
    for (const struct python_library *library = python_libraries; library->name; library++)
        if (text_equal(library->distribution, name))
            return library;
    return NULL;
}

static void add(struct strings *names, const char *name)
{
    if (!strings_has(names, name))
        strings_add(names, name);
}

static void add_imported(const char *line, struct strings *names)
{
    if (!text_starts_with(line, "import ") && !text_starts_with(line, "from "))
        return;

    const char *start = strchr(line, ' ');
    start += strspn(start, " ");
    AUTO_FREE char *imported = xasprintf("%.*s.", (int)strspn(start, NAME_CHARACTERS), start);
    for (const struct python_library *library = python_libraries; library->name; library++)
        if (text_starts_with(imported, library->module) && imported[strlen(library->module)] == '.')
            add(names, library->name);
}

/* An indented import may be optional, and one in a long string is none. A miss here only means
 * that the trial reports the import as missing. */
static void add_imports(const char *text, struct strings *names)
{
    const char *open_quotes = NULL;

    for (const char *at = text; *at; at++) {
        if (open_quotes) {
            if (strncmp(at, open_quotes, 3) == 0) {
                open_quotes = NULL;
                at += 2;
            }
        } else if (text_starts_with(at, "\"\"\"") || text_starts_with(at, "'''")) {
            open_quotes = at;
            at += 2;
        } else if (*at == '#') {
            at += strcspn(at, "\n") - 1;
        } else if (at == text || at[-1] == '\n') {
            add_imported(at, names);
        }
    }
}

void libraries_of_program(const struct program *program, struct strings *names)
{
    if (program->kind == PROGRAM_NATIVE)
        return;
    add(names, "pytorch");
    if (program->kind == PROGRAM_TVM_FFI)
        add(names, "tvm_ffi");
    if (program->kind != PROGRAM_PYTHON)
        return;
    for (const struct python_library *library = python_libraries; library->name; library++)
        if (strings_has(&program->languages, library->name))
            add(names, library->name);
    add_imports(files_find(&program->sources, program->entry_file)->data, names);
}

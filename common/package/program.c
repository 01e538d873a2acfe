#include "common/package/program.h"

#include <string.h>

#include "common/base/file.h"
#include "common/package/lenient.h"

const char *const program_kind_names[] = {"reprise", "python", "torch", "tvm-ffi", NULL};

/* SOL-ExecBench writes a list `languages`, and FlashInfer-Bench one `language`. */
static const struct language {
    const char *name;
    enum program_kind kind; /* Unless a binding is stated. */
    bool needs_gpu;         /* So does any program with a CUDA source. */
} languages[] = {
    {"c", PROGRAM_NATIVE, false},
    {"cuda_cpp", PROGRAM_TORCH, false},
    {"cutlass", PROGRAM_TORCH, true},
    {"cudnn", PROGRAM_TORCH, true},
    {"cublas", PROGRAM_TORCH, true},
    {"cpp", PROGRAM_TVM_FFI, false},
    {"cuda", PROGRAM_TVM_FFI, true},
    {"python", PROGRAM_PYTHON, false},
    {"pytorch", PROGRAM_PYTHON, false},
    {"triton", PROGRAM_PYTHON, true},
    {"cute_dsl", PROGRAM_PYTHON, true},
    {"cutile", PROGRAM_PYTHON, true},
    {"cudnn_frontend", PROGRAM_PYTHON, true},
    {"tilelang", PROGRAM_PYTHON, true},
};

/* clang-format off */
static const struct json_schema flags_schema = {SCHEMA_LIST, 0, 64, .item = &schema_line};
static const struct json_schema any_flags_schema = {SCHEMA_LIST, 0, 1024, .item = &schema_text};

#define OPTION_FIELDS(flags) MAY("cflags", flags), MAY("cuda_cflags", flags), MAY("ld_flags", flags)
#define SOURCE_FIELDS MUST("path", &schema_text), MAY("content", &schema_text)

static const struct json_schema spec_schema = {FIELDS(
    MAY("languages", LIST_OF(&schema_line, 1, 16)),
    MAY("language", &schema_line),
    MAY("binding", ONE_OF("reprise", "torch", "tvm-ffi")),
    MAY("dependencies", LIST_OF(&schema_text, 0, 256)),
    MUST("entry_point", &schema_line),
    MAY("destination_passing_style", &schema_flag),
    MAY("compile_options", OPEN_OBJECT(OPTION_FIELDS(&any_flags_schema)))),
    .open = true};

static const struct json_schema sources_schema = {
    SCHEMA_LIST, 1, PACKAGE_FILES_MAX, .item = OPEN_OBJECT(SOURCE_FIELDS)};

/* In the native format, an unknown key is a slip. */
static const struct json_schema native_spec_schema = {
    FIELDS(MAY("compile_options", OBJECT(OPTION_FIELDS(&flags_schema)))), .open = true};

static const struct json_schema native_sources_schema = {
    SCHEMA_LIST, .item = OBJECT(SOURCE_FIELDS)};
/* clang-format on */

static int add_source(const json_t *source, struct files *package, const char *folder,
                      struct files *sources, struct error *err)
{
    AUTO_FREE char *path = files_plain_path(json_doc_text(source, "path"));
    const char *content = json_doc_text(source, "content");
    AUTO_FREE char *beside = folder ? xasprintf("%s/%s", folder, path) : NULL;

    /* SOL-ExecBench also takes an empty content to mean the file that lies beside. */
    if (content && (*content || !(beside ? file_exists(beside) : !!files_find(package, path))))
        return files_add(sources, path, content, strlen(content), err);
    if (folder && files_load(package, folder, path, err) < 0)
        return -1;

    const struct package_file *file = files_find(package, path);
    if (!file)
        return FAIL(err, "the package lacks %s", path);
    return files_add(sources, path, file->data, file->size, err);
}

static const struct language *find_language(const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer known = {0};

    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (text_equal(languages[i].name, name))
            return &languages[i];
        buffer_join(&known, ", ", languages[i].name);
    }
    error_set(err, ERROR_FAILED, "\"%s\" is none of %s", name, known.data);
    return NULL;
}

static bool has_pybind_module(const struct program *program)
{
    EACH (source, program->sources.entries)
        if (strstr(source->data, "PYBIND11_MODULE") && !text_ends_with(source->path, ".py"))
            return true;
    return false;
}

static bool exports_through_tvm(const struct program *program)
{
    EACH (source, program->sources.entries)
        if (strstr(source->data, "TVM_FFI_DLL_EXPORT") || strstr(source->data, "__tvm_ffi_"))
            return true;
    return false;
}

static bool has_cuda_source(const struct program *program)
{
    EACH (source, program->sources.entries)
        if (text_ends_with(source->path, ".cu"))
            return true;
    return false;
}

static int find_native_language(const char *name, enum device_kind *device, struct error *err)
{
    AUTO(buffer_free) struct buffer known = {0};

    FOR_DEVICE_KINDS (kind) {
        *device = kind;
        if (text_equal(name, device_traits[kind]->language))
            return 0;
        buffer_join(&known, " or ", device_traits[kind]->language);
    }
    return FAIL(err, "native code is written in %s, and not in %s", known.data, name);
}

/* Code for any device may have parts in the host's language. */
static int decode_native(struct program *program, struct error *err)
{
    const char *first = NULL;

    program->kind = PROGRAM_NATIVE;
    program->device = DEVICE_HOST;
    EACH (name, program->languages) {
        enum device_kind device = DEVICE_HOST;

        if (find_native_language(*name, &device, err) < 0)
            return -1;
        if (device == DEVICE_HOST)
            continue;
        if (first && device != program->device)
            return FAIL(err, "%s and %s are for different devices", first, *name);
        first = *name;
        program->device = device;
    }
    return 0;
}

static int decode_kind(const char *binding, struct program *program, struct error *err)
{
    if (program->languages.count == 0)
        return FAIL(err, "this field is missing");
    if (text_equal(binding, program_kind_names[PROGRAM_NATIVE]))
        return decode_native(program, err);
    program->device = DEVICE_USUAL_GPU;
    program->any_device = true;
    EACH (name, program->languages) {
        const struct language *language = find_language(*name, err);

        if (!language)
            return -1;
        if (language->kind == PROGRAM_NATIVE)
            return FAIL(err, "%s runs only with the binding \"reprise\"", *name);
        if (name > program->languages.items &&
            (language->kind == PROGRAM_PYTHON) != (program->kind == PROGRAM_PYTHON))
            return FAIL(err, "Python and C++ languages cannot be mixed");
        program->kind = language->kind;
        program->any_device &= !language->needs_gpu;
    }
    if (program->kind == PROGRAM_PYTHON)
        return 0;
    if (binding)
        program->kind = (enum program_kind)text_index(program_kind_names, binding);

    /* In 2025, FlashInfer-Bench built everything through PyTorch, and took returned outputs. */
    if (!binding && program->kind == PROGRAM_TVM_FFI && has_pybind_module(program) &&
        !exports_through_tvm(program)) {
        program->kind = PROGRAM_TORCH;
        program->returns = true;
    }
    program->any_device &= !has_cuda_source(program);
    return 0;
}

static int decode_entry(const char *entry, struct program *program, struct error *err)
{
    const char *colons = strstr(entry, "::");

    if (!colons || !colons[2])
        return FAIL(err, "expected FILE::FUNCTION, found \"%s\"", entry);

    AUTO_FREE char *written = xmemdup(entry, (size_t)(colons - entry));
    program->entry_file = files_plain_path(written);
    program->symbol = xstrdup(colons + 2);
    if (!files_find(&program->sources, program->entry_file))
        return FAIL(err, "%s is not among the sources", program->entry_file);
    if (text_ends_with(program->entry_file, ".py") != (program->kind == PROGRAM_PYTHON))
        return FAIL(err, "%s is no %s file", program->entry_file, program->languages.items[0]);
    return 0;
}

int program_decode(json_t *spec, json_t *sources, const char *root, struct files *package,
                   const char *folder, struct program *program, struct error *err)
{
    const bool native =
        text_equal(json_doc_text(spec, "binding"), program_kind_names[PROGRAM_NATIVE]);
    size_t index;
    json_t *source;

    if (!native)
        lenient_spec(spec);
    else if (json_schema_check(spec, &native_spec_schema, root, err) < 0 ||
             json_schema_check(sources, &native_sources_schema, "sources", err) < 0)
        return -1;
    if (json_schema_check(spec, &spec_schema, root, err) < 0 ||
        json_schema_check(sources, &sources_schema, "sources", err) < 0)
        return -1;
    json_array_foreach (sources, index, source)
        if (add_source(source, package, folder, &program->sources, err) < 0)
            return FAIL_WRAP(err, "sources[%zu]", index);
    json_doc_to_strings(json_doc_at(spec, "languages"), &program->languages);
    if (json_doc_at(spec, "language"))
        strings_add(&program->languages, json_doc_text(spec, "language"));
    if (decode_kind(json_doc_text(spec, "binding"), program, err) < 0)
        return FAIL_WRAP(err, "%s.languages", root);
    if (decode_entry(json_doc_text(spec, "entry_point"), program, err) < 0)
        return FAIL_WRAP(err, "%s.entry_point", root);
    if (json_doc_at(spec, "destination_passing_style"))
        program->returns = json_is_false(json_doc_at(spec, "destination_passing_style"));
    if (program->returns && program->kind == PROGRAM_NATIVE)
        return FAIL(err, "%s.destination_passing_style: native code is always given its outputs",
                    root);
    json_doc_to_strings(json_doc_at(spec, "dependencies"), &program->dependencies);
    json_doc_to_strings(json_doc_at(spec, "compile_options.cflags"), &program->cflags);
    json_doc_to_strings(json_doc_at(spec, "compile_options.cuda_cflags"), &program->cuda_cflags);
    json_doc_to_strings(json_object_get(json_doc_at(spec, "compile_options"),
                                        device_traits[program->device]->flags_key),
                        &program->device_flags);
    json_doc_to_strings(json_doc_at(spec, "compile_options.ld_flags"), &program->ld_flags);
    return 0;
}

int program_of_python(const char *file, const char *symbol, const char *text, size_t size,
                      struct program *program, struct error *err)
{
    *program = (struct program){
        .kind = PROGRAM_PYTHON,
        .device = DEVICE_USUAL_GPU,
        .any_device = true,
        .returns = true,
        .entry_file = xstrdup(file),
        .symbol = xstrdup(symbol),
    };
    strings_add(&program->languages, "python");
    return files_add(&program->sources, file, text, size, err);
}

void program_free(struct program *program)
{
    free(program->entry_file);
    free(program->symbol);
    files_free(&program->sources);
    strings_free(&program->languages);
    strings_free(&program->dependencies);
    strings_free(&program->cflags);
    strings_free(&program->cuda_cflags);
    strings_free(&program->device_flags);
    strings_free(&program->ld_flags);
    *program = (struct program){0};
}

bool program_runs_on(const struct program *program, enum device_kind device)
{
    return program->device == device || (program->any_device && device_traits[device]->runs_python);
}

static void add_toolchain(struct strings *toolchains, const char *name)
{
    if (!strings_has(toolchains, name))
        strings_add(toolchains, name);
}

/* load_inline() runs the compilers from within Python code. */
static bool compiles_inline(const struct program *program, const char *argument)
{
    const char *text = files_find(&program->sources, program->entry_file)->data;

    return strstr(text, "load_inline(") && strstr(text, argument);
}

void program_toolchains(const struct program *program, struct strings *toolchains)
{
    const bool python = program->kind == PROGRAM_PYTHON;

    if (program->kind == PROGRAM_NATIVE) {
        add_toolchain(toolchains, program_toolchain(program));
        return;
    }
    add_toolchain(toolchains, "python");
    if (!python || compiles_inline(program, ""))
        add_toolchain(toolchains, "c++");
    if (python ? compiles_inline(program, "cuda_sources") : !program->any_device)
        add_toolchain(toolchains, program_toolchain(program));
}

const char *program_toolchain(const struct program *program)
{
    return device_traits[program->device]->toolchain;
}

struct digest program_entry_digest(const struct program *program)
{
    const struct package_file *entry = files_find(&program->sources, program->entry_file);

    return digest_of(entry->data, entry->size);
}

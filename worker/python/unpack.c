/* Python reads no package format: it is given files, and resolved cases as JSON. */
#include "common/base/file.h"
#include "worker/python/bridge.h"
#include "worker/trial/request.h"

/* A file that is already right keeps its time, by which compilers know that nothing changed. */
static int write_source(const char *folder, const struct package_file *file, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, file->path);
    AUTO_FREE char *parent = file_folder_of(path);
    AUTO(buffer_free) struct buffer found = {0};

    if (file_read(path, file->size, &found, err) == 0 && found.size == file->size &&
        memcmp(buffer_text(&found), file->data, file->size) == 0)
        return 0;
    if (file_make_folder(parent, 0700, err) < 0)
        return -1;
    return file_replace(path, file->data, file->size, 0600, err);
}

static json_t *program_encode(const struct program *program, const char *folder, const json_t *spec)
{
    json_t *sources = json_array();

    EACH (file, program->sources.entries)
        json_array_append_new(sources, json_string(file->path));
    /* clang-format off */
    return json_pack("{ss ss ss ss sb sb sb so sO?}",
        "kind", program_kind_names[program->kind],
        "folder", folder,
        "entry_file", program->entry_file,
        "symbol", program->symbol,
        "returns", program->returns,
        "states_style", json_doc_at(spec, "destination_passing_style") != NULL,
        "needs_gpu", !program->any_device && program->device != DEVICE_HOST,
        "sources", sources,
        "options", json_doc_at(spec, "compile_options"));
    /* clang-format on */
}

static json_t *operands_encode(const struct operand *operands, size_t count)
{
    static const char *const source_names[] = {[INPUT_RANDOM] = "random",
                                               [INPUT_SCALAR] = "scalar",
                                               [INPUT_FILE] = "file",
                                               [INPUT_CUSTOM] = "custom"};
    json_t *list = json_array();

    for (size_t i = 0; i < count; i++) {
        const struct operand *operand = &operands[i];
        json_t *shape = operand->scalar ? json_null() : json_array();

        for (int axis = 0; !operand->scalar && axis < operand->rank; axis++)
            json_array_append_new(shape, json_integer(operand->shape[axis]));
        /* clang-format off */
        json_array_append_new(list, json_pack("{ss ss ss ss so ss sb ss ss}",
            "name", operand->name,
            "description", operand->description ? operand->description : "",
            "source", source_names[operand->source],
            "dtype", dtype_package_names[operand->dtype],
            "shape", shape,
            "value", operand->literal ? operand->literal : "",
            "read_only", operand->read_only,
            "file_path", operand->file_path ? operand->file_path : "",
            "file_key", operand->file_key ? operand->file_key : ""));
        /* clang-format on */
    }
    return list;
}

static json_t *cases_encode(const struct problem *problem)
{
    json_t *list = json_array();

    EACH (resolved, problem->cases)
        json_array_append_new(
            list,
            json_pack("{sO sO so so}", "axes", resolved->axes, "line", resolved->line, "inputs",
                      operands_encode(resolved->inputs.items, resolved->inputs.count), "outputs",
                      operands_encode(resolved->outputs.items, resolved->outputs.count)));
    return list;
}

/* Each has a `path` if it is packed, or else a `digest` unless it is missing. */
static int write_inputs(const struct problem *problem, const char *folder, json_t *described,
                        struct error *err)
{
    EACH (file, problem->input_files) {
        AUTO_FREE char *path = xasprintf("%s/.inputs/%zu", folder, json_object_size(described));

        if (file->place == INPUT_PACKED &&
            file_write(path, file->data, (size_t)file->bytes, err) < 0)
            return -1;
        json_object_set_new(described, file->path,
                            json_pack("{ss* ss*}", "path",
                                      file->place == INPUT_PACKED ? path : NULL, "digest",
                                      file->place == INPUT_OUTSIDE ? file->digest.text : NULL));
    }
    return 0;
}

static json_t *documents_encode(const struct problem *problem, const struct solution *solution)
{
    json_t *texts = json_object();
    AUTO(buffer_free) struct buffer lines = {0};

    if (problem->format != FORMAT_SOL)
        return texts;

    AUTO(buffer_free) struct buffer definition = {0};
    AUTO(buffer_free) struct buffer document = {0};
    json_doc_pretty(problem->definition, &definition);
    json_doc_pretty(solution->document, &document);
    EACH (resolved, problem->cases) {
        json_doc_canonical(resolved->line, &lines);
        buffer_puts(&lines, "\n");
    }
    json_object_set_new(texts, DEFINITION_FILE, json_string(definition.data));
    json_object_set_new(texts, WORKLOAD_FILE, json_string(lines.data));
    json_object_set_new(texts, SOLUTION_FILE, json_string(document.data));
    return texts;
}

static json_t *unpack(const struct problem *problem, const struct solution *solution,
                      const char *problem_folder, const char *solution_folder, struct error *err)
{
    const struct program *reference = problem_reference(problem, solution->program.device);
    json_auto_t *files = json_object();

    if (problem->format == FORMAT_NATIVE || solution->program.kind == PROGRAM_NATIVE) {
        error_set(err, ERROR_FAILED, "a native package is for reprise-trial");
        return NULL;
    }
    EACH (file, solution->program.sources.entries)
        if (write_source(solution_folder, file, err) < 0)
            return NULL;
    if (files_write(&reference->sources, problem_folder, err) < 0 ||
        write_inputs(problem, problem_folder, files, err) < 0)
        return NULL;
    /* clang-format off */
    return json_pack("{ss ss ss ss so so sO so so}",
        "format", problem_format_names[problem->format],
        "name", problem->name,
        "op_type", json_doc_text_or(problem->definition, "op_type", ""),
        "custom_inputs", json_doc_text_or(problem->definition, "custom_inputs_entrypoint", ""),
        "reference", program_encode(reference, problem_folder, NULL),
        "solution", program_encode(&solution->program, solution_folder,
                                   json_doc_at(solution->document, "spec")),
        "files", files,
        "documents", documents_encode(problem, solution),
        "cases", cases_encode(problem));
    /* clang-format on */
}

char *reprise_unpack(const char *problem_path, const char *solution_path,
                     const char *problem_folder, const char *solution_folder)
{
    AUTO(buffer_free) struct buffer packed = {0};
    json_auto_t *described = NULL;
    struct solution *solution = NULL;
    struct error err;
    struct problem *problem = request_read_problem(problem_path, &err);

    if (problem && file_read(solution_path, PACKED_BYTES_MAX, &packed, &err) == 0)
        solution = solution_unpack(buffer_text(&packed), packed.size, &err);
    if (solution)
        described = unpack(problem, solution, problem_folder, solution_folder, &err);
    if (!described)
        described = json_pack("{so}", "fault", json_doc_clean_text(err.text));
    problem_destroy(problem);
    solution_destroy(solution);
    return json_doc_canonical_text(described);
}

/* A problem as definition.json and workload.jsonl: a native one, SOL-ExecBench's or
 * FlashInfer-Bench's. */
#include <string.h>

#include "common/package/reading.h"

#define EXPERTS_MATCHED_RATIO 0.95

/* FlashInfer-Bench lets no element be off, except in a mixture of experts. */
struct tolerance problem_usual_tolerance(const struct problem *problem)
{
    struct tolerance usual = tolerance_default;

    if (problem->format == FORMAT_SOL)
        usual.rule = TOLERANCE_SOL;
    if (problem->format == FORMAT_FLASHINFER) {
        const bool experts = text_equal(json_doc_text(problem->definition, "op_type"), "moe") ||
                             strstr(problem->name, "moe_fp8_block_scale");

        usual.rule = TOLERANCE_FLASHINFER;
        usual.matched_ratio = experts ? EXPERTS_MATCHED_RATIO : 1;
    }
    return usual;
}

static int decode_native_references(struct problem *problem, const char *folder, struct error *err)
{
    json_t *given = json_object_get(problem->definition, "reference");
    json_auto_t *list = json_array_size(given) ? json_incref(given) : json_pack("[O]", given);
    size_t index;

    json_array_foreach (list, index, given) {
        json_auto_t *spec = json_copy(given);

        if (!json_doc_at(spec, "sources"))
            return FAIL(err, "reference: expected Python source, or an object with languages, "
                             "entry_point and sources");
        json_object_set_new(spec, "binding", json_string(program_kind_names[PROGRAM_NATIVE]));
        if (program_decode(spec, json_doc_at(spec, "sources"), "reference", &problem->files, folder,
                           LIST_ADD(&problem->references), err) < 0)
            return -1;
    }
    return 0;
}

static int decode_definition(struct problem *problem, const char *folder, struct error *err)
{
    json_t *definition = reading_document(&problem->files, DEFINITION_FILE, err);
    const char *python = json_doc_text(definition, "reference");

    problem->definition = definition;
    if (!definition || cases_check_definition(definition, err) < 0)
        return -1;
    problem->name = json_doc_text(definition, "name");
    if (!python)
        return decode_native_references(problem, folder, err);

    /* Only FlashInfer-Bench's definitions have these. */
    problem->format = json_doc_at(definition, "tags") || json_doc_at(definition, "constraints")
                          ? FORMAT_FLASHINFER
                          : FORMAT_SOL;
    return program_of_python("reference.py", "run", python, strlen(python),
                             LIST_ADD(&problem->references), err);
}

static int check_uuid(const struct problem *problem, const struct problem_case *added,
                      struct error *err)
{
    for (const struct problem_case *earlier = problem->cases.items; earlier < added; earlier++)
        if (text_equal(earlier->uuid, added->uuid) &&
            (problem->format == FORMAT_NATIVE ||
             !digest_equal(&earlier->identity, &added->identity)))
            return FAIL(err, "uuid: an earlier case is also %s", earlier->uuid);
    return 0;
}

/* FlashInfer-Bench wraps each case in a trace. */
static int decode_case(struct problem *problem, json_t *line, struct error *err)
{
    if (problem->cases.count == PROBLEM_CASES_MAX)
        return FAIL(err, "a problem may have at most 4,096 cases");
    if (problem->format != FORMAT_NATIVE && json_doc_at(line, "workload")) {
        const char *name = json_doc_text_or(line, "definition", problem->name);

        if (problem->format == FORMAT_SOL && problem->cases.count > 0)
            return FAIL(err, "this is a FlashInfer-Bench trace, and the lines before are not");
        if (!text_equal(name, problem->name))
            return FAIL(err, "definition: this case is for %s, and not for %s", name,
                        problem->name);
        problem->format = FORMAT_FLASHINFER;
        line = json_doc_at(line, "workload");
    }

    struct problem_case *added = LIST_ADD(&problem->cases);
    const struct tolerance usual = problem_usual_tolerance(problem);
    return cases_resolve(problem->definition, line, &usual, added, err) < 0
               ? -1
               : check_uuid(problem, added, err);
}

static int decode_workload(struct problem *problem, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (reading_text(&problem->files, WORKLOAD_FILE, &text, err) < 0)
        return -1;
    for (size_t at = 0, number = 1; at < text.size; number++) {
        const char *end = memchr(text.data + at, '\n', text.size - at);
        const size_t length = end ? (size_t)(end - text.data) - at : text.size - at;

        if (strspn(text.data + at, " \t\r") < length) {
            json_auto_t *line = json_doc_parse(text.data + at, length, number, err);

            if (!line)
                return -1;
            if (decode_case(problem, line, err) < 0)
                return FAIL_WRAP(err, "line %zu", number);
        }
        at += length + 1;
    }
    return problem->cases.count > 0 ? 0 : FAIL(err, "it has no case");
}

static json_t *list_input_paths(const struct problem *problem)
{
    json_t *paths = json_object();

    EACH (resolved, problem->cases)
        EACH (input, resolved->inputs)
            if (input->source == INPUT_FILE)
                json_object_set_new(paths, input->file_path, json_null());
    return paths;
}

static int write_index(struct problem *problem, json_t *paths, const char *root, struct error *err)
{
    json_auto_t *index = json_pack("{s{}}", "inputs");
    const char *path;
    json_t *entry;

    json_object_foreach (paths, path, entry) {
        entry = input_file_take_in(root, path, &problem->files, err);
        if (!entry)
            return -1;
        json_object_set_new(json_doc_at(index, "inputs"), path, entry);
    }
    return reading_add_document(&problem->files, INDEX_FILE, index, err);
}

static int decode_input_files(struct problem *problem, const char *root, struct error *err)
{
    json_auto_t *paths = list_input_paths(problem);
    const char *path;
    json_t *entry;

    if (json_object_size(paths) == 0)
        return 0;
    if (root && write_index(problem, paths, root, err) < 0)
        return -1;

    json_auto_t *index = reading_document(&problem->files, INDEX_FILE, err);
    if (!index)
        return FAIL_WRAP(err, INDEX_FILE);
    json_object_foreach (paths, path, entry) {
        entry = json_object_get(json_doc_at(index, "inputs"), path);
        if (input_file_decode(path, entry, &problem->files, LIST_ADD(&problem->input_files), err) <
            0)
            return -1;
    }
    return 0;
}

int definition_decode(struct problem *problem, const struct origin *origin, struct error *err)
{
    if (origin->root &&
        (reading_load(&problem->files, DEFINITION_FILE, origin->definition_path, err) < 0 ||
         reading_load(&problem->files, WORKLOAD_FILE, origin->workload_path, err) < 0))
        return -1;
    if (decode_definition(problem, origin->root, err) < 0)
        return FAIL_WRAP(err, "%s", origin->root ? origin->definition_path : DEFINITION_FILE);
    if (decode_workload(problem, err) < 0 || decode_input_files(problem, origin->root, err) < 0)
        return FAIL_WRAP(err, "%s", origin->root ? origin->workload_path : WORKLOAD_FILE);
    return 0;
}

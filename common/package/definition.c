/* A problem as definition.json and workload.jsonl: a native one, SOL-ExecBench's or
 * FlashInfer-Bench's. */
#include <string.h>

#include "common/package/lenient.h"
#include "common/package/reading.h"

#define EXPERTS_MATCHED_RATIO 0.95

static const struct json_schema index_schema = {
    FIELDS(MAY("format", ONE_OF("sol-execbench", "flashinfer-bench"))), .open = true};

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

    problem->format = FORMAT_SOL; /* Until the workload or the index says otherwise. */
    return program_of_python("reference.py", "run", python, strlen(python),
                             LIST_ADD(&problem->references), err);
}

/* A record names its case by uuid and axes. */
static int check_uuid(const struct problem *problem, const struct problem_case *added,
                      struct error *err)
{
    for (const struct problem_case *earlier = problem->cases.items; earlier < added; earlier++)
        if (text_equal(earlier->uuid, added->uuid) &&
            (problem->format == FORMAT_NATIVE ||
             (json_equal(earlier->axes, added->axes) && !json_equal(earlier->line, added->line) &&
              !digest_equal(&earlier->identity, &added->identity))))
            return FAIL(err, "uuid: an earlier case is also %s", earlier->uuid);
    return 0;
}

struct workload_line {
    size_t number;
    json_t *value;
    json_t *literals;
};

struct workload {
    LIST(struct workload_line) lines;
};

static void workload_free(struct workload *workload)
{
    EACH (line, workload->lines) {
        json_decref(line->value);
        json_decref(line->literals);
    }
    free(workload->lines.items);
}

static int parse_workload(const struct files *files, struct workload *workload, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (reading_text(files, WORKLOAD_FILE, &text, err) < 0)
        return -1;

    const char line_end = memchr(buffer_text(&text), '\n', text.size) ? '\n' : '\r';
    for (size_t at = 0, number = 1; at < text.size; number++) {
        const char *end = memchr(text.data + at, line_end, text.size - at);
        const size_t length = end ? (size_t)(end - text.data) - at : text.size - at;

        if (strspn(text.data + at, " \t\r") < length) {
            if (workload->lines.count == PROBLEM_CASES_MAX)
                return FAIL(err, "line %zu: a problem may have at most 4,096 cases", number);

            json_t *value = lenient_parse(text.data + at, length, number, err);
            if (!value)
                return -1;
            *LIST_ADD(&workload->lines) = (struct workload_line){
                number, value, lenient_parse_literals(text.data + at, length)};
        }
        at += length + 1;
    }
    return 0;
}

/* FlashInfer-Bench wraps each case in a trace. */
static bool is_trace(const struct problem *problem, const json_t *line)
{
    return problem->format != FORMAT_NATIVE && json_doc_at(line, "workload") &&
           !(json_doc_at(line, "uuid") && json_doc_at(line, "axes"));
}

/* Both formats' definitions may have the same keys, so those tell nothing. */
static int settle_format(struct problem *problem, const struct workload *workload,
                         struct error *err)
{
    EACH (line, workload->lines)
        if (is_trace(problem, line->value))
            problem->format = FORMAT_FLASHINFER;
    if (problem->format == FORMAT_NATIVE || !files_find(&problem->files, INDEX_FILE))
        return 0;

    json_auto_t *index = reading_document(&problem->files, INDEX_FILE, err);
    if (!index || json_schema_check(index, &index_schema, "", err) < 0)
        return FAIL_WRAP(err, INDEX_FILE);
    if (json_doc_at(index, "format"))
        problem->format =
            (enum problem_format)text_index(problem_format_names, json_doc_text(index, "format"));
    return 0;
}

static int decode_case(struct problem *problem, const struct workload_line *line, struct error *err)
{
    const char *inner = is_trace(problem, line->value) ? "workload" : "";
    const struct case_source source = {
        .definition = problem->definition,
        .format = problem->format,
        .usual = problem_usual_tolerance(problem),
        .line = *inner ? json_doc_at(line->value, inner) : line->value,
        .literals = json_doc_at(line->literals, inner),
    };
    struct problem_case *added = LIST_ADD(&problem->cases);

    return cases_resolve(&source, added, err) < 0 ? -1 : check_uuid(problem, added, err);
}

/* One file may hold the traces of several definitions. */
static int decode_workload(struct problem *problem, struct error *err)
{
    AUTO(workload_free) struct workload workload = {0};

    if (parse_workload(&problem->files, &workload, err) < 0 ||
        settle_format(problem, &workload, err) < 0)
        return -1;
    EACH (line, workload.lines) {
        const char *name = json_doc_text_or(line->value, "definition", problem->name);

        if ((!is_trace(problem, line->value) || text_equal(name, problem->name)) &&
            decode_case(problem, line, err) < 0)
            return FAIL_WRAP(err, "line %zu", line->number);
    }
    if (workload.lines.count == 0)
        return FAIL(err, "it has no case");
    if (problem->cases.count == 0)
        return FAIL(err, "line %zu: definition: this case is for %s, and none is for %s",
                    workload.lines.items->number,
                    json_doc_text(workload.lines.items->value, "definition"), problem->name);
    return 0;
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

/* A problem as KernelBot has it: task.yml, and the files that it lists. */
#include <math.h>
#include <string.h>

#include "common/base/file.h"
#include "common/json/yaml_doc.h"
#include "common/package/reading.h"

#define REFERENCE_FILE "reference.py"
#define SUBMISSION_SOURCE "@SUBMISSION@"

/* clang-format off */
static const struct json_schema arguments_schema = {
    SCHEMA_MAP, 1, 64, .key = &schema_line, .item = &schema_any};

static const struct json_schema task_schema = {FIELDS(
    MUST("lang", ONE_OF("py")),
    MUST("files", LIST_OF(OPEN_OBJECT(
        MUST("name", &schema_line),
        MUST("source", &schema_line)), 1, 64)),
    MAY("tests", LIST_OF(&arguments_schema, 0, PROBLEM_CASES_MAX)),
    MUST("benchmarks", LIST_OF(&arguments_schema, 1, PROBLEM_CASES_MAX)),
    MAY("ranking_by", ONE_OF("last", "mean", "geom")),
    MAY("multi_gpu", &schema_flag)),
    .open = true};

static const struct json_schema index_schema = {FIELDS(MUST("name", &schema_line))};
/* clang-format on */

static json_t *parse_yaml(const struct files *files, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (reading_text(files, path, &text, err) < 0)
        return NULL;

    json_auto_t *documents = yaml_doc_parse(buffer_text(&text), text.size, err);
    if (json_array_size(documents) == 1)
        return json_incref(json_array_get(documents, 0));
    if (documents)
        error_set(err, ERROR_FAILED, "expected one YAML document, found %zu",
                  json_array_size(documents));
    return NULL;
}

static bool lies_under(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && (path[strlen(folder)] == '/' || !folder[1]);
}

/* In a checkout the task is problems/SET/NAME, and this is `problems`. */
static char *problems_folder(const char *folder)
{
    AUTO_FREE char *own = file_absolute(folder);
    AUTO_FREE char *set = file_folder_of(own);

    return file_folder_of(set);
}

/* Tasks share Python files with their neighbours. Nothing else is read from outside the folder. */
static int load_source(struct files *files, const char *folder, const json_t *listed,
                       struct error *err)
{
    AUTO_FREE char *given = xasprintf("%s/%s", folder, json_doc_text(listed, "source"));
    AUTO_FREE char *real = file_absolute(given);
    AUTO_FREE char *own = file_absolute(folder);
    AUTO_FREE char *problems = problems_folder(folder);

    if (file_exists(given) && !lies_under(real, own) &&
        !(lies_under(real, problems) && text_ends_with(real, ".py")))
        return FAIL(err, "%s leaves the task's folder, and is no Python file under %s",
                    json_doc_text(listed, "source"), problems);
    return reading_load(files, json_doc_text(listed, "name"), given, err);
}

static char *name_in_list(const char *list_path, const char *problems, const char *own)
{
    AUTO(files_free) struct files files = {0};
    struct error ignored;
    size_t index;
    json_t *entry;

    if (reading_load(&files, "list", list_path, &ignored) < 0)
        return NULL;

    json_auto_t *list = parse_yaml(&files, "list", &ignored);
    json_array_foreach (json_doc_at(list, "problems"), index, entry) {
        AUTO_FREE char *given =
            xasprintf("%s/%s", problems, json_doc_text_or(entry, "directory", ""));
        AUTO_FREE char *real = file_absolute(given);

        if (text_equal(real, own) && json_doc_text(entry, "name"))
            return xstrdup(json_doc_text(entry, "name"));
    }
    return NULL;
}

/* Each competition has a list, problems/NAME.yaml, that names its leaderboards. */
static char *leaderboard_name(const char *folder)
{
    AUTO_FREE char *own = file_absolute(folder);
    AUTO_FREE char *problems = problems_folder(folder);
    AUTO(strings_free) struct strings names = {0};
    struct error ignored;

    if (text_ends_with(problems, "/problems") && file_list(problems, &names, &ignored) == 0) {
        EACH (name, names) {
            AUTO_FREE char *path = xasprintf("%s/%s", problems, *name);
            char *found = text_ends_with(*name, ".yaml") ? name_in_list(path, problems, own) : NULL;

            if (found)
                return found;
        }
    }
    return xstrdup(strrchr(own, '/') + 1);
}

static int load_files(struct problem *problem, const char *folder, struct error *err)
{
    AUTO_FREE char *name = leaderboard_name(folder);
    json_auto_t *index = json_pack("{so}", "name", json_doc_clean_text(name));
    size_t place;
    json_t *listed;

    json_array_foreach (json_doc_at(problem->task, "files"), place, listed)
        if (!text_equal(json_doc_text(listed, "source"), SUBMISSION_SOURCE) &&
            load_source(&problem->files, folder, listed, err) < 0)
            return FAIL_WRAP(err, "files[%zu]", place);
    return reading_add_document(&problem->files, INDEX_FILE, index, err);
}

static int add_to_reference(const struct problem *problem, const json_t *listed,
                            struct program *reference, struct error *err)
{
    const char *name = json_doc_text(listed, "name");
    const struct package_file *file = files_find(&problem->files, name);

    if (text_equal(json_doc_text(listed, "source"), SUBMISSION_SOURCE) !=
        text_equal(name, SUBMISSION_FILE))
        return FAIL(err, "the submission, and nothing else, must be named " SUBMISSION_FILE);
    if (text_equal(name, SUBMISSION_FILE) || text_equal(name, REFERENCE_FILE))
        return 0;
    if (!file)
        return FAIL(err, "the package lacks %s", name);
    return files_add(&reference->sources, name, file->data, file->size, err);
}

static int decode_reference(struct problem *problem, struct error *err)
{
    const struct package_file *entry = files_find(&problem->files, REFERENCE_FILE);
    struct program *reference = LIST_ADD(&problem->references);
    size_t place;
    json_t *listed;

    if (!entry)
        return FAIL(err, "files: a task needs a " REFERENCE_FILE);
    if (program_of_python(REFERENCE_FILE, "check_implementation", entry->data, entry->size,
                          reference, err) < 0)
        return -1;
    json_array_foreach (json_doc_at(problem->task, "files"), place, listed)
        if (add_to_reference(problem, listed, reference, err) < 0)
            return FAIL_WRAP(err, "files[%zu]", place);
    return 0;
}

static void add_case(struct problem *problem, json_t *arguments)
{
    struct problem_case resolved = {
        .uuid = xasprintf("%zu", problem->cases.count),
        .line = json_incref(arguments),
        .axes = json_object(),
        .tolerance = tolerance_default,
        .identity = json_doc_digest(arguments),
    };
    const char *name;
    json_t *value;

    json_object_foreach (arguments, name, value) {
        const double number = json_is_number(value) ? json_number_value(value) : -1;

        if (text_equal(name, "seed") || number < 0 || number > JSON_DOC_INTEGER_MAX ||
            number != trunc(number))
            continue;
        json_object_set_new(resolved.axes, name, json_integer((json_int_t)number));
        json_object_set_new(json_doc_at(problem->definition, "axes"), name,
                            json_pack("{ss}", "type", "var"));
    }
    *LIST_ADD(&problem->cases) = resolved;
}

static int decode(struct problem *problem, const char *folder, struct error *err)
{
    size_t place;
    json_t *arguments;

    problem->task = parse_yaml(&problem->files, TASK_FILE, err);
    if (!problem->task || json_schema_check(problem->task, &task_schema, "", err) < 0)
        return -1;
    if (json_doc_flag(problem->task, "multi_gpu"))
        return FAIL(err, "multi_gpu: a slot has one GPU, so this task cannot run");
    if ((folder && load_files(problem, folder, err) < 0) || decode_reference(problem, err) < 0)
        return -1;

    json_auto_t *index = reading_document(&problem->files, INDEX_FILE, err);
    if (!index || json_schema_check(index, &index_schema, "", err) < 0)
        return FAIL_WRAP(err, INDEX_FILE);
    problem->definition = json_pack("{sO s{} s{} s{}}", "name", json_doc_at(index, "name"), "axes",
                                    "inputs", "outputs");
    problem->name = json_doc_text(problem->definition, "name");
    json_array_foreach (json_doc_at(problem->task, "benchmarks"), place, arguments)
        add_case(problem, arguments);
    return 0;
}

int task_decode(struct problem *problem, const char *folder, struct error *err)
{
    problem->format = FORMAT_KERNELBOT;
    if (folder && files_load(&problem->files, folder, TASK_FILE, err) < 0)
        return -1;
    if (decode(problem, folder, err) < 0)
        return FAIL_WRAP(err, "%s/" TASK_FILE, folder ? folder : "problem");
    return 0;
}

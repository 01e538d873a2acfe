#include "common/base/file.h"
#include "common/package/reading.h"

const char *const problem_format_names[] = {"reprise", "sol-execbench", "flashinfer-bench",
                                            "kernelbot", NULL};

/* Takes a problem that a decoder has filled in with this result. */
static struct problem *finish(struct problem *problem, int result)
{
    if (result < 0) {
        problem_destroy(problem);
        return NULL;
    }
    files_pack(&problem->files, &problem->packed);
    problem->digest = digest_of(problem->packed.data, problem->packed.size);
    return problem;
}

struct problem *problem_read_parts(const char *definition_path, const char *workload_path,
                                   const char *root, struct error *err)
{
    const struct origin origin = {root, definition_path, workload_path};
    struct problem *problem = xcalloc(1, sizeof(*problem));

    return finish(problem, definition_decode(problem, &origin, err));
}

struct problem *problem_read(const char *folder, struct error *err)
{
    AUTO_FREE char *definition = xasprintf("%s/" DEFINITION_FILE, folder);
    AUTO_FREE char *workload = xasprintf("%s/" WORKLOAD_FILE, folder);
    AUTO_FREE char *task = xasprintf("%s/" TASK_FILE, folder);

    if (file_exists(definition))
        return problem_read_parts(definition, workload, folder, err);
    if (!file_exists(task)) {
        error_set(err, ERROR_NOT_FOUND,
                  "%s is no package: it has neither " DEFINITION_FILE " nor " TASK_FILE, folder);
        return NULL;
    }

    struct problem *problem = xcalloc(1, sizeof(*problem));
    return finish(problem, task_decode(problem, folder, err));
}

struct problem *problem_unpack(const void *packed, size_t size, struct error *err)
{
    struct problem *problem = xcalloc(1, sizeof(*problem));

    if (files_unpack(packed, size, &problem->files, err) < 0)
        return finish(problem, -1);
    if (files_find(&problem->files, TASK_FILE) && !files_find(&problem->files, DEFINITION_FILE))
        return finish(problem, task_decode(problem, NULL, err));
    return finish(problem, definition_decode(problem, &(struct origin){0}, err));
}

struct problem *problem_in_format(const struct problem *problem, enum problem_format format,
                                  struct error *err)
{
    json_auto_t *index = files_find(&problem->files, INDEX_FILE)
                             ? reading_document(&problem->files, INDEX_FILE, err)
                             : json_object();
    struct problem *other = xcalloc(1, sizeof(*other));

    EACH (file, problem->files.entries)
        if (!text_equal(file->path, INDEX_FILE) &&
            files_add(&other->files, file->path, file->data, file->size, err) < 0)
            return finish(other, -1);
    json_object_set_new(index, "format", json_string(problem_format_names[format]));
    if (!index || reading_add_document(&other->files, INDEX_FILE, index, err) < 0)
        return finish(other, -1);
    return finish(other, definition_decode(other, &(struct origin){0}, err));
}

void problem_destroy(struct problem *problem)
{
    if (!problem)
        return;
    EACH (resolved, problem->cases)
        cases_free(resolved);
    EACH (reference, problem->references)
        program_free(reference);
    EACH (file, problem->input_files)
        free(file->path);
    free(problem->input_files.items);
    free(problem->cases.items);
    free(problem->references.items);
    json_decref(problem->definition);
    json_decref(problem->task);
    files_free(&problem->files);
    buffer_free(&problem->packed);
    free(problem);
}

const struct program *problem_reference(const struct problem *problem, enum device_kind device)
{
    EACH (reference, problem->references)
        if (program_runs_on(reference, device))
            return reference;
    return device == DEVICE_HOST ? NULL : problem_reference(problem, DEVICE_HOST);
}

const struct input_file *problem_input_file(const struct problem *problem,
                                            const struct operand *input)
{
    EACH (file, problem->input_files)
        if (text_equal(file->path, input->file_path))
            return file;
    return NULL;
}

size_t problem_first_twin(const struct problem *problem, size_t index)
{
    size_t first = 0;

    while (
        !digest_equal(&problem->cases.items[first].identity, &problem->cases.items[index].identity))
        first++;
    return first;
}

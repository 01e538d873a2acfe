#include "common/package/package.h"

#include "common/base/file.h"
#include "common/package/libraries.h"
#include "common/package/reading.h"

int package_check(const struct problem *problem, const struct solution *solution, struct error *err)
{
    const char *wanted = json_doc_text(solution->document, "definition");
    const bool submission = text_equal(wanted, SUBMISSION_DEFINITION);
    const bool native = solution->program.kind == PROGRAM_NATIVE;

    if (submission && problem->format != FORMAT_KERNELBOT)
        return FAIL(err,
                    "a Python file alone is a submission, and %s is no KernelBot task; name the "
                    "solution's JSON file",
                    problem->name);
    if (!submission && problem->format == FORMAT_KERNELBOT)
        return FAIL(err, "%s is a KernelBot task, whose solution is a Python file", problem->name);
    if (!submission && !text_equal(wanted, problem->name))
        return FAIL(err, "the solution %s is for the definition %s, not for %s", solution->name,
                    wanted, problem->name);
    if (native != (problem->format == FORMAT_NATIVE))
        return FAIL(err, "spec.binding: %s has a %s reference, which cannot check a %s solution%s",
                    problem->name, native ? "Python" : "native",
                    native ? "native" : program_kind_names[solution->program.kind],
                    native ? "" : "; native code has the binding \"reprise\"");
    if (!problem_reference(problem, solution->program.device))
        return FAIL(err, "the solution %s runs on the host, and %s has no C reference",
                    solution->name, problem->name);
    if (problem->packed.size + solution->packed.size > PACKAGE_BYTES_MAX)
        return FAIL(err, "the package is larger than the limit of 64 MiB");
    return 0;
}

void package_toolchains(const struct problem *problem, const struct solution *solution,
                        struct strings *toolchains)
{
    program_toolchains(&solution->program, toolchains);
    program_toolchains(problem_reference(problem, solution->program.device), toolchains);
}

void package_libraries(const struct problem *problem, const struct solution *solution,
                       struct strings *libraries)
{
    libraries_of_program(&solution->program, libraries);
    libraries_of_program(problem_reference(problem, solution->program.device), libraries);
}

static int find_solutions(const char *folder, const char *solution_file, struct strings *paths,
                          struct error *err)
{
    AUTO(strings_free) struct strings names = {0};

    if (solution_file) {
        AUTO_FREE char *inside = xasprintf("%s/%s", folder, solution_file);
        const bool is_inside = solution_file[0] != '/' && file_exists(inside);

        if (!is_inside && solution_file[0] != '/' && !file_exists(solution_file))
            return FAIL_AS(err, ERROR_NOT_FOUND,
                           "%s is neither in %s nor here; name a solution with --solution",
                           solution_file, folder);
        strings_add(paths, is_inside ? inside : solution_file);
        return 0;
    }
    if (file_list(folder, &names, err) < 0)
        return -1;
    EACH (name, names)
        if (text_starts_with(*name, "solution") && text_ends_with(*name, ".json"))
            strings_add_take(paths, xasprintf("%s/%s", folder, *name));
    if (paths->count == 0)
        return FAIL(err, "%s holds no solution*.json; name a solution with --solution", folder);
    return 0;
}

int package_folder_read(const char *folder, const char *solution_file,
                        struct package_folder *package, struct error *err)
{
    if (!file_is_folder(folder))
        return FAIL(
            err, "%s is not a folder; a package is a folder with " DEFINITION_FILE " or " TASK_FILE,
            folder);
    package->problem = problem_read(folder, err);
    if (package->problem && package->problem->task && !solution_file)
        solution_file = SUBMISSION_FILE;
    if (!package->problem || find_solutions(folder, solution_file, &package->paths, err) < 0)
        return -1;
    EACH (path, package->paths) {
        struct solution *solution = solution_read(*path, err);

        if (!solution)
            return -1;
        *LIST_ADD(&package->solutions) = solution;
        if (package_check(package->problem, solution, err) < 0)
            return FAIL_WRAP(err, "%s", *path);
    }
    return 0;
}

void package_folder_free(struct package_folder *package)
{
    problem_destroy(package->problem);
    EACH (solution, package->solutions)
        solution_destroy(*solution);
    free(package->solutions.items);
    strings_free(&package->paths);
}

int package_folder_choose(const struct package_folder *package, enum device_kind device,
                          struct error *err)
{
    AUTO(buffer_free) struct buffer candidates = {0};
    size_t count = 0;
    int chosen = -1;

    for (size_t i = 0; i < package->solutions.count; i++) {
        if (!program_runs_on(&package->solutions.items[i]->program, device))
            continue;
        if (text_ends_with(package->paths.items[i], "/" SOLUTION_FILE))
            return (int)i;
        buffer_join(&candidates, ", ", package->paths.items[i]);
        chosen = (int)i;
        count++;
    }
    if (count == 0 && package->problem->format != FORMAT_NATIVE &&
        device_traits[device]->runs_python)
        return FAIL(err, "%s is written in %s, which needs a GPU", package->paths.items[0],
                    package->solutions.items[0]->program.languages.items[0]);
    if (count == 0)
        return FAIL(err, "a %s device needs a %s solution, and %s is not one",
                    device_kind_names[device], device_traits[device]->language_title,
                    package->paths.items[0]);
    if (count > 1)
        return FAIL(err, "several solutions suit a %s device: %s; choose one with --solution",
                    device_kind_names[device], candidates.data);
    return chosen;
}

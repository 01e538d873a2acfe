#include "coordinator/sources/flashinfer.h"

#include <string.h>

#include "common/base/file.h"
#include "common/package/commit.h"

enum {
    FOLDER_DEPTH_MAX = 8 /* Which also ends a loop of links. */
};

struct definition {
    const char *name;
    const struct problem *problem; /* NULL when it cannot be read. */
    const char *why_not;
    bool edited;
};

/* Paths are taken from the root. */
struct trace_set {
    const char *root;
    struct strings definitions;
    struct strings workloads;
    struct strings solutions;
    LIST(struct definition) read;
};

static void trace_set_free(struct trace_set *set)
{
    strings_free(&set->definitions);
    strings_free(&set->workloads);
    strings_free(&set->solutions);
    free(set->read.items);
}

bool flashinfer_is_at(const char *root)
{
    AUTO_FREE char *definitions = xasprintf("%s/definitions", root);
    AUTO_FREE char *single = xasprintf("%s/definition.json", root);

    return file_is_folder(definitions) && !file_exists(single);
}

static int list_files(const char *root, const char *start, const char *suffix,
                      struct strings *paths, struct error *err)
{
    AUTO(strings_free) struct strings level = {0};

    strings_add(&level, start);
    for (int depth = 0; depth <= FOLDER_DEPTH_MAX; depth++) {
        AUTO(strings_free) struct strings above = level;

        level = (struct strings){0};
        EACH (path, above) {
            AUTO(strings_free) struct strings names = {0};
            AUTO_FREE char *whole = xasprintf("%s/%s", root, *path);

            if (text_ends_with(*path, suffix))
                strings_add(paths, *path);
            else if (file_is_folder(whole) && file_list(whole, &names, err) < 0)
                return -1;
            EACH (name, names)
                strings_add_take(&level, xasprintf("%s/%s", *path, *name));
        }
    }
    return 0;
}

static int list_problems(struct trace_set *set, struct error *err)
{
    if (list_files(set->root, "definitions", ".json", &set->definitions, err) < 0 ||
        list_files(set->root, "workloads", ".jsonl", &set->workloads, err) < 0)
        return -1;
    return set->workloads.count > 0
               ? 0
               : list_files(set->root, "traces/workloads", ".jsonl", &set->workloads, err);
}

/* Both of a problem's files are named for its definition. */
static int find_part(const struct strings *paths, const char *name, const char *suffix,
                     struct strings *found, struct error *err)
{
    AUTO_FREE char *ending = xasprintf("/%s%s", name, suffix);
    const char *first = NULL;

    EACH (path, *paths) {
        if (!text_ends_with(*path, ending))
            continue;
        if (first)
            return FAIL(err, "both %s and %s are for %s", first, *path, name);
        first = *path;
    }
    if (!first)
        return FAIL(err, "the checkout has no %s file %s",
                    text_equal(suffix, ".json") ? "definition" : "workload", ending + 1);
    strings_add(found, first);
    return 0;
}

/* The reader would only say that a pointer is no JSON. */
static void explain_pointer(const char *path, struct error *err)
{
    enum {
        POINTER_BYTES_MAX = 1024
    };
    AUTO(buffer_free) struct buffer text = {0};
    struct error ignored;

    if (file_read(path, POINTER_BYTES_MAX, &text, &ignored) == 0 &&
        text_starts_with(buffer_text(&text), "version https://git-lfs"))
        error_set(err, ERROR_FAILED, "%s is a Git LFS pointer; get the file with `git lfs pull`",
                  path);
}

static struct problem *read_problem(const struct trace_set *set, const char *name, bool *edited,
                                    struct error *err)
{
    AUTO(strings_free) struct strings parts = {0};

    if (find_part(&set->definitions, name, ".json", &parts, err) < 0 ||
        find_part(&set->workloads, name, ".jsonl", &parts, err) < 0)
        return NULL;

    AUTO_FREE char *definition = xasprintf("%s/%s", set->root, parts.items[0]);
    AUTO_FREE char *workload = xasprintf("%s/%s", set->root, parts.items[1]);
    struct problem *problem = problem_read_parts(definition, workload, set->root, err);
    if (!problem) {
        explain_pointer(workload, err);
        explain_pointer(definition, err);
    }
    if (problem && problem->format == FORMAT_SOL) {
        struct problem *as_read = problem;

        problem = problem_in_format(as_read, FORMAT_FLASHINFER, err);
        problem_destroy(as_read);
    }
    *edited = problem && commit_shows_edits(set->root, &parts);
    return problem;
}

static struct definition definition_of(struct trace_set *set, struct catalog *catalog,
                                       const char *name)
{
    struct definition read = {.name = arena_strdup(&catalog->arena, name)};
    struct error why_not;

    EACH (known, set->read)
        if (text_equal(known->name, name))
            return *known;
    read.problem = catalog_take_problem(catalog, read_problem(set, name, &read.edited, &why_not));
    read.why_not = read.problem ? NULL : arena_strdup(&catalog->arena, why_not.text);
    return *LIST_ADD(&set->read) = read;
}

static int upload_solution(struct checkout_import *checkout, struct trace_set *set,
                           const struct solution *solution, const char *path,
                           const struct checkout_group *group, struct error *err)
{
    const struct definition definition =
        definition_of(set, checkout->catalog, json_doc_text(solution->document, "definition"));
    const struct package_upload upload = {definition.problem, solution, path, definition.edited};
    struct error why_not;

    if (definition.problem && package_check(definition.problem, solution, &why_not) == 0)
        return checkout_import_upload(checkout, &upload, group, err);
    EACH (entry, *group)
        checkout_import_refuse(checkout, *entry,
                               definition.problem ? UNBOUND_MISFIT : UNBOUND_NO_PROBLEM,
                               definition.problem ? why_not.text : definition.why_not);
    return 0;
}

static int add_solution(struct checkout_import *checkout, struct trace_set *set, const char *path,
                        struct error *err)
{
    AUTO_FREE char *whole = xasprintf("%s/%s", set->root, path);
    struct checkout_group group = {0};
    struct error why_not;
    struct solution *solution = solution_read(whole, &why_not);

    if (!solution) {
        explain_pointer(whole, &why_not);
        checkout_import_skip_file(checkout, path, why_not.text);
        return 0;
    }

    const struct digest source = program_entry_digest(&solution->program);
    EACH (entry, checkout->entries)
        if (text_equal(entry->record.code.source_digest, source.text) &&
            binding_names_operation(entry->record.operation,
                                    json_doc_text(solution->document, "definition")))
            *LIST_ADD(&group) = entry;
    if (group.count == 0) {
        checkout->remark.count++;
        solution_destroy(solution);
        return 0;
    }
    arena_take(&checkout->catalog->arena, group.items);
    return upload_solution(checkout, set, catalog_take_solution(checkout->catalog, solution), whole,
                           &group, err);
}

int flashinfer_import(struct checkout_import *checkout, struct error *err)
{
    AUTO(trace_set_free) struct trace_set set = {.root = checkout->root};

    if (checkout_import_start(checkout, "flashinfer-bench", UNBOUND_NO_SOLUTION,
                              "no solution for it in the checkout has the record's source digest",
                              err) < 0 ||
        list_problems(&set, err) < 0 ||
        list_files(set.root, "solutions", ".json", &set.solutions, err) < 0)
        return -1;
    checkout->remark = (struct checkout_remark){
        "solutions_without_record", checkout->chosen
                                        ? "Solutions not added, since no selected record has them"
                                        : "Solutions not added, since no record has them"};
    EACH (path, set.solutions)
        if (add_solution(checkout, &set, *path, err) < 0)
            return -1;
    return 0;
}

int flashinfer_read_package(const char *root, const char *solution_file,
                            struct package_folder *package, bool *edited, struct error *err)
{
    AUTO(trace_set_free) struct trace_set set = {.root = root};
    AUTO_FREE char *inside = xasprintf("%s/%s", root, solution_file);
    const char *path = file_exists(inside) ? inside : solution_file;
    struct solution *solution = solution_read(path, err);

    if (!solution)
        return -1;
    *LIST_ADD(&package->solutions) = solution;
    strings_add(&package->paths, path);
    if (list_problems(&set, err) < 0)
        return -1;
    package->problem =
        read_problem(&set, json_doc_text(solution->document, "definition"), edited, err);
    return package->problem ? package_check(package->problem, solution, err) : -1;
}

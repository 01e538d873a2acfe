/* The one reader of packages: a problem and a solution, each addressed by the digest of its
 * packed files. docs/reference/packages.md has the format. */
#pragma once

#include "common/package/cases.h"
#include "common/package/input_file.h"
#include "common/package/program.h"

#define DEFINITION_FILE "definition.json"
#define WORKLOAD_FILE "workload.jsonl"

/* Among its packed files a solution has this name, whatever its own file is called. */
#define SOLUTION_FILE "solution.json"

enum {
    PROBLEM_CASES_MAX = 4096
};

extern const char *const problem_format_names[]; /* "reprise", "sol-execbench", ... */

/* A task has a `definition` too, with its name, its integer arguments as variable axes, and no
 * operands. Its cases are its benchmarks, whose uuids are their places from "0". Its reference has
 * all the task's files as sources, and the entry point reference.py::check_implementation. */
struct problem {
    enum problem_format format;
    json_t *task;       /* task.yml, or NULL. */
    struct files files; /* All that is packed. */
    LIST(struct input_file) input_files;
    struct digest digest;
    struct buffer packed;
    const char *name;
    json_t *definition;
    LIST(struct problem_case) cases;
    LIST(struct program) references;
};

struct solution {
    struct digest digest;
    struct buffer packed;
    const char *name;
    json_t *document;
    struct program program;
};

/* Reads definition.json, workload.jsonl and what they name; or task.yml and the files it lists. A
 * task's name is that of its leaderboard in the checkout's lists, or else of its folder. */
struct problem *problem_read(const char *folder, struct error *err);

/* For files that lie apart, as in a flashinfer-trace checkout; input files are under root. */
struct problem *problem_read_parts(const char *definition_path, const char *workload_path,
                                   const char *root, struct error *err);
struct problem *problem_unpack(const void *packed, size_t size, struct error *err);

/* A definition with a Python reference, under the rules of the other such format. That is another
 * problem, with a digest of its own. */
struct problem *problem_in_format(const struct problem *problem, enum problem_format format,
                                  struct error *err);
void problem_destroy(struct problem *problem); /* Accepts NULL. */

/* The reference that checks a solution on this device: one written for it, else the C one. NULL
 * when it has one only for another kind of device. */
const struct program *problem_reference(const struct problem *problem, enum device_kind device);

/* The tolerance of a case that states none. */
struct tolerance problem_usual_tolerance(const struct problem *problem);

/* The file of an INPUT_FILE operand. */
const struct input_file *problem_input_file(const struct problem *problem,
                                            const struct operand *input);

/* The first case that is identical to this one. */
size_t problem_first_twin(const struct problem *problem, size_t index);

/* Reads the file and the sources that lie beside it. A file *.py is a task's submission. */
struct solution *solution_read(const char *path, struct error *err);

/* A submission suits every task. Its entry point is submission.py::custom_kernel. */
struct solution *solution_of_submission(const char *text, size_t size, struct error *err);
struct solution *solution_unpack(const void *packed, size_t size, struct error *err);
void solution_destroy(struct solution *solution); /* Accepts NULL. */

/* Refuses a solution that is for another problem, or that no reference can check. */
MUST_CHECK int package_check(const struct problem *problem, const struct solution *solution,
                             struct error *err);

/* Adds the toolchains that building the package takes. */
void package_toolchains(const struct problem *problem, const struct solution *solution,
                        struct strings *toolchains);

/* Adds the libraries of libraries.h that the package's Python environment must have. */
void package_libraries(const struct problem *problem, const struct solution *solution,
                       struct strings *libraries);

/* A problem's folder with the solutions that the operator meant. */
struct package_folder {
    struct problem *problem;
    LIST(struct solution *) solutions;
    struct strings paths; /* Of the solutions. */
};

/* Reads the named solution, looked for in the folder and then from here, or with NULL every
 * solution*.json in the folder, or a task's submission.py. The caller frees it either way. */
MUST_CHECK int package_folder_read(const char *folder, const char *solution_file,
                                   struct package_folder *package, struct error *err);
void package_folder_free(struct package_folder *package);

/* The index of the one solution for the device; of several, that of solution.json. */
MUST_CHECK int package_folder_choose(const struct package_folder *package, enum device_kind device,
                                     struct error *err);

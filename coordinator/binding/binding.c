#include "coordinator/binding/binding.h"

#include <ctype.h>

#include "common/rerun/bundle.h"
#include "coordinator/binding/convention.h"
#include "coordinator/binding/fit.h"

/* Reprise's own records pin every source file, and the compile options. */
static int check_own_record(const struct candidate *package, const struct record_code *code,
                            struct error *err)
{
    const char *stated = code->build_command ? code->build_command : "";

    if (package->tree_digest && !text_equal(code->tree_digest, package->tree_digest))
        return FAIL(err, "the solution %s contradicts the record: its other files differ",
                    package->name);
    if (!text_equal(stated, package->build_command))
        return FAIL(err, "the solution %s contradicts the record, which was built with %s",
                    package->name, stated);
    return 0;
}

bool binding_names_operation(const struct record *record, const char *name)
{
    const char *own = record->operation ? record->operation : "";

    for (; *own && *name; own++, name++)
        if ((isalnum((unsigned char)*own) || isalnum((unsigned char)*name)) &&
            tolower((unsigned char)*own) != tolower((unsigned char)*name))
            return false;
    return !*own && !*name;
}

/* A manifest that was never published is NULL. */
struct checking {
    const struct record *record;
    const struct candidate *package;
    const json_t *operation;
    const json_t *workload;
    const json_t *environment;
    const json_t *protocol;
    struct protocol_match match;
    struct bound *bound;
};

/* Tasks can have equal cases, and one file can solve many definitions. */
static int check_name(const struct checking *checking, struct error *err)
{
    const struct problem *problem = checking->bound->problem;
    const bool task = problem->format == FORMAT_KERNELBOT;

    if ((task || problem->format == FORMAT_FLASHINFER) &&
        convention_is(checking->match.format, problem->format) &&
        !binding_names_operation(checking->record, problem->name))
        return FAIL(
            err, "the record is of %s, and the problem is %s%s",
            checking->record->operation ? checking->record->operation : "no known operation",
            problem->name, task ? "; outside its checkout, a task has the name of its folder" : "");
    return 0;
}

static int check_task(const struct checking *checking, struct error *err)
{
    const struct record *record = checking->record;
    const struct problem *task = checking->bound->problem;
    const bool published = convention_is(checking->match.format, FORMAT_KERNELBOT);

    if (published && checking->match.profile &&
        convention_check_ranking(task, checking->match.profile, err) < 0)
        return -1;
    if (record->dated_problem && !text_equal(record->dated_problem, task->digest.text) &&
        !checking->package->vouched)
        return FAIL(err,
                    "the task had other files on the record's date, in the commit %.12s; add the "
                    "submission from a checkout that has this commit",
                    record->dated_commit);
    if (published && !record->dated_problem && checking->package->other_task)
        return FAIL(err,
                    "the record came after its submission was added, and the task may have had "
                    "other files on its date; add the submission again");
    return 0;
}

static int check_fit(const struct checking *checking, struct error *err)
{
    const struct problem *problem = checking->bound->problem;

    if (!checking->workload || !checking->operation)
        return FAIL(err,
                    "the record's %s is known only by its digest, so no problem can be held "
                    "against it; import the catalog export, or a bundle that has it",
                    checking->workload ? "operation" : "workload");
    if (fit_problem(problem, checking->operation, checking->workload, checking->record->name,
                    &checking->bound->cases, err) < 0 ||
        convention_check_inputs(problem, checking->match.format, err) < 0)
        return -1;
    return problem->format == FORMAT_KERNELBOT ? check_task(checking, err) : 0;
}

static int compare_code(const struct record *record, const struct candidate *package,
                        enum binding *binding, struct error *err)
{
    const struct record_code *code = &record->code;
    const char *known = record->source_digest;
    const bool own = bundle_is_own_interface(code->interface);

    if (known && !text_equal(known, package->entry_digest))
        return FAIL(err,
                    "%s contradicts the record: its source has the digest %s, and this file %s",
                    json_doc_text(package->traits, "entry_file"), known, package->entry_digest);
    if (code->symbol && !text_equal(code->symbol, package->symbol))
        return FAIL(err, "the solution %s contradicts the record: it calls %s, and the record %s",
                    package->name, package->symbol, code->symbol);
    *binding =
        known && (own || !package->tree_digest || json_doc_has_text(package->commits, code->commit))
            ? BINDING_DIGEST
            : BINDING_VOUCHED;
    return own ? check_own_record(package, code, err) : 0;
}

static bool has_grounds(const struct candidate *package, enum binding binding)
{
    return binding == BINDING_DIGEST || package->vouched;
}

bool binding_is_code(const struct record *record, const struct candidate *package,
                     enum binding *binding)
{
    struct error ignored;

    return compare_code(record, package, binding, &ignored) == 0 && has_grounds(package, *binding);
}

static int check_solution(const struct checking *checking, struct error *err)
{
    return compare_code(checking->record, checking->package, &checking->bound->binding, err);
}

static int check_commit(const struct checking *checking, struct error *err)
{
    const char *commit = checking->record->code.commit;

    if (has_grounds(checking->package, checking->bound->binding))
        return 0;
    return FAIL(err,
                "%s has the record's digest, but the solution's other files are not known to come "
                "from the record's commit (%.40s); add it from a checkout of that commit, or vouch",
                json_doc_text(checking->package->traits, "entry_file"),
                commit ? commit : "it names none");
}

/* A looser check could pass a kernel that its source would have failed. */
static int check_strictness(const struct checking *checking, struct error *err)
{
    static const char remedy[] = "if it is the source's own, say so with --for RECORD --vouch TEXT";
    const struct problem *problem = checking->bound->problem;
    const struct tolerance usual = convention_tolerance(problem, checking->match.format);
    const bool own = text_equal(json_doc_text(checking->protocol, "harness.name"), BUNDLE_HARNESS);

    checking->bound->tolerance = fit_tolerance(problem, &checking->bound->cases);
    if (checking->package->vouched || fit_is_own_problem(problem, checking->workload) ||
        text_equal(checking->record->dated_problem, problem->digest.text))
        return 0;
    if (own && problem->format != FORMAT_NATIVE)
        return FAIL(err, "Reprise measured the record on another version of the problem; %s",
                    remedy);
    if (checking->package->edited)
        return FAIL(err, "the problem has changes that are not committed in its checkout; %s",
                    remedy);
    if (!fit_tolerance_is_within(&checking->bound->tolerance, checking->workload, &usual))
        return FAIL(err,
                    "the problem's tolerance is looser than the default, and the record states "
                    "none; %s",
                    remedy);
    return 0;
}

static int check_input_files(const struct checking *checking, struct error *err)
{
    const struct problem *problem = checking->bound->problem;

    EACH (index, checking->bound->cases)
        EACH (input, problem->cases.items[*index].inputs)
            if (input->source == INPUT_FILE &&
                problem_input_file(problem, input)->place == INPUT_MISSING)
                return FAIL(err, "the input file %s was not there when the problem was added",
                            input->file_path);
    return 0;
}

static int check_device(const struct checking *checking, struct error *err)
{
    const struct candidate *package = checking->package;
    enum device_kind kind;

    if (environment_device_kind(checking->environment, &kind) && !candidate_runs_on(package, kind))
        return FAIL(err, "the solution %s runs on a %s device, and the record was measured on %s",
                    package->name, json_doc_text(package->traits, "device"),
                    checking->record->hardware);
    return 0;
}

/* clang-format off */
static const struct {
    int (*check)(const struct checking *checking, struct error *err);
    enum unbound cause;
} checks[] = {
    {check_name,        UNBOUND_OTHER_PROBLEM},
    {check_fit,         UNBOUND_MISFIT},
    {check_solution,    UNBOUND_CONTRADICTED},
    {check_commit,      UNBOUND_OTHER_COMMIT},
    {check_strictness,  UNBOUND_ALTERED},
    {check_input_files, UNBOUND_NO_INPUT_FILE},
    {check_device,      UNBOUND_MISFIT},
};
/* clang-format on */

int binding_check(struct catalog *catalog, const struct record *record,
                  const struct candidate *package, struct bound *bound, struct error *err)
{
    struct checking checking = {.record = record, .package = package, .bound = bound};

    *bound = (struct bound){.holds = true};
    if (!(bound->problem = catalog_problem(catalog, package->problem, err)) ||
        catalog_spec(catalog, record->operation_digest, MANIFEST_OPERATION, &checking.operation,
                     err) ||
        catalog_spec(catalog, record->protocol_digest, MANIFEST_PROTOCOL, &checking.protocol,
                     err) ||
        catalog_spec(catalog, record->workload_digest, MANIFEST_CASE, &checking.workload, err) ||
        catalog_spec(catalog, record->environment_digest, MANIFEST_ENVIRONMENT,
                     &checking.environment, err) ||
        catalog_match(catalog, record, &checking.match, err))
        return -1;
    for (size_t i = 0; bound->holds && i < COUNT_OF(checks); i++) {
        bound->holds = checks[i].check(&checking, &bound->why_not) == 0;
        bound->cause = checks[i].cause;
    }
    arena_take(&catalog->arena, bound->cases.items);
    return 0;
}

int binding_check_upload(struct catalog *catalog, const struct record *record,
                         const json_t *uploaded, struct bound *bound, struct error *err)
{
    const struct problem *problem =
        catalog_problem(catalog, json_doc_text(uploaded, "problem"), err);
    const struct solution *solution =
        problem ? catalog_solution(catalog, json_doc_text(uploaded, "solution"), err) : NULL;

    if (!solution)
        return -1;

    AUTO(arena_clear) struct arena arena = {0};
    struct candidate package = candidate_of(problem, solution, &arena);
    package.commits = json_doc_at(uploaded, "commits");
    package.edited = json_doc_flag(uploaded, "edited");
    package.vouched = json_doc_flag(uploaded, "vouched");
    return binding_check(catalog, record, &package, bound, err);
}

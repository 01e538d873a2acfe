#include "coordinator/binding/binding.h"

#include <ctype.h>

#include "common/rerun/bundle.h"
#include "coordinator/binding/fit.h"

#define REFUSE(bound, why, ...) ((bound)->cause = (why), FAIL(&(bound)->why_not, __VA_ARGS__))
#define VOUCH_REMEDY "if it is the source's own, say so with --for RECORD --vouch TEXT"

bool binding_names_operation(const char *operation, const char *name)
{
    const char *own = operation ? operation : "";

    for (; *own && *name; own++, name++)
        if ((isalnum((unsigned char)*own) || isalnum((unsigned char)*name)) &&
            tolower((unsigned char)*own) != tolower((unsigned char)*name))
            return false;
    return !*own && !*name;
}

int binding_check_fit(const struct binding_record *record, const struct problem *problem,
                      struct bound *bound)
{
    const bool published = convention_publishes(record->source, problem);
    struct error *err = &bound->why_not;

    /* Tasks can have equal cases, and one file can solve many definitions. */
    if (published && record->source->names_problems &&
        !binding_names_operation(record->operation_name, problem->name))
        return REFUSE(
            bound, UNBOUND_OTHER_PROBLEM, "the record is of %s, and the problem is %s%s",
            record->operation_name ? record->operation_name : "no known operation", problem->name,
            problem->task ? "; outside its checkout, a task has the name of its folder" : "");
    bound->cause = UNBOUND_MISFIT;
    if (!record->workload || !record->operation)
        return FAIL(err,
                    "the record's %s is known only by its digest, so no problem can be held "
                    "against it; import the catalog export, or a bundle that has it",
                    record->workload ? "operation" : "workload");
    if (fit_problem(problem, record->operation, record->workload, record->uuid_start, &bound->cases,
                    err) < 0 ||
        convention_check_inputs(record->source, problem, err) < 0)
        return -1;
    return published && problem->task && record->profile
               ? convention_check_ranking(problem, record->profile, err)
               : 0;
}

static int check_date(const struct binding_record *record, const struct binding_package *package,
                      struct bound *bound)
{
    const struct problem *problem = package->problem;

    if (problem->task && record->dated_problem && !package->vouched &&
        !text_equal(record->dated_problem, problem->digest.text))
        return REFUSE(bound, UNBOUND_MISFIT,
                      "the task had other files on the record's date, in the commit %.12s; add the "
                      "submission from a checkout that has this commit",
                      record->dated_commit);
    if (package->other_task && !package->vouched && !record->dated_problem &&
        convention_publishes(record->source, problem))
        return REFUSE(bound, UNBOUND_NO_HISTORY,
                      "the %s may have had other files on the record's date; add the %s "
                      "again, from a whole git clone that was pulled after that date",
                      problem->task ? "task" : "problem",
                      problem->task ? "submission" : "solution");
    return 0;
}

enum looseness binding_looseness(const struct binding_record *record, const struct problem *problem,
                                 const struct case_list *cases)
{
    const struct tolerance usual = convention_tolerance(record->source, problem);
    const struct tolerance own = fit_tolerance(problem, cases);

    if (fit_is_own_problem(problem, record->workload))
        return LOOSE_NOT;
    if ((problem->format != FORMAT_NATIVE || fit_names_problem(record->workload)) &&
        text_equal(json_doc_text(record->protocol, "harness.name"), BUNDLE_HARNESS))
        return LOOSE_OTHER_VERSION;
    return fit_tolerance_is_within(&own, record->workload, &usual) ? LOOSE_NOT : LOOSE_TOLERANCE;
}

static int check_strictness(const struct binding_record *record,
                            const struct binding_package *package, struct bound *bound)
{
    const struct problem *problem = package->problem;
    const enum looseness looseness = binding_looseness(record, problem, &bound->cases);

    bound->tolerance = fit_tolerance(problem, &bound->cases);
    if (package->vouched || fit_is_own_problem(problem, record->workload) ||
        text_equal(record->dated_problem, problem->digest.text))
        return 0;
    if (looseness == LOOSE_OTHER_VERSION)
        return REFUSE(
            bound, UNBOUND_ALTERED,
            "Reprise measured the record on another version of the problem; " VOUCH_REMEDY);
    if (package->edited)
        return REFUSE(
            bound, UNBOUND_ALTERED,
            "the problem has changes that are not committed in its checkout, or another reference "
            "than in the commit that the record names; " VOUCH_REMEDY);
    if (looseness == LOOSE_TOLERANCE)
        return REFUSE(bound, UNBOUND_ALTERED,
                      "the problem's tolerance is looser than the default, and the record states "
                      "none; " VOUCH_REMEDY);
    return 0;
}

static int check_input_files(const struct problem *problem, struct bound *bound)
{
    EACH (index, bound->cases)
        EACH (input, problem->cases.items[*index].inputs)
            if (input->source == INPUT_FILE &&
                problem_input_file(problem, input)->place == INPUT_MISSING)
                return REFUSE(bound, UNBOUND_NO_INPUT_FILE,
                              "the input file %s was not there when the problem was added",
                              input->file_path);
    return 0;
}

static int check_device(const struct binding_record *record, const struct traits *traits,
                        struct bound *bound)
{
    enum device_kind kind;

    if (environment_device_kind(record->environment, &kind) && traits->device != kind &&
        !(traits->any_device && device_traits[kind]->runs_python))
        return REFUSE(bound, UNBOUND_MISFIT,
                      "the solution runs on a %s device, and the record was measured on %s",
                      device_kind_names[traits->device],
                      json_doc_text(record->environment, "hardware.product"));
    return 0;
}

struct bound binding_check_problem(const struct binding_record *record,
                                   const struct binding_package *package)
{
    struct bound bound = {0};

    bound.fits = binding_check_fit(record, package->problem, &bound) == 0 &&
                 check_date(record, package, &bound) == 0;
    bound.holds = bound.fits && check_strictness(record, package, &bound) == 0 &&
                  check_input_files(package->problem, &bound) == 0 &&
                  check_device(record, package->traits, &bound) == 0;
    return bound;
}

bool binding_is_code(const struct record_code *code, const struct candidate *package,
                     enum binding *binding)
{
    const bool whole = code_pins_all(code) || !package->code.tree_digest ||
                       text_list_has(package->commits, code->commit);

    *binding = code->source_digest && whole ? BINDING_DIGEST : BINDING_VOUCHED;
    return code_contradiction(code, &package->code) == CODE_AGREES &&
           (*binding == BINDING_DIGEST || package->vouched);
}

static int refuse_code(const struct record_code *code, const struct candidate *package,
                       struct bound *bound)
{
    switch (code_contradiction(code, &package->code)) {
    case CODE_OTHER_ENTRY_FILE:
        return REFUSE(bound, UNBOUND_CONTRADICTED,
                      "%s contradicts the record: its source has the digest %s, and this file %s",
                      package->traits->entry_file, code->source_digest, package->code.entry_digest);
    case CODE_OTHER_SYMBOL:
        return REFUSE(bound, UNBOUND_CONTRADICTED,
                      "the solution %s contradicts the record: it calls %s, and the record %s",
                      package->name, package->code.symbol, code->symbol);
    case CODE_OTHER_FILES:
        return REFUSE(bound, UNBOUND_CONTRADICTED,
                      "the solution %s contradicts the record: its other files differ",
                      package->name);
    case CODE_OTHER_OPTIONS:
        return REFUSE(bound, UNBOUND_CONTRADICTED,
                      "the solution %s contradicts the record, which was built with %s",
                      package->name, code->build_command ? code->build_command : "");
    case CODE_AGREES:
        break;
    }
    return REFUSE(
        bound, UNBOUND_OTHER_COMMIT,
        "%s has the record's digest, but the solution's other files are not known to come "
        "from the record's commit (%.40s); add it from a checkout of that commit, or vouch",
        package->traits->entry_file, code->commit ? code->commit : "it names none");
}

void binding_check_code(const struct record_code *code, const struct candidate *package,
                        struct bound *bound)
{
    if (bound->fits && !binding_is_code(code, package, &bound->binding))
        bound->holds = refuse_code(code, package, bound) == 0;
}

#include "coordinator/audit/source.h"

#include "common/rerun/bundle.h"
#include "coordinator/binding/binding.h"
#include "coordinator/binding/convention.h"
#include "coordinator/binding/fit.h"

const json_t *source_vouch(const struct finding *finding)
{
    for (size_t i = json_array_size(finding->vouches); i > 0; i--) {
        const json_t *vouch = json_array_get(finding->vouches, i - 1);

        if (text_equal(json_doc_text(vouch, "solution"), finding->rerun.solution.text))
            return vouch;
    }
    return NULL;
}

static void drop_problem(void *problem)
{
    problem_destroy(problem);
}

static void drop_solution(void *solution)
{
    solution_destroy(solution);
}

static void *unpack(struct audit *audit, const struct digest *digest, bool is_problem,
                    struct error *err)
{
    AUTO(buffer_free) struct buffer packed = {0};

    if (audit_read(audit, folder_package_path(digest->text).text, FOLDER_FILE_BYTES_MAX, &packed,
                   err) < 0)
        return NULL;
    if (!text_equal(digest_of(packed.data, packed.size).text, digest->text)) {
        error_set(err, ERROR_FAILED, "its bytes do not have the digest that was signed");
        return NULL;
    }
    if (is_problem)
        return arena_take_with(&audit->arena, problem_unpack(packed.data, packed.size, err),
                               drop_problem);
    return arena_take_with(&audit->arena, solution_unpack(packed.data, packed.size, err),
                           drop_solution);
}

static const void *find_part(struct audit *audit, struct finding *finding, bool is_problem,
                             struct error *err)
{
    const struct digest *digest = is_problem ? &finding->rerun.problem : &finding->rerun.solution;
    AUTO_FREE char *key = xasprintf("%d %s", is_problem, digest->text);

    if (!json_object_get(audit->parts, key)) {
        void *part = unpack(audit, digest, is_problem, err);

        if (!part) {
            finding->path = folder_package_path(digest->text);
            return NULL;
        }
        json_object_set_new(audit->parts, key, json_integer((json_int_t)audit->unpacked.count));
        *LIST_ADD(&audit->unpacked) = part;
    }
    return audit->unpacked.items[json_integer_value(json_object_get(audit->parts, key))];
}

/* Two problems can have equal cases, and differ in what they compute, draw or rank by. */
static int check_conventions(const struct original *original, const struct problem *problem,
                             struct error *err)
{
    const bool published = convention_is(original->match.format, problem->format);
    const bool task = problem->format == FORMAT_KERNELBOT;

    if (convention_check_inputs(problem, original->match.format, err) < 0)
        return -1;
    if (published && (task || problem->format == FORMAT_FLASHINFER) &&
        !binding_names_operation(&(struct record){.operation = original->operation_name},
                                 problem->name))
        return FAIL(err, "it is %s, and the record is of %s", problem->name,
                    original->operation_name);
    return published && task ? convention_check_ranking(problem, original->match.profile, err) : 0;
}

static void note_strictness(struct audit *audit, struct finding *finding,
                            const struct problem *problem, const struct case_list *cases)
{
    const struct original *original = finding->original;
    const struct tolerance tolerance = fit_tolerance(problem, cases);
    const struct tolerance usual = convention_tolerance(problem, original->match.format);

    if (fit_is_own_problem(problem, original->workload))
        return;

    const bool other_version =
        text_equal(json_doc_text(original->protocol, "harness.name"), BUNDLE_HARNESS) &&
        problem->format != FORMAT_NATIVE;
    finding->loosened =
        other_version || !fit_tolerance_is_within(&tolerance, original->workload, &usual);
    if (other_version)
        audit_assume(audit, finding, "tolerance",
                     "its problem stands for the version that the record was measured on");
    else if (finding->loosened)
        audit_assume(audit, finding, "tolerance", "its tolerance is looser than the default");
    else if (problem->task)
        audit_assume(audit, finding, "tolerance", "the task's own check is the record's");
}

static int check_problem(struct audit *audit, struct finding *finding,
                         const struct problem *problem, struct error *err)
{
    const struct original *original = finding->original;
    const struct timings *timings = &finding->rerun.outcome.timings;
    struct case_list cases = {0};
    const int fits = fit_problem(problem, original->operation, original->workload,
                                 json_doc_text(original->run, "metadata.name"), &cases, err);
    AUTO_FREE size_t *places = cases.items;

    if (fits < 0 || check_conventions(original, problem, err) < 0)
        return FAIL_WRAP(err, "its problem is not the record's");
    for (size_t i = 0; i < timings->cases.count; i++)
        if (i >= cases.count || timings->cases.items[i].index != places[i])
            return FAIL(err, "it times case %zu, which is not the record's",
                        timings->cases.items[i].index);
    note_strictness(audit, finding, problem, &cases);
    return 0;
}

/* Reprise's own records pin every source file, and the compile options. */
static bool pins_all(const json_t *implementation)
{
    return bundle_is_own_interface(json_doc_text(implementation, "callable.interface"));
}

/* What the record states otherwise about its code, or NULL. */
static const char *find_contradiction(const json_t *implementation, const struct program *program)
{
    const char *known = json_doc_text(implementation, "source.contentDigest");
    const json_t *variant = json_array_get(json_doc_at(implementation, "buildVariants"), 0);
    AUTO_FREE char *command = bundle_build_command(program);

    if (known && !text_equal(known, program_entry_digest(program).text))
        return "entry file";
    if (!text_equal(json_doc_text_or(implementation, "callable.symbol", program->symbol),
                    program->symbol))
        return "symbol";
    if (!pins_all(implementation))
        return NULL;
    if (program->sources.entries.count > 1 &&
        !text_equal(json_doc_text(implementation, "projectRevision.treeDigest"),
                    bundle_tree_digest(program).text))
        return "other files";
    return text_equal(json_doc_text(variant, "install.command"), command) ? NULL
                                                                          : "compile options";
}

static int check_solution(struct audit *audit, const struct finding *finding,
                          const struct program *program, struct error *err)
{
    const json_t *implementation = finding->original->implementation;
    const char *other = find_contradiction(implementation, program);

    if (other)
        return FAIL(err, "the code that ran is not the record's source: it differs in its %s",
                    other);
    if (finding->rerun.binding == BINDING_DIGEST && program->sources.entries.count > 1 &&
        !pins_all(implementation))
        audit_assume(audit, finding, "other_files",
                     "only the entry file was held against the record's digest");
    return 0;
}

int source_check(struct audit *audit, struct finding *finding, struct error *err)
{
    const json_t *implementation = finding->original->implementation;
    const bool counts = finding->valid && verdict_weight(finding->verdict) != WEIGHT_NOTHING;
    const bool has_digest = json_doc_at(implementation, "source.contentDigest");
    const bool contradicted =
        text_equal(json_doc_text(finding->entry, "set_aside.why"), "contradicted");

    if (contradicted && (finding->rerun.binding != BINDING_VOUCHED ||
                         !(has_digest || json_doc_at(implementation, "callable.symbol") ||
                           pins_all(implementation))))
        return FAIL(err, "it is set aside as contradicted, which takes a vouch and a record that "
                         "states its code");
    if (counts && finding->rerun.binding == BINDING_DIGEST && !has_digest)
        return FAIL(err, "it is bound by digest, and the export shows no source digest for the "
                         "record");
    if (counts && finding->rerun.binding == BINDING_VOUCHED && !source_vouch(finding))
        return FAIL(err, "it is bound by a vouch, and the export shows none for its solution");
    if (!json_doc_flag(audit->facts, "with_source"))
        return 0;

    const struct problem *problem = find_part(audit, finding, true, err);
    const struct solution *solution = problem ? find_part(audit, finding, false, err) : NULL;
    if (!solution)
        return -1;
    if (contradicted && !find_contradiction(implementation, &solution->program))
        return FAIL(err, "it is set aside as contradicted, and its code agrees with the record");
    if (counts && (check_problem(audit, finding, problem, err) < 0 ||
                   check_solution(audit, finding, &solution->program, err) < 0))
        return -1;
    return 0;
}

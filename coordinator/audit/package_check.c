#include "coordinator/audit/package_check.h"

#include "coordinator/binding/binding.h"
#include "coordinator/binding/fit.h"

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
    void **part = memo_at_text(&audit->parts, key, sizeof(*part));

    if (!*part && !(*part = unpack(audit, digest, is_problem, err)))
        finding->path = folder_package_path(digest->text);
    return *part;
}

static void note_looseness(struct audit *audit, struct finding *finding, enum looseness looseness)
{
    finding->loosened = looseness != LOOSE_NOT;
    if (looseness == LOOSE_OTHER_VERSION)
        audit_assume(audit, finding, "tolerance",
                     "its problem stands for the version that the record was measured on");
    else if (looseness == LOOSE_TOLERANCE)
        audit_assume(audit, finding, "tolerance", "its tolerance is looser than the default");
}

static int check_problem(struct audit *audit, struct finding *finding,
                         const struct problem *problem, struct error *err)
{
    const struct original *original = finding->original;
    const struct timings *timings = &finding->rerun.outcome.timings;
    /* The first format took any native problem that fitted for the one that was timed. */
    const bool any_version = audit->facts.version == 1 && problem->format == FORMAT_NATIVE;
    const struct binding_record record = {
        .operation_name = original->key.operation,
        .uuid_start = fit_uuid_in_name(original->name),
        .operation = original->operation,
        .workload = original->workload,
        .protocol = any_version ? NULL : original->protocol,
        .source = original->match.source ? &original->match.source->convention : NULL,
        .profile = finding->profile,
    };
    struct bound bound = {0};
    const int fits = binding_check_fit(&record, problem, &bound);
    AUTO_FREE size_t *places = bound.cases.items;

    if (fits < 0)
        return FAIL(err, "its problem is not the record's: %s", bound.why_not.text);
    /* They are all the record's cases, or the last. */
    for (size_t i = 1; i <= timings->cases.count; i++)
        if (i > bound.cases.count ||
            timings->cases.items[timings->cases.count - i].index != places[bound.cases.count - i])
            return FAIL(err, "it times case %zu, which is not the record's",
                        timings->cases.items[timings->cases.count - i].index);
    note_looseness(audit, finding, binding_looseness(&record, problem, &bound.cases));
    if (!finding->loosened && problem->task && !fit_is_own_problem(problem, original->workload))
        audit_assume(audit, finding, "tolerance", "the task's own check is the record's");
    return 0;
}

static int check_code(struct audit *audit, const struct finding *finding,
                      const struct package_code *package, struct error *err)
{
    static const char *const parts[] = {[CODE_OTHER_ENTRY_FILE] = "entry file",
                                        [CODE_OTHER_SYMBOL] = "symbol",
                                        [CODE_OTHER_FILES] = "other files",
                                        [CODE_OTHER_OPTIONS] = "compile options"};
    const struct record_code *stated = &finding->original->code;
    const enum contradiction contradiction = code_contradiction(stated, package);

    if (contradiction != CODE_AGREES)
        return FAIL(err, "the code that ran is not the record's source: it differs in its %s",
                    parts[contradiction]);
    if (finding->rerun.binding == BINDING_DIGEST && package->tree_digest && !code_pins_all(stated))
        audit_assume(audit, finding, "other_files",
                     "only the entry file was held against the record's digest");
    return 0;
}

int package_check_rerun(struct audit *audit, struct finding *finding, struct error *err)
{
    const struct record_code *stated = &finding->original->code;
    const bool counts = finding->valid && verdict_weight(finding->verdict) != WEIGHT_NOTHING;
    const bool contradicted = finding->entry->lapse == LAPSE_IS_CONTRADICTED;
    AUTO(arena_clear) struct arena arena = {0};

    if (contradicted && (finding->rerun.binding != BINDING_VOUCHED ||
                         !(stated->source_digest || stated->symbol || code_pins_all(stated))))
        return FAIL(err, "it is set aside as contradicted, which takes a vouch and a record that "
                         "states its code");
    if (counts && finding->rerun.binding == BINDING_DIGEST && !stated->source_digest)
        return FAIL(err, "it is bound by digest, and the export shows no source digest for the "
                         "record");
    if (counts && finding->rerun.binding == BINDING_VOUCHED && !finding->vouch)
        return FAIL(err, "it is bound by a vouch, and the export shows none for its solution");
    if (!audit->facts.with_source)
        return 0;

    const struct problem *problem = find_part(audit, finding, true, err);
    const struct solution *solution = problem ? find_part(audit, finding, false, err) : NULL;
    if (!solution)
        return -1;

    const struct package_code code = package_code_of(&solution->program, &arena);
    if (contradicted && code_contradiction(stated, &code) == CODE_AGREES)
        return FAIL(err, "it is set aside as contradicted, and its code agrees with the record");
    if (counts && (check_problem(audit, finding, problem, err) < 0 ||
                   check_code(audit, finding, &code, err) < 0))
        return -1;
    return 0;
}

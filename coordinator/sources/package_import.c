#include "coordinator/sources/package_import.h"

#include "common/base/file.h"
#include "coordinator/binding/binding.h"
#include "coordinator/binding/convention.h"
#include "coordinator/sources/flashinfer.h"

/* What became of one solution's records. */
struct findings {
    bool bound;
    bool other_cases;      /* The problem lacks the cases of one. */
    struct error refusal;  /* For the first that is not bound, or empty. */
    const json_t *package; /* The last one's. */
};

void addition_free(struct addition *addition)
{
    task_history_close(&addition->history);
    package_folder_free(&addition->folder);
    free(addition->checkout);
    json_decref(addition->packages);
}

static int read_submission(struct addition *addition, const char *file, struct error *err)
{
    AUTO_FREE char *inside = xasprintf("%s/%s", addition->path, file);
    const char *path = *file != '/' && file_exists(inside) ? inside : file;

    if (!text_ends_with(path, ".py"))
        return FAIL(err, "%s has KernelBot's tasks, whose solution is a Python file",
                    addition->path);

    struct solution *solution = solution_read(path, err);
    if (!solution)
        return -1;
    *LIST_ADD(&addition->folder.solutions) = solution;
    strings_add(&addition->folder.paths, path);
    addition->checkout = file_absolute(addition->path);
    return 0;
}

/* In a checkout, a task is problems/SET/NAME. */
static char *checkout_around(const char *task_folder)
{
    AUTO_FREE char *above = xasprintf("%s/../..", task_folder);
    AUTO_FREE char *problems = file_absolute(above);

    return text_ends_with(problems, "/" PROBLEMS_FOLDER) ? file_folder_of(problems) : NULL;
}

int addition_read(struct addition *addition, const char *path, const char *solution,
                  struct error *err)
{
    struct package_folder *folder = &addition->folder;
    struct offer *given = &addition->given;

    addition->path = path;
    addition->packages = json_array();
    if (trace_set_is_at(path)) {
        if (trace_set_read_package(path, solution, folder, &given->edited, err) < 0)
            return -1;
    } else if (task_history_is_at(path)) {
        return read_submission(addition, solution, err);
    } else {
        if (package_folder_read(path, solution, folder, err) < 0)
            return -1;
        given->edited = offer_is_edited(folder->problem, path);
        addition->checkout = folder->problem->task ? checkout_around(path) : NULL;
    }
    given->problem = folder->problem;
    return 0;
}

/* Returns the package as a candidate of these records, with room for what is to be reported. */
static json_t *store_package(struct addition *addition, struct offer offer, size_t index,
                             const struct records *records, struct error *err)
{
    size_t place;
    json_t *package;

    offer.solution = addition->folder.solutions.items[index];
    offer.solution_path = addition->folder.paths.items[index];
    json_array_foreach (addition->checkout ? addition->packages : NULL, place, package)
        if (text_equal(doc_text(package, "problem"), offer.problem->digest.text))
            return package;

    package = offer_candidate(addition->catalog, &offer, records);
    if (offer_store(addition->catalog, &offer, package, addition->actor, true, err) < 0)
        return NULL;
    json_object_update_new(package, json_pack("{sb s[] s[]}", "vouched",
                                              addition->statement != NULL, "bound", "unbound"));
    json_array_append(addition->packages, package);
    return package;
}

/* *dated is the record's task on its date, if that is to stand in for the one that was given. */
static int find_dated(struct addition *addition, struct record *record, const struct task **dated,
                      struct error *err)
{
    const struct offer *given = &addition->given;
    struct protocol_match match;

    *dated = NULL;
    if (!addition->checkout)
        return 0;
    if (catalog_match(addition->catalog, record, &match, err) < 0)
        return -1;
    if (!convention_is(match.format, FORMAT_KERNELBOT))
        return 0;
    /* Where the code needs no vouch, or the task was edited, the vouch is for this very task. */
    if (given->problem && (!binding_names_operation(record, given->problem->name) ||
                           (addition->statement && (record->source_digest || given->edited))))
        return 0;
    return task_history_date(&addition->history, record, dated, err);
}

static void note_unbound(struct findings *findings, const struct record *record, const char *reason)
{
    if (!*findings->refusal.text)
        error_set(&findings->refusal, ERROR_FAILED, "the package is refused for %s (%s): %s",
                  record->name, digest_short(record->digest).text, reason);
}

static int try_record(struct addition *addition, json_t *package, const struct record *record,
                      bool dated, struct findings *findings, struct error *err)
{
    struct bound bound;

    if (binding_check_offer(addition->catalog, record, package, &bound, err) < 0)
        return -1;
    if (!bound.holds && dated)
        error_wrap(&bound.why_not, "on %s, in the commit %.12s", record->observed_on,
                   record->dated_commit);
    if (!bound.holds)
        note_unbound(findings, record, bound.why_not.text);
    findings->bound |= bound.holds;
    findings->other_cases |= !bound.holds && bound.why_not.code == ERROR_NOT_FOUND;
    findings->package = package;
    json_array_append_new(
        doc_at(package, bound.holds ? "bound" : "unbound"),
        json_pack("{ss ss so}", "record", record->digest, "name", record->name,
                  bound.holds ? "binding" : "reason",
                  doc_clean_text(bound.holds ? binding_names[bound.binding] : bound.why_not.text)));
    return 0;
}

/* `package` is the solution with the given problem, if that is stored already. */
static int add_for_record(struct addition *addition, size_t index, json_t *package,
                          struct record *record, struct findings *findings, struct error *err)
{
    const struct task *dated;

    if (find_dated(addition, record, &dated, err) < 0)
        return -1;

    const struct task *task =
        dated || addition->given.problem ? dated : task_history_present(&addition->history, record);
    if (task ? task->why_not != NULL : !addition->given.problem) {
        note_unbound(findings, record, task ? task->why_not : TASK_NOT_LISTED);
        return 0;
    }
    if (task || !package) {
        const size_t before = json_array_size(addition->packages);

        package = store_package(addition, task ? task->offer : addition->given, index,
                                &(struct records){record, 1}, err);
        if (!package)
            return -1;
        if (task)
            json_object_set_new(package, "task",
                                json_sprintf(PROBLEMS_FOLDER "/%s", task->directory));
        if (dated && json_array_size(addition->packages) > before)
            json_object_set_new(package, "task_commit", json_string(record->dated_commit));
    }
    return try_record(addition, package, record, dated != NULL, findings, err);
}

static int refuse(const struct findings *findings, struct error *err)
{
    *err = findings->refusal;
    return -1;
}

/* One kernel is timed on many cases, so a package may come ahead of the record that has its own. */
static int add_by_digest(struct addition *addition, size_t index, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};
    struct findings findings = {0};
    json_t *package = NULL;

    strings_add(&selection.source_digests,
                program_entry_digest(&addition->folder.solutions.items[index]->program).text);
    if (catalog_select(addition->catalog, &selection, &records, err) < 0)
        return -1;
    if (!addition->given.problem && records.count == 0)
        return FAIL(err,
                    "no record has the digest of %s, so its task is not known; import its "
                    "record, or name the task's folder",
                    addition->folder.paths.items[index]);
    if (addition->given.problem &&
        !(package = store_package(addition, addition->given, index, &records, err)))
        return -1;
    EACH (record, records)
        if (add_for_record(addition, index, package, record, &findings, err) < 0)
            return -1;
    return findings.bound || findings.other_cases || records.count == 0 ? 0
                                                                        : refuse(&findings, err);
}

static int choose_solution(struct addition *addition, const struct record *record,
                           struct error *err)
{
    const struct package_folder *folder = &addition->folder;
    const json_t *environment;
    enum device_kind kind;

    for (size_t i = 0; i < folder->solutions.count; i++)
        if (folder->solutions.count == 1 ||
            text_equal(program_entry_digest(&folder->solutions.items[i]->program).text,
                       record->source_digest))
            return (int)i;
    if (catalog_spec(addition->catalog, record->environment_digest, MANIFEST_ENVIRONMENT,
                     &environment, err) < 0)
        return -1;
    binding_device_kind(environment, &kind);
    return package_folder_choose(folder, kind, err);
}

static int add_for_named(struct addition *addition, struct record *record, struct error *err)
{
    struct findings findings = {0};

    if (!addition->statement && !record->source_digest)
        return FAIL(err, "%s has no published source; say where this code came from with --vouch",
                    record->name);

    const int index = choose_solution(addition, record, err);
    if (index < 0 || add_for_record(addition, (size_t)index, NULL, record, &findings, err) < 0)
        return -1;
    if (!findings.bound)
        return refuse(&findings, err);
    if (!addition->statement)
        return 0;
    return store_do(addition->catalog->store, err, SQL_VOUCH_ADD, P_TEXT(record->digest),
                    P_INTEGER(doc_integer(findings.package, "id", 0)), P_TEXT(addition->statement),
                    P_TEXT(addition->actor));
}

int addition_store(struct addition *addition, struct record *record, struct error *err)
{
    if (addition->checkout &&
        (task_history_open(&addition->history, addition->catalog, addition->checkout, err) < 0 ||
         (addition->given.problem &&
          task_history_other_dates(&addition->history, addition->path, &addition->given, err) < 0)))
        return -1;
    if (record)
        return add_for_named(addition, record, err);
    for (size_t i = 0; i < addition->folder.solutions.count; i++)
        if (add_by_digest(addition, i, err) < 0)
            return -1;
    return 0;
}

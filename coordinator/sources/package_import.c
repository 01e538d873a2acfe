#include "coordinator/sources/package_import.h"

#include "common/base/file.h"
#include "coordinator/sources/checkouts.h"

/* What became of one solution's records. */
struct findings {
    bool bound;
    bool other_cases;                    /* The problem lacks the cases of one. */
    struct error refusal;                /* For the first that is not bound, or empty. */
    const struct added_package *package; /* The last one's. */
};

void package_import_free(struct package_import *import)
{
    task_history_close(&import->history);
    package_folder_free(&import->folder);
    free(import->checkout);
    EACH (package, import->packages) {
        free((*package)->bound.items);
        free((*package)->unbound.items);
    }
    free(import->packages.items);
}

/* In a checkout, a task is problems/SET/NAME. */
static char *checkout_around(const char *task_folder)
{
    AUTO_FREE char *above = xasprintf("%s/../..", task_folder);
    AUTO_FREE char *problems = file_absolute(above);

    return text_ends_with(problems, "/" PROBLEMS_FOLDER) ? file_folder_of(problems) : NULL;
}

int package_import_read(struct package_import *import, const char *path, const char *solution,
                        struct error *err)
{
    struct package_folder *folder = &import->folder;
    struct package_upload *given = &import->given;
    const struct checkout_layout *layout = checkouts_find(path);

    import->path = path;
    if (layout) {
        if (layout->read_package(path, solution, folder, &given->edited, err) < 0)
            return -1;
        import->checkout = folder->problem ? NULL : file_absolute(path);
    } else {
        if (package_folder_read(path, solution, folder, err) < 0)
            return -1;
        given->edited = package_upload_is_edited(folder->problem, path);
        import->checkout = folder->problem->task ? checkout_around(path) : NULL;
    }
    given->problem = folder->problem;
    return 0;
}

static struct added_package *store_package(struct package_import *import,
                                           struct package_upload upload, size_t index,
                                           const struct records *records, struct error *err)
{
    upload.solution = import->folder.solutions.items[index];
    upload.solution_path = import->folder.paths.items[index];
    EACH (stored, import->packages)
        if (import->checkout &&
            text_equal((*stored)->candidate.problem, upload.problem->digest.text))
            return *stored;

    struct added_package *package = arena_calloc(&import->catalog->arena, 1, sizeof(*package));
    package->candidate = package_upload_candidate(import->catalog, &upload, records);
    package->candidate.vouched = import->statement != NULL;
    package->problem_name = upload.problem->name;
    if (package_upload_find_removal(import->catalog, &package->candidate, &package->removal, err) <
        0)
        return NULL;

    const int is_new = package_upload_store(import->catalog, &upload, &package->candidate,
                                            import->actor, true, err);
    if (is_new < 0)
        return NULL;
    package->is_new = is_new;
    return *LIST_ADD(&import->packages) = package;
}

/* *dated is the record's task on its date, if that is to stand in for the one that was given. */
static int find_dated(struct package_import *import, struct record *record,
                      const struct task **dated, struct error *err)
{
    const struct package_upload *given = &import->given;
    const struct record_key key = record_key_of(record, NULL);
    struct record_facts facts;

    *dated = NULL;
    if (!import->checkout)
        return 0;
    if (record_key_read(import->catalog, &key, &facts, err) < 0)
        return -1;
    if (!facts.match.source || facts.match.source->convention.format != FORMAT_KERNELBOT)
        return 0;
    /* Where the code needs no vouch, or the task was edited, the vouch is for this very task. */
    if (given->problem && (!binding_names_operation(record->operation, given->problem->name) ||
                           (import->statement && (record->code.source_digest || given->edited))))
        return 0;
    return task_history_date(&import->history, record, dated, err);
}

static void note_unbound(struct findings *findings, const struct record *record, const char *reason)
{
    if (!*findings->refusal.text)
        error_set(&findings->refusal, ERROR_FAILED, "the package is refused for %s (%s): %s",
                  record->name, digest_short(record->digest).text, reason);
}

static int try_record(struct package_import *import, struct added_package *package,
                      const struct record *record, bool dated, struct findings *findings,
                      struct error *err)
{
    const struct candidate *replaced = NULL;
    struct bound bound;

    if (record_bind(import->catalog, record, &package->candidate, &bound, err) < 0 ||
        (bound.holds && record_find_rival(import->catalog, record, package->candidate.problem,
                                          &replaced, err) < 0))
        return -1;
    if (!bound.holds && dated)
        error_wrap(&bound.why_not, "on %s, in the commit %.12s", record->observed_on,
                   record->dated_commit);
    if (!bound.holds)
        note_unbound(findings, record, bound.why_not.text);
    findings->bound |= bound.holds;
    findings->other_cases |= !bound.holds && bound.why_not.code == ERROR_NOT_FOUND;
    findings->package = package;

    struct tried_records *list = bound.holds ? &package->bound : &package->unbound;
    *LIST_ADD(list) = (struct tried_record){
        record->digest, record->name,
        bound.holds ? binding_names[bound.binding]
                    : arena_strdup(&import->catalog->arena, bound.why_not.text),
        replaced};
    return 0;
}

/* `package` is the solution with the given problem, if that is stored already. */
static int add_for_record(struct package_import *import, size_t index,
                          struct added_package *package, struct record *record,
                          struct findings *findings, struct error *err)
{
    const struct task *dated;

    if (find_dated(import, record, &dated, err) < 0)
        return -1;

    const struct task *task =
        dated || import->given.problem ? dated : task_history_present(&import->history, record);
    if (task ? task->why_not != NULL : !import->given.problem) {
        note_unbound(findings, record, task ? task->why_not : TASK_NOT_LISTED);
        return 0;
    }
    if (task || !package) {
        const size_t before = import->packages.count;

        package = store_package(import, task ? task->upload : import->given, index,
                                &(struct records){record, 1}, err);
        if (!package)
            return -1;
        if (task)
            package->task =
                arena_printf(&import->catalog->arena, PROBLEMS_FOLDER "/%s", task->directory);
        if (dated && import->packages.count > before)
            package->task_commit = record->dated_commit;
    }
    return try_record(import, package, record, dated != NULL, findings, err);
}

static int refuse(const struct findings *findings, struct error *err)
{
    *err = findings->refusal;
    return -1;
}

static bool is_python_definition(enum problem_format format)
{
    return format == FORMAT_SOL || format == FORMAT_FLASHINFER;
}

/* A definition takes the format of its records' source, whatever form its workload has. */
static int follow_source(struct package_import *import, const struct records *records,
                         struct error *err)
{
    const struct problem *read = import->folder.problem;
    enum problem_format format = FORMAT_NATIVE;

    import->given.problem = read;
    if (!read || !is_python_definition(read->format))
        return 0;
    EACH (record, *records) {
        const struct record_key key = record_key_of(record, NULL);
        struct record_facts facts;

        if (record_key_read(import->catalog, &key, &facts, err) < 0)
            return -1;
        format = facts.match.source ? facts.match.source->convention.format : read->format;
        if (format == read->format || !is_python_definition(format))
            return 0;
    }
    if (records->count == 0)
        return 0;
    import->given.problem =
        catalog_take_problem(import->catalog, problem_in_format(read, format, err));
    if (!import->given.problem)
        return -1;
    import->given.edited |= package_upload_is_edited(import->given.problem, import->path);
    return 0;
}

/* One kernel is timed on many cases, so a package may come ahead of the record that has its own. */
static int add_by_digest(struct package_import *import, size_t index, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    AUTO(records_free) struct records records = {0};
    struct findings findings = {0};
    struct added_package *package = NULL;

    strings_add(&selection.source_digests,
                program_entry_digest(&import->folder.solutions.items[index]->program).text);
    if (catalog_select(import->catalog, &selection, &records, err) < 0 ||
        follow_source(import, &records, err) < 0)
        return -1;
    if (!import->given.problem && records.count == 0)
        return FAIL(err,
                    "no record has the digest of %s, so its task is not known; import its "
                    "record, or name the task's folder",
                    import->folder.paths.items[index]);
    if (import->given.problem &&
        !(package = store_package(import, import->given, index, &records, err)))
        return -1;
    EACH (record, records)
        if (add_for_record(import, index, package, record, &findings, err) < 0)
            return -1;
    return findings.bound || findings.other_cases || records.count == 0 ? 0
                                                                        : refuse(&findings, err);
}

static int choose_solution(struct package_import *import, const struct record *record,
                           struct error *err)
{
    const struct package_folder *folder = &import->folder;
    const json_t *environment;
    enum device_kind kind;

    for (size_t i = 0; i < folder->solutions.count; i++)
        if (folder->solutions.count == 1 ||
            text_equal(program_entry_digest(&folder->solutions.items[i]->program).text,
                       record->code.source_digest))
            return (int)i;
    if (catalog_spec(import->catalog, record->environment_digest, MANIFEST_ENVIRONMENT,
                     &environment, err) < 0)
        return -1;
    environment_device_kind(environment, &kind);
    return package_folder_choose(folder, kind, err);
}

static int add_for_named(struct package_import *import, struct record *record, struct error *err)
{
    struct findings findings = {0};

    if (!import->statement && !record->code.source_digest)
        return FAIL(err, "%s has no published source; say where this code came from with --vouch",
                    record->name);

    const int index = choose_solution(import, record, err);
    if (index < 0 || follow_source(import, &(struct records){record, 1}, err) < 0 ||
        add_for_record(import, (size_t)index, NULL, record, &findings, err) < 0)
        return -1;
    if (!findings.bound)
        return refuse(&findings, err);
    if (!import->statement)
        return 0;
    return store_do(import->catalog->store, err, SQL_VOUCH_ADD, P_TEXT(record->digest),
                    P_INTEGER(findings.package->candidate.id), P_TEXT(import->statement),
                    P_TEXT(import->actor));
}

int package_import_store(struct package_import *import, struct record *record, struct error *err)
{
    if (import->checkout &&
        (task_history_open(&import->history, import->catalog, import->checkout, err) < 0 ||
         (import->given.problem &&
          task_history_other_dates(&import->history, import->path, &import->given, err) < 0)))
        return -1;
    if (record)
        return add_for_named(import, record, err);
    for (size_t i = 0; i < import->folder.solutions.count; i++)
        if (add_by_digest(import, i, err) < 0)
            return -1;
    return 0;
}

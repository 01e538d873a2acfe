#include "coordinator/sources/package_upload.h"

#include <string.h>

#include "common/base/file.h"
#include "common/package/commit.h"
#include "coordinator/sources/timeline.h"

bool package_upload_is_edited(const struct problem *problem, const char *folder)
{
    AUTO(strings_free) struct strings paths = {0};
    size_t index;
    json_t *listed;

    if (problem->format == FORMAT_FLASHINFER) {
        strings_add(&paths, "definition.json");
        strings_add(&paths, "workload.jsonl");
    } else if (problem->format == FORMAT_KERNELBOT) {
        strings_add(&paths, "task.yml");
        json_array_foreach (json_doc_at(problem->task, "files"), index, listed)
            strings_add(&paths, json_doc_text(listed, "source"));
    }
    return paths.count > 0 && commit_shows_edits(folder, &paths);
}

/* Only a solution of several files needs a commit to bind. */
static void find_commits(const struct package_upload *upload, const struct records *records,
                         struct strings *commits)
{
    AUTO(strings_free) struct strings tried = {0};

    if (!upload->solution_path || upload->solution->program.sources.entries.count == 1)
        return;

    char *head = commit_of_solution(upload->solution, upload->solution_path);
    if (head)
        strings_add_take(commits, head);
    EACH (record, *records) {
        const char *named = record->code.commit;

        if (!named || strings_has(&tried, named) || strings_has(commits, named))
            continue;
        strings_add(&tried, named);
        if (commit_holds_solution(named, upload->solution, upload->solution_path))
            strings_add(commits, named);
    }
}

/* False if the checkout around the folder lacks the commit, or the definition in it. */
static bool has_other_reference(const char *folder, const char *commit,
                                const struct problem *problem)
{
    AUTO_FREE char *tree = xasprintf("%s:definitions", commit);
    AUTO_FREE char *ending = xasprintf("/%s.json", problem->name);
    const char *const list[] = {"ls-tree", "-r", "--full-tree", "--name-only", tree, NULL};
    AUTO(buffer_free) struct buffer paths = {0};
    struct error ignored;
    char *rest;

    if (commit_ask_git(folder, list, &paths, &ignored) < 0 || !paths.data)
        return false;
    for (char *path = strtok_r(paths.data, "\n", &rest); path; path = strtok_r(NULL, "\n", &rest)) {
        AUTO_FREE char *object = xasprintf("%s/%s", tree, path);
        const char *const show[] = {"cat-file", "blob", object, NULL};
        AUTO(buffer_free) struct buffer text = {0};

        if (!text_ends_with(object, ending) || commit_ask_git(folder, show, &text, &ignored) < 0)
            continue;

        json_auto_t *definition = json_doc_parse(buffer_text(&text), text.size, 1, &ignored);
        const char *reference = json_doc_text(definition, "reference");
        return reference && !text_equal(reference, json_doc_text(problem->definition, "reference"));
    }
    return false;
}

/* Whether a pull may bring the commit. A whole, fresh history may never get it, as after a squash.
 */
static bool is_cut_off(const char *folder, const char *commit, const char *date)
{
    const char *const describe[] = {"rev-parse", "--is-shallow-repository", "--show-toplevel",
                                    NULL};
    const char *const find[] = {"cat-file", "-e", commit, NULL};
    AUTO(buffer_free) struct buffer answer = {0};
    struct error ignored;

    if (commit_ask_git(folder, find, &answer, &ignored) == 0)
        return false;
    buffer_truncate(&answer, 0);
    if (commit_ask_git(folder, describe, &answer, &ignored) < 0 || answer.size == 0)
        return false;
    buffer_truncate(&answer, answer.size - 1);
    return text_starts_with(answer.data, "true\n") ||
           timeline_is_stale(text_next_line(answer.data), date);
}

/* A FlashInfer-Bench record names the commit that has its solution and its definition together. */
static void hold_against_commits(const struct package_upload *upload, const struct records *records,
                                 struct candidate *candidate)
{
    AUTO(strings_free) struct strings tried = {0};

    if (upload->problem->format != FORMAT_FLASHINFER || !upload->solution_path)
        return;

    AUTO_FREE char *folder = file_folder_of(upload->solution_path);
    EACH (record, *records) {
        const char *named = record->code.commit;

        if (!named || strings_has(&tried, named) || strlen(named) != COMMIT_DIGITS ||
            !text_made_of(named, HEX_DIGITS))
            continue;
        strings_add(&tried, named);
        if (is_cut_off(folder, named, record->observed_at))
            candidate->other_task = true;
        else
            candidate->edited |= has_other_reference(folder, named, upload->problem);
    }
}

struct candidate package_upload_candidate(struct catalog *catalog,
                                          const struct package_upload *upload,
                                          const struct records *records)
{
    struct candidate candidate = candidate_of(upload->problem, upload->solution, &catalog->arena);
    AUTO(strings_free) struct strings commits = {0};

    find_commits(upload, records, &commits);
    candidate.commits.list = arena_take_json(&catalog->arena, json_doc_from_strings(&commits));
    candidate.edited = upload->edited;
    /* The history has given each of these records its `dated_problem`, if it could. */
    candidate.other_task = upload->other_task != NULL;
    hold_against_commits(upload, records, &candidate);
    return candidate;
}

int package_upload_store(struct catalog *catalog, const struct package_upload *upload,
                         struct candidate *candidate, const char *actor, bool renew,
                         struct error *err)
{
    const struct problem *problem = upload->problem;
    const struct solution *solution = upload->solution;
    const struct package_code *code = &candidate->code;
    AUTO_BATCH(batch);

    batch_add(batch, SQL_BLOB_ADD, P_TEXT(problem->digest.text),
              P_BYTES(problem->packed.data, problem->packed.size));
    batch_add(batch, SQL_BLOB_ADD, P_TEXT(solution->digest.text),
              P_BYTES(solution->packed.data, solution->packed.size));
    const struct rows *rows = batch_add(
        batch, SQL_PACKAGE_ADD, P_TEXT(problem->digest.text), P_TEXT(solution->digest.text),
        P_TEXT(code->entry_digest), P_JSON(candidate->commits.list), P_TEXT(actor),
        P_FLAG(candidate->edited), P_FLAG(renew), P_TEXT(code->symbol), P_TEXT(code->tree_digest),
        P_TEXT(code->build_command), P_TEXT(candidate->name), P_JSON(candidate->traits->document),
        P_TEXT(upload->other_task));
    if (store_run(catalog->store, batch, err) < 0)
        return -1;
    candidate->id = rows_integer(rows, 0, "id");
    candidate->commits.list = arena_take_json(&catalog->arena, rows_json(rows, 0, "commits"));
    candidate->edited = rows_flag(rows, 0, "edited");
    return rows_flag(rows, 0, "new");
}

int package_upload_find_removal(struct catalog *catalog, const struct candidate *candidate,
                                const char **removal, struct error *err)
{
    *removal = NULL;
    return store_done(store_read(catalog->store, FIRST_VALUE(&catalog->arena, "removal", removal),
                                 err, SQL_PACKAGE_REMOVAL, P_TEXT(candidate->problem),
                                 P_TEXT(candidate->solution)));
}

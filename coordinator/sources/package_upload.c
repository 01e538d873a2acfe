#include "coordinator/sources/package_upload.h"

#include "common/package/commit.h"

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

struct candidate package_upload_candidate(struct catalog *catalog,
                                          const struct package_upload *upload,
                                          const struct records *records)
{
    struct candidate candidate = candidate_of(upload->problem, upload->solution, &catalog->arena);
    AUTO(strings_free) struct strings commits = {0};

    find_commits(upload, records, &commits);
    candidate.commits.list = arena_take_json(&catalog->arena, json_doc_from_strings(&commits));
    candidate.edited = upload->edited;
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
        P_FLAG(upload->edited), P_FLAG(renew), P_TEXT(code->symbol), P_TEXT(code->tree_digest),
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

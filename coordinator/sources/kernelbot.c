#include "coordinator/sources/kernelbot.h"

#include "common/base/file.h"
#include "coordinator/sources/task_history.h"

static int upload_submission(struct checkout_import *checkout, struct checkout_entry *entry,
                             const struct task *task, const struct buffer *source,
                             struct error *err)
{
    struct package_upload upload = task->upload;
    struct error why_not;

    upload.solution = catalog_take_solution(
        checkout->catalog, solution_of_submission(buffer_text(source), source->size, &why_not));
    if (upload.solution && package_check(upload.problem, upload.solution, &why_not) == 0)
        return checkout_import_upload(checkout, &upload, &(struct checkout_group){&entry, 1}, err);
    checkout_import_refuse(checkout, entry, UNBOUND_MISFIT, why_not.text);
    return 0;
}

static int add_record(struct checkout_import *checkout, struct task_history *history,
                      struct checkout_entry *entry, struct error *err)
{
    struct record *record = &entry->record;
    AUTO(buffer_free) struct buffer source = {0};
    const struct task *dated;

    if (catalog_blob(checkout->catalog, record->code.source_digest, &source, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    if (task_history_date(history, record, &dated, err) < 0)
        return -1;

    const struct task *task = dated ? dated : task_history_present(history, record);
    if (!task || task->why_not) {
        checkout_import_refuse(checkout, entry, UNBOUND_NO_PROBLEM,
                               task ? task->why_not : TASK_NOT_LISTED);
        return 0;
    }
    if (upload_submission(checkout, entry, task, &source, err) < 0)
        return -1;
    if (dated && !entry->bound)
        entry->reason = arena_printf(&checkout->catalog->arena, "on %s, in the commit %.12s: %s",
                                     record->observed_on, record->dated_commit, entry->reason);
    checkout->remark.count += entry->bound && !dated;
    return 0;
}

int kernelbot_import(struct checkout_import *checkout, struct error *err)
{
    AUTO(task_history_close) struct task_history history = {0};

    if (checkout_import_start(checkout, "gpumode-kernelbot", UNBOUND_NOT_FETCHED,
                              "its submission is not in the database", err) < 0 ||
        task_history_open(&history, checkout->catalog, checkout->root, err) < 0)
        return -1;
    for (size_t i = 0; i < history.unread.count; i++)
        checkout_import_skip_file(checkout, history.unread.items[i], history.reasons.items[i]);
    checkout->remark = (struct checkout_remark){
        "bound_without_history",
        "Bound to a task as it is now, since the checkout has no history of it for their date"};
    EACH (entry, checkout->entries)
        if (add_record(checkout, &history, entry, err) < 0)
            return -1;
    return 0;
}

bool kernelbot_is_at(const char *root)
{
    AUTO_FREE char *problems = xasprintf("%s/" PROBLEMS_FOLDER, root);

    return file_is_folder(problems);
}

int kernelbot_read_package(const char *root, const char *solution_file,
                           struct package_folder *package, bool *edited, struct error *err)
{
    AUTO_FREE char *inside = xasprintf("%s/%s", root, solution_file);
    const char *path = *solution_file != '/' && file_exists(inside) ? inside : solution_file;

    *edited = false;
    if (!text_ends_with(path, ".py"))
        return FAIL(err, "%s has KernelBot's tasks, whose solution is a Python file", root);

    struct solution *solution = solution_read(path, err);
    if (!solution)
        return -1;
    *LIST_ADD(&package->solutions) = solution;
    strings_add(&package->paths, path);
    return 0;
}

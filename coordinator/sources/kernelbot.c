#include "coordinator/sources/kernelbot.h"

#include "coordinator/sources/task_history.h"

static int offer_submission(struct bulk *bulk, struct bulk_entry *entry, const struct task *task,
                            const struct buffer *source, struct error *err)
{
    struct offer offer = task->offer;
    struct error why_not;

    offer.solution = catalog_take_solution(
        bulk->catalog, solution_of_submission(buffer_text(source), source->size, &why_not));
    if (offer.solution && package_check(offer.problem, offer.solution, &why_not) == 0)
        return bulk_offer(bulk, &offer, &(struct bulk_group){&entry, 1}, err);
    bulk_refuse(bulk, entry, UNBOUND_MISFIT, why_not.text);
    return 0;
}

static int add_record(struct bulk *bulk, struct task_history *history, struct bulk_entry *entry,
                      struct error *err)
{
    struct record *record = &entry->record;
    AUTO(buffer_free) struct buffer source = {0};
    const struct task *dated;

    if (catalog_blob(bulk->catalog, record->source_digest, &source, err) < 0)
        return err->code == ERROR_NOT_FOUND ? 0 : -1;
    if (task_history_date(history, record, &dated, err) < 0)
        return -1;

    const struct task *task = dated ? dated : task_history_present(history, record);
    if (!task || task->why_not) {
        bulk_refuse(bulk, entry, UNBOUND_NO_PROBLEM, task ? task->why_not : TASK_NOT_LISTED);
        return 0;
    }
    if (offer_submission(bulk, entry, task, &source, err) < 0)
        return -1;
    if (dated && !entry->bound)
        entry->reason = arena_printf(&bulk->catalog->arena, "on %s, in the commit %.12s: %s",
                                     record->observed_on, record->dated_commit, entry->reason);
    doc_tally(bulk->report, "bound_without_history", entry->bound && !dated);
    return 0;
}

int task_set_add(struct bulk *bulk, struct error *err)
{
    AUTO(task_history_close) struct task_history history = {0};

    if (bulk_start(bulk, "gpumode-kernelbot", UNBOUND_NOT_FETCHED,
                   "its submission is not in the database", err) < 0 ||
        task_history_open(&history, bulk->catalog, bulk->root, err) < 0)
        return -1;
    for (size_t i = 0; i < history.unread.count; i++)
        bulk_skip_file(bulk, history.unread.items[i], history.reasons.items[i]);
    doc_tally(bulk->report, "bound_without_history", 0);
    EACH (entry, bulk->entries)
        if (add_record(bulk, &history, entry, err) < 0)
            return -1;
    return 0;
}

#include "coordinator/sources/task_history.h"

#include "common/base/file.h"
#include "common/json/yaml_doc.h"
#include "coordinator/binding/binding.h"

#define ALL_DATES "{(,)}"

static int read_list(struct arena *arena, const char *problems, const char *file,
                     struct task_revision *revision, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", problems, file);
    AUTO(buffer_free) struct buffer text = {0};
    json_auto_t *documents = NULL;
    size_t index;
    json_t *entry;

    if (file_read(path, MANIFEST_BYTES_MAX, &text, err) < 0)
        return -1;
    if (!(documents = yaml_doc_parse(buffer_text(&text), text.size, err)))
        return FAIL_WRAP(err, "%s", path);
    json_array_foreach (json_doc_at(json_array_get(documents, 0), "problems"), index, entry)
        if (json_doc_text(entry, "name") && json_doc_text(entry, "directory"))
            *LIST_ADD(&revision->tasks) = (struct task){
                .name = arena_strdup(arena, json_doc_text(entry, "name")),
                .directory = arena_strdup(arena, json_doc_text(entry, "directory")),
                .folder = arena_printf(arena, "%s/%s", problems, json_doc_text(entry, "directory")),
            };
    return 0;
}

static int list_tasks(struct task_history *history, const char *root,
                      struct task_revision *revision, struct error *err)
{
    AUTO_FREE char *problems = xasprintf("%s/" PROBLEMS_FOLDER, root);
    AUTO(strings_free) struct strings names = {0};
    struct error why_not;

    if (file_list(problems, &names, err) < 0)
        return -1;
    EACH (name, names) {
        if (text_ends_with(*name, ".yaml") &&
            read_list(&history->catalog->arena, problems, *name, revision, &why_not) < 0 &&
            !revision->commit) {
            strings_add_take(&history->unread, xasprintf(PROBLEMS_FOLDER "/%s", *name));
            strings_add(&history->reasons, why_not.text);
        }
    }
    return 0;
}

int task_history_open(struct task_history *history, struct catalog *catalog, const char *root,
                      struct error *err)
{
    AUTO(strings_free) struct strings paths = {0};

    *history = (struct task_history){catalog};
    strings_add(&paths, PROBLEMS_FOLDER);
    if (timeline_open(&history->timeline, root, &paths, err) < 0)
        return -1;
    return list_tasks(history, root, &history->present, err);
}

void task_history_close(struct task_history *history)
{
    timeline_close(&history->timeline);
    free(history->present.tasks.items);
    free(history->past.tasks.items);
    strings_free(&history->unread);
    strings_free(&history->reasons);
}

int task_history_other_dates(struct task_history *history, const char *folder,
                             struct package_upload *upload, struct error *err)
{
    AUTO(timeline_close) struct timeline changes = {0};
    AUTO(strings_free) struct strings paths = {0};
    AUTO_FREE char *absolute = file_absolute(folder);
    size_t index;
    json_t *listed;

    strings_add_take(&paths, xasprintf("%s/task.yml", absolute));
    json_array_foreach (json_doc_at(upload->problem->task, "files"), index, listed)
        strings_add_take(&paths, xasprintf("%s/%s", absolute, json_doc_text(listed, "source")));
    if (timeline_open(&changes, history->timeline.root, &paths, err) < 0)
        return -1;
    upload->other_task = ALL_DATES;
    if (changes.dates.count == 0)
        return 0;
    /* Before the last change of any of its files, whose clocks may have been wrong; and after all
     * that the checkout can know. */
    strings_sort(&changes.dates);
    upload->other_task = arena_printf(&history->catalog->arena, "{(,%s),(%s,)}",
                                      changes.dates.items[changes.dates.count - 1],
                                      *changes.updated ? changes.updated : "infinity");
    return 0;
}

/* Lists have been committed that are no valid YAML. So a past tree gets one more, which sorts last,
 * with today's names for the tasks that it has. */
static int lend_names(const struct task_revision *present, const char *root, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/" PROBLEMS_FOLDER "/~present.yaml", root);
    AUTO(buffer_free) struct buffer text = {0};
    json_auto_t *list = json_pack("{s[]}", "problems");

    EACH (task, present->tasks) {
        AUTO_FREE char *folder = xasprintf("%s/" PROBLEMS_FOLDER "/%s", root, task->directory);

        if (file_is_folder(folder))
            json_array_append_new(
                json_doc_at(list, "problems"),
                json_pack("{ss ss}", "name", task->name, "directory", task->directory));
    }
    json_doc_pretty(list, &text);
    return file_replace(path, text.data, text.size, 0600, err);
}

static int go_to_date(struct task_history *history, const char *date, struct error *err)
{
    const char *commit = timeline_commit_at(&history->timeline, date);

    if (commit == history->past.commit)
        return 0;
    free(history->past.tasks.items);
    history->past = (struct task_revision){commit};
    if (!commit)
        return 0;

    AUTO_FREE char *root = timeline_extract(&history->timeline, commit, PROBLEMS_FOLDER, err);
    if (!root || lend_names(&history->present, root, err) < 0)
        return -1;
    return list_tasks(history, root, &history->past, err);
}

static int read_task(struct task_history *history, struct task *task, bool present,
                     struct error *err)
{
    struct package_upload *upload = &task->upload;

    upload->problem = catalog_take_problem(history->catalog, problem_read(task->folder, err));
    if (!upload->problem)
        return -1;
    if (!present)
        return 0;
    upload->edited = package_upload_is_edited(upload->problem, task->folder);
    return task_history_other_dates(history, task->folder, upload, err);
}

static struct task *find_task(struct task_history *history, struct task_revision *revision,
                              const struct record *record)
{
    struct error why_not;

    EACH (task, revision->tasks) {
        if (!binding_names_operation(record->operation, task->name))
            continue;
        if (!task->read && read_task(history, task, !revision->commit, &why_not) < 0)
            task->why_not = arena_strdup(&history->catalog->arena, why_not.text);
        task->read = true;
        return task;
    }
    return NULL;
}

const struct task *task_history_present(struct task_history *history, const struct record *record)
{
    return find_task(history, &history->present, record);
}

int task_history_date(struct task_history *history, struct record *record, const struct task **task,
                      struct error *err)
{
    if (go_to_date(history, record->observed_at, err) < 0)
        return -1;

    struct task *dated = find_task(history, &history->past, record);
    *task = dated;
    if (!dated || dated->why_not)
        return 0;

    const struct task *present = task_history_present(history, record);
    const bool unchanged = present && present->upload.problem == dated->upload.problem;
    dated->upload.other_task = unchanged ? present->upload.other_task : ALL_DATES;
    record->dated_problem = dated->upload.problem->digest.text;
    record->dated_commit = arena_strdup(&history->catalog->arena, history->past.commit);
    return store_do(history->catalog->store, err, SQL_DATED_PROBLEM_SET, P_TEXT(record->digest),
                    P_TEXT(record->dated_problem), P_TEXT(record->dated_commit));
}

#include <string.h>

#include "coordinator/binding/fit.h"

bool fit_has_number(const json_t *object, const char *name, double number)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)object, key, value)
        if (strcasecmp(key, name) == 0 && json_is_number(value) &&
            json_number_value(value) == number)
            return true;
    return false;
}

/* KernelIndex folds what is no plain integer into a case's id: "2-normal-nomask" has a text and a
 * flag that is set, and "3-m128.384" a list. An id without a dash says nothing of them. */
static bool id_agrees(const char *id, const char *name, const json_t *value)
{
    AUTO_FREE char *framed = xasprintf("%s-", id);
    AUTO(buffer_free) struct buffer part = {0};

    if (!strchr(id, '-') || json_is_number(value))
        return true;
    buffer_printf(&part, "-%s", json_is_string(value) ? json_string_value(value) : name);
    for (size_t i = 0; i < json_array_size(value); i++)
        buffer_printf(&part, "%s%.0f", i ? "." : "", json_number_value(json_array_get(value, i)));
    buffer_puts(&part, "-");
    return (strstr(framed, part.data) != NULL) != json_is_false(value);
}

static bool is_case(json_t *arguments, const json_t *entry)
{
    const char *name;
    json_t *value;

    json_object_foreach (json_doc_at(entry, "axes"), name, value)
        if (!fit_has_number(arguments, name, json_number_value(value)))
            return false;
    json_object_foreach (arguments, name, value)
        if (!id_agrees(json_doc_text_or(entry, "externalId", ""), name, value))
            return false;
    return true;
}

int fit_task(const struct problem *task, const json_t *workload, struct case_list *cases,
             struct error *err)
{
    const json_t *suite = json_doc_at(workload, "cases");

    if (json_array_size(suite) != task->cases.count)
        return FAIL_AS(err, ERROR_NOT_FOUND,
                       "the task %s has %zu benchmark%s, and the record's suite has %zu",
                       task->name, task->cases.count, text_plural((int64_t)task->cases.count),
                       json_array_size(suite));
    for (size_t i = 0; i < task->cases.count; i++) {
        const json_t *entry = json_array_get(suite, i);

        if (!is_case(task->cases.items[i].line, entry)) {
            AUTO_FREE char *own = json_doc_canonical_text(task->cases.items[i].line);
            AUTO_FREE char *stated = json_doc_canonical_text(json_doc_at(entry, "axes"));

            return FAIL_AS(
                err, ERROR_NOT_FOUND,
                "benchmark %zu of the task %s is %.300s, and the record's is %.300s (%s)", i + 1,
                task->name, own, stated, json_doc_text(entry, "externalId"));
        }
        *LIST_ADD(cases) = problem_first_twin(task, i);
    }
    return 0;
}

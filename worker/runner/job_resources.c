#include "worker/runner/job_resources.h"

#include "worker/storage/data_index.h"

static int choose_python(const struct inventory *inventory, const struct order *order,
                         struct job_resources *resources, struct error *err)
{
    const struct slot_info *slot = &inventory->slots.items[order->slot];
    const char *chosen = need_choose_python(&order->need, slot).name;

    EACH (python, inventory->pythons)
        if (text_equal(python->name, chosen))
            resources->python = python;
    return resources->python ? 0 : FAIL(err, "no Python environment has the job's libraries");
}

static int find_inputs(struct data_folder *data, const struct problem *problem, size_t index,
                       json_t *paths, struct error *err)
{
    EACH (input, problem->cases.items[index].inputs) {
        const struct input_file *file =
            input->source == INPUT_FILE ? problem_input_file(problem, input) : NULL;

        if (!file || file->place != INPUT_OUTSIDE || json_object_get(paths, file->digest.text))
            continue;
        if (!data)
            return FAIL(err, "this worker has no data folder");
        if (data_folder_find(data, file, paths, err) < 0)
            return -1;
    }
    return 0;
}

int job_resources_make(const struct inventory *inventory, struct data_folder *data,
                       const struct order *order, const struct problem *problem,
                       struct job_resources *resources, struct error *err)
{
    *resources = (struct job_resources){.inputs = json_object()};
    if (problem->format != FORMAT_NATIVE && choose_python(inventory, order, resources, err) < 0)
        return -1;
    EACH (record, order->records)
        EACH (index, record->cases)
            if (find_inputs(data, problem, *index, resources->inputs, err) < 0)
                return -1;
    if (data)
        resources->entries = data_folder_entries(data, resources->inputs);
    return slot_narrow(&inventory->slots.items[order->slot],
                       resources->python ? resources->python->name : NULL, order->need.inputs,
                       &resources->slot, err);
}

int job_resources_check(const struct job_resources *resources, struct error *err)
{
    const char *path;
    json_t *entry;

    json_object_foreach (resources->entries, path, entry)
        if (!data_index_is_current(path, entry))
            return FAIL(err, "the input file %s changed while the job ran", path);
    return 0;
}

void job_resources_free(struct job_resources *resources)
{
    json_decref(resources->inputs);
    json_decref(resources->entries);
    json_decref(resources->slot.document);
    *resources = (struct job_resources){0};
}

#include "coordinator/campaign/demand.h"

#include "coordinator/campaign/waiting.h"

/* Each object is keyed by what its groups have in common. */
struct demand {
    const json_t *slots;
    json_t *unlocked_slots; /* The same without their clocks, which are asked about apart. */
    json_t *needs;
    json_t *environments;
    json_t *clocks;
    json_t *inputs;
};

/* Plans that ask the same of the fleet. */
struct kind {
    const struct plan *plan;
    int64_t records;
};

/* What the fleet lacks for these parts of a need, on its device; null for nothing. */
static json_t *lack_of(const json_t *slots, const struct need *need, struct need part)
{
    part.kind = need->kind;
    part.product = need->product;
    part.devices = need->devices;

    AUTO_FREE char *reason = waiting_reason(slots, &part, NULL);
    return reason ? json_doc_clean_text(reason) : json_null();
}

/* Counts the records in the group under this key. Returns the group if it is new, and else NULL. */
static json_t *count_in(json_t *groups, const char *key, const struct kind *kind)
{
    json_t *group = json_object_get(groups, key);
    const bool known = group != NULL;

    if (!known) {
        group = json_pack("{ss}", "product", kind->plan->need.product);
        json_object_set_new(groups, key, group);
    }
    json_doc_tally(group, "records", kind->records);
    json_doc_tally(group, "runnable", kind->plan->runnable ? kind->records : 0);
    return known ? NULL : group;
}

static void count_need(struct demand *demand, const struct kind *kind)
{
    const struct plan *plan = kind->plan;
    AUTO_FREE char *described = need_describe(&plan->need);
    AUTO_FREE char *key = xasprintf("%s %s", described, json_doc_digest(plan->need.document).text);
    json_t *group = count_in(demand->needs, key, kind);

    if (group) {
        AUTO_FREE char *reason = waiting_reason(demand->slots, &plan->need, NULL);

        json_object_update_new(group, json_pack("{ss ss?}", "need", described, "waiting", reason));
    }
}

static void count_environment(struct demand *demand, const struct kind *kind)
{
    const struct plan *plan = kind->plan;
    json_t *toolchains = plan->need.toolchains.list;
    json_t *libraries = plan->need.libraries.object;
    json_auto_t *common = json_pack("[s O O]", plan->need.product, toolchains, libraries);
    AUTO_FREE char *key = json_doc_canonical_text(common);
    json_t *group = json_array_size(toolchains) + json_object_size(libraries) > 0
                        ? count_in(demand->environments, key, kind)
                        : NULL;

    if (group)
        json_object_update_new(group, json_pack("{sO sO so}", "toolchains", toolchains, "libraries",
                                                libraries, "lacks",
                                                lack_of(demand->unlocked_slots, &plan->need,
                                                        (struct need){.toolchains = {toolchains},
                                                                      .libraries = {libraries}})));
}

static void count_clocks(struct demand *demand, const struct kind *kind)
{
    const struct plan *plan = kind->plan;
    const struct need *need = &plan->need;
    AUTO_FREE char *key = xasprintf("%s %s", need->product, clocks_describe(&need->clocks).text);
    json_t *group = need->kind == DEVICE_CUDA ? count_in(demand->clocks, key, kind) : NULL;

    if (group)
        json_object_update_new(
            group, json_pack("{so so}", "clocks", clocks_encode(&need->clocks), "lacks",
                             lack_of(demand->slots, need, (struct need){.clocks = need->clocks})));
}

/* Marks the files that a slot with the need's device has. */
static void find_files(const struct demand *demand, const struct need *need, json_t *files)
{
    struct slot_info slot;
    struct error ignored;
    size_t index;
    size_t place;
    json_t *row;
    json_t *file;

    json_array_foreach (demand->slots, index, row) {
        if (slot_decode(json_doc_at(row, "info"), &slot, &ignored) < 0 ||
            !text_list_has(need->devices, slot.name))
            continue;
        json_array_foreach (files, place, file) {
            const struct digest digest = json_doc_digest_at(file, "digest");

            if (slot_has_input(&slot, slot_input_mark(&digest).text))
                json_object_set_new(file, "in_fleet", json_true());
        }
    }
}

static void count_inputs(struct demand *demand, const struct kind *kind)
{
    const struct plan *plan = kind->plan;
    const json_t *marks = plan->need.inputs.list;
    AUTO_FREE char *key = marks ? xasprintf("%s %s %s", plan->need.product, plan->problem->name,
                                            json_doc_digest(marks).text)
                                : NULL;
    json_t *group = key ? count_in(demand->inputs, key, kind) : NULL;

    if (!group)
        return;

    json_t *files = json_array();
    EACH (file, plan->problem->input_files) {
        if (file->place != INPUT_OUTSIDE ||
            !json_doc_has_text(marks, slot_input_mark(&file->digest).text))
            continue;
        json_array_append_new(files, json_pack("{ss ss sI sb}", "path", file->path, "digest",
                                               file->digest.text, "bytes", (json_int_t)file->bytes,
                                               "in_fleet", false));
        json_doc_tally(group, "bytes", file->bytes);
    }
    find_files(demand, &plan->need, files);
    json_object_update_new(group, json_pack("{ss so so}", "problem", plan->problem->name, "files",
                                            files, "lacks",
                                            lack_of(demand->unlocked_slots, &plan->need,
                                                    (struct need){.inputs = plan->need.inputs})));
}

/* The groups as a list, those with the most records first. */
static json_t *list_take(json_t *groups)
{
    json_t *list = json_array();
    const char *key;
    json_t *group;

    json_object_foreach (groups, key, group) {
        size_t place = json_array_size(list);

        while (place > 0 && json_doc_integer(json_array_get(list, place - 1), "records", 0) <
                                json_doc_integer(group, "records", 0))
            place--;
        json_array_insert(list, place, group);
    }
    json_decref(groups);
    return list;
}

json_t *demand_describe(const struct plans *plans, const json_t *slots)
{
    json_auto_t *unlocked = json_deep_copy(slots);
    struct demand demand = {slots,         unlocked,      json_object(),
                            json_object(), json_object(), json_object()};
    AUTO(memo_free) struct memo seen = {0};
    LIST(struct kind *) kinds = {0};
    size_t index;
    json_t *row;

    json_array_foreach (unlocked, index, row)
        json_object_del(json_doc_at(row, "info"), "clocks");
    EACH (plan, *plans) {
        if (!plan->has_need)
            continue;

        const uintptr_t key[] = {(uintptr_t)plan->need.document, (uintptr_t)plan->problem,
                                 plan->runnable};
        struct kind *kind = memo_at(&seen, key, sizeof(key), sizeof(*kind));
        if (kind->records++ == 0) {
            kind->plan = plan;
            *LIST_ADD(&kinds) = kind;
        }
    }
    EACH (kind, kinds) {
        if ((*kind)->plan->runnable)
            count_need(&demand, *kind);
        count_environment(&demand, *kind);
        count_clocks(&demand, *kind);
        count_inputs(&demand, *kind);
    }
    free(kinds.items);
    return json_pack("{so so so so}", "needs", list_take(demand.needs), "environments",
                     list_take(demand.environments), "clocks", list_take(demand.clocks), "inputs",
                     list_take(demand.inputs));
}

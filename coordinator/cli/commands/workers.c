#include <inttypes.h>

#include "coordinator/admin/approval.h"
#include "coordinator/admin/product.h"
#include "coordinator/cli/act.h"
#include "coordinator/cli/view/trust_view.h"

struct listed_slot {
    const char *worker, *device_name, *reason;
    int64_t slot, job_id, attempt_id, locked_sm_mhz, locked_memory_mhz;
    enum device_kind kind;
    enum slot_condition state;
    const char *device_hash;
    enum trust trust;
    double bias;
    int64_t compared, doubt_id;
};

static const struct field slot_fields[] = TABLE_OF(
    FIELD(listed_slot, worker, .unprinted = true),
    FIELD(listed_slot, kind, .names = device_kind_names), FIELD(listed_slot, slot),
    FIELD(listed_slot, state, .names = slot_condition_names), FIELD(listed_slot, job_id),
    FIELD(listed_slot, reason), FIELD(listed_slot, attempt_id), FIELD(listed_slot, device_name),
    FIELD(listed_slot, locked_sm_mhz), FIELD(listed_slot, locked_memory_mhz),
    FIELD(listed_slot, device_hash), FIELD(listed_slot, trust, .names = trust_names),
    FIELD(listed_slot, bias), FIELD(listed_slot, compared), FIELD(listed_slot, doubt_id));

struct listed_worker {
    const char *name, *software, *signing_key, *approved_by, *approved_at, *last_seen_at,
        *twin_seen_at, *owner, *lifetime;
    int64_t invitation_id;
    enum worker_status state;
    bool online, has_twin, unsandboxed;
    struct strings hardware;
    LIST(struct listed_slot) slots;
};

static const struct field worker_fields[] =
    TABLE_OF(FIELD(listed_worker, name), FIELD(listed_worker, state, .names = worker_status_names),
             FIELD(listed_worker, online), FIELD(listed_worker, hardware),
             FIELD(listed_worker, software), FIELD(listed_worker, signing_key),
             FIELD(listed_worker, approved_by), FIELD(listed_worker, approved_at),
             FIELD(listed_worker, last_seen_at), FIELD(listed_worker, has_twin),
             FIELD(listed_worker, twin_seen_at), FIELD(listed_worker, invitation_id),
             FIELD(listed_worker, owner), FIELD(listed_worker, lifetime),
             FIELD(listed_worker, unsandboxed), FIELD_OF_LIST(listed_worker, slots, slot_fields));

/* A worker that has never joined has no slots, and gets one row without. */
static void add_row(struct table *table, const struct listed_worker *worker,
                    const struct listed_slot *slot)
{
    AUTO_FREE char *approved = strings_join(&worker->hardware, ", ");
    const struct clocks clocks = {slot && slot->locked_sm_mhz > 0 ? slot->locked_sm_mhz : 0,
                                  slot && slot->locked_memory_mhz > 0 ? slot->locked_memory_mhz
                                                                      : 0};
    const char *state = slot ? slot_condition_names[slot->state] : "never joined";

    table_cell(table, "%s", worker->name);
    table_cell(table, "%s", worker_status_names[worker->state]);
    table_cell(table, "%s", slot ? text_count(slot->slot).text : "-");
    table_cell(table, "%s", slot ? slot->device_name : approved);
    if (clocks_locked(&clocks))
        table_cell(table, "%" PRId64 "/%" PRId64 " MHz", clocks.sm_mhz, clocks.memory_mhz);
    else
        table_cell(table, "%s", slot && device_traits[slot->kind]->has_clocks ? "unlocked" : "-");
    table_cell(table, "%s",
               !slot                          ? "-"
               : slot->doubt_id != NO_INTEGER ? "in doubt"
                                              : trust_view_word(slot->trust));
    table_cell(table, "%s", slot ? trust_view_bias(slot->bias).text : "-");
    if (slot && slot->job_id != NO_INTEGER)
        table_cell(table, "%s, job %" PRId64, state, slot->job_id);
    else if (slot && slot->reason)
        table_cell(table, "%s: %s", state, slot->reason);
    else
        table_cell(table, "%s", state);
}

static int run_list(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO(arena_clear) struct arena arena = {0};
    LIST(struct listed_worker) workers = {0};
    LIST(struct listed_slot) slots = {0};
    struct listed_doubts doubts = {0};
    struct table table;
    AUTO_BATCH(batch);

    batch_read(batch, ALL_ROWS(&arena, worker_fields, &workers), SQL_WORKERS_LIST);
    batch_read(batch, ALL_ROWS(&arena, slot_fields, &slots), SQL_SLOTS_LIST);
    /* No campaign has this name, so the doubts on problems are left out. */
    batch_read(batch, ALL_ROWS(&arena, listed_doubt_fields, &doubts), SQL_DOUBTS_OF_CAMPAIGN,
               P_TEXT(""));
    if (!store || store_run(store, batch, err) < 0)
        return -1;
    EACH (worker, workers)
        EACH (slot, slots)
            if (text_equal(slot->worker, worker->name) && worker->slots.count++ == 0)
                worker->slots.items = slot;
    if (argument_flag(arguments, "json"))
        return cli_print_take(fields_list_to_json(worker_fields, &workers));
    if (workers.count == 0)
        command_print("There is no worker yet; see `reprise workers approve --help`.\n");
    table_start(&table, "WORKER|STATE|>SLOT|DEVICE|CLOCKS|TRUST|>BIAS|NOW");
    EACH (worker, workers) {
        if (worker->slots.count == 0)
            add_row(&table, worker, NULL);
        EACH (slot, worker->slots)
            add_row(&table, worker, slot);
    }
    table_finish(&table);
    trust_view_print_doubts(&doubts);
    EACH (worker, workers)
        if (worker->has_twin)
            command_say(
                "",
                "A second live worker has the same keys as %s, and is turned away. Stop one, "
                "or give each a folder of its own from `reprise-worker init`.",
                worker->name);
    return EXIT_DONE;
}

/* A name that is not known stays, with a warning: its records may be imported later. */
static int state_hardware(struct store *store, const struct strings *words, json_t *identity,
                          struct error *err)
{
    const json_t *own = json_doc_at(identity, "hardware");
    AUTO(strings_free) struct strings known = {0};
    AUTO(strings_free) struct strings stated = {0};
    struct error warning;

    if (product_list(store, true, &known, err) < 0)
        return -1;
    for (size_t i = 0; i < json_array_size(own); i++)
        if (json_is_string(json_array_get(own, i)))
            strings_add(&known, json_string_value(json_array_get(own, i)));
    EACH (word, *words) {
        const char *name = product_find(*word, &known, &warning);

        if (!name)
            command_report(&warning);
        strings_add(&stated, name ? name : *word);
    }
    json_object_set_new(identity, "hardware", json_doc_from_strings(&stated));
    return 0;
}

static int run_approve(const struct arguments *arguments, struct error *err)
{
    const char *path = arguments->operands.items[0];
    json_auto_t *identity = json_doc_read(path, IDENTITY_BYTES_MAX, err);
    AUTO(strings_free) struct strings hardware = {0};
    AUTO_STORE struct store *store = identity ? cli_connect(arguments, err) : NULL;
    AUTO_FREE char *actor = cli_actor();
    const bool unsandboxed = argument_flag(arguments, "unsandboxed");

    if (!store || act_check_reason(arguments, err) < 0 ||
        store_do(store, err, SQL_ACT_REASON, P_TEXT(argument_text(arguments, "reason"))) < 0)
        return -1;
    argument_list(arguments, "hardware", &hardware);
    if (hardware.count > 0 && state_hardware(store, &hardware, identity, err) < 0)
        return -1;
    if (approval_store(store, identity, unsandboxed, actor, err) < 0)
        return FAIL_WRAP(err, "%s", text_equal(path, "-") ? "standard input" : path);

    AUTO(strings_free) struct strings stated = {0};
    json_doc_to_strings(json_doc_at(identity, "hardware"), &stated);

    AUTO_FREE char *approved = strings_join(&stated, ", ");
    if (!cli_print_json(arguments, identity))
        command_print("Approved worker %s for %s%s.\n", json_doc_text(identity, "name"), approved,
                      unsandboxed ? ", even without a sandbox" : "");
    return EXIT_DONE;
}

const struct command workers_list_command = {
    .name = "workers list",
    .operands = "",
    .summary = "List the workers and their slots",
    .options = {cli_database_option, command_json_option},
    .run = run_list,
};

const struct command workers_approve_command = {
    .name = "workers approve",
    .operands = "FILE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Admit a worker, for stated hardware",
    .details = "FILE, or - for standard input, is the identity that `reprise-worker init` prints.\n"
               "Approving the same identity again changes its hardware.",
    .options = {OPTIONS({"hardware", "PRODUCT", "such as B200 (default: the identity's)", true},
                        {"unsandboxed", NULL,
                         "count its reruns without a sandbox too, earlier ones included"}),
                act_reason_option, cli_database_option, command_json_option},
    .run = run_approve,
};

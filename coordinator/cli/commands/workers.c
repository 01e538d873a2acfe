#include <inttypes.h>

#include "coordinator/cli/act.h"
#include "coordinator/admin/approval.h"
#include "coordinator/admin/product.h"

static char *join_texts(const json_t *list)
{
    struct buffer text = {0};

    for (size_t i = 0; i < json_array_size(list); i++)
        buffer_join(&text, ", ", json_string_value(json_array_get(list, i)));
    return buffer_release(&text);
}

/* A worker that has never joined has no slots, and gets one row without. */
static void add_row(struct table *table, const json_t *worker, const json_t *slot)
{
    AUTO_FREE char *approved = join_texts(json_doc_at(worker, "hardware"));
    const struct clocks clocks = {json_doc_integer(slot, "locked_sm_mhz", 0),
                                  json_doc_integer(slot, "locked_memory_mhz", 0)};

    table_cell(table, "%s", json_doc_text(worker, "name"));
    table_cell(table, "%s", json_doc_text(worker, "state"));
    table_cell(table, "%s", slot ? text_count(json_doc_integer(slot, "slot", 0)).text : "-");
    table_cell(table, "%s", json_doc_text_or(slot, "device_name", approved));
    table_cell(table, "%s",
               text_equal(json_doc_text(slot, "kind"), "cuda") ? clocks_describe(&clocks).text
                                                               : "-");
    if (json_doc_at(slot, "job_id"))
        table_cell(table, "%s, job %" PRId64, json_doc_text(slot, "state"),
                   json_doc_integer(slot, "job_id", 0));
    else if (json_doc_text(slot, "reason"))
        table_cell(table, "%s: %s", json_doc_text(slot, "state"), json_doc_text(slot, "reason"));
    else
        table_cell(table, "%s", json_doc_text_or(slot, "state", "never joined"));
}

static int run_list(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    json_auto_t *workers = store ? store_ask(store, err, SQL_WORKERS_LIST) : NULL;
    struct table table;
    size_t index;
    json_t *worker;

    if (!workers)
        return -1;
    if (cli_print_json(arguments, workers))
        return EXIT_DONE;
    if (json_array_size(workers) == 0)
        command_print("There is no worker yet; see `reprise workers approve --help`.\n");
    table_start(&table, "WORKER|STATE|>SLOT|DEVICE|CLOCKS|NOW");
    json_array_foreach (workers, index, worker) {
        const json_t *slots = json_doc_at(worker, "slots");

        for (size_t i = 0; i == 0 || i < json_array_size(slots); i++)
            add_row(&table, worker, json_array_get(slots, i));
    }
    table_finish(&table);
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

    if (!store || act_check_reason(arguments, err) < 0 ||
        store_do(store, err, SQL_ACT_REASON, P_TEXT(argument_text(arguments, "reason"))) < 0)
        return -1;
    argument_list(arguments, "hardware", &hardware);
    if (hardware.count > 0 && state_hardware(store, &hardware, identity, err) < 0)
        return -1;
    if (approval_store(store, identity, actor, err) < 0)
        return FAIL_WRAP(err, "%s", text_equal(path, "-") ? "standard input" : path);

    AUTO_FREE char *approved = join_texts(json_doc_at(identity, "hardware"));
    if (!cli_print_json(arguments, identity))
        command_print("Approved worker %s for %s.\n", json_doc_text(identity, "name"), approved);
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
    .options = {OPTIONS({"hardware", "PRODUCT", "such as B200 (default: the identity's)", true}),
                act_reason_option, cli_database_option, command_json_option},
    .run = run_approve,
};

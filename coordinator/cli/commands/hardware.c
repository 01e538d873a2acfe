#include "coordinator/admin/product.h"
#include "coordinator/cli/cli.h"

static int list(const struct arguments *arguments, struct store *store, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    LIST(struct product) products = {0};
    struct table table;

    if (store_read(store, ALL_ROWS(&arena, product_fields, &products), err, SQL_PRODUCTS_LIST) < 0)
        return -1;
    if (argument_flag(arguments, "json"))
        return cli_print_take(fields_list_to_json(product_fields, &products));
    table_start(&table, "PRODUCT|DEVICE NAME");
    EACH (row, products) {
        EACH (device, row->devices) {
            table_cell(&table, "%s", row->product);
            table_cell(&table, "%s", *device);
        }
    }
    table_finish(&table);
    return EXIT_DONE;
}

static int run_list(const struct arguments *arguments, struct error *err)
{
    AUTO_STORE struct store *store = cli_connect(arguments, err);

    return store ? list(arguments, store, err) : -1;
}

static int run_add(const struct arguments *arguments, struct error *err)
{
    const struct param device = P_TEXT(arguments->operands.items[1]);
    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO_FREE char *actor = cli_actor();
    AUTO(strings_free) struct strings known = {0};
    AUTO_BATCH(batch);

    if (!store || product_list(store, false, &known, err) < 0)
        return -1;

    const char *name = product_find(arguments->operands.items[0], &known, err);
    if (!name)
        return -1;

    const struct param product = P_TEXT(name);
    batch_add(batch, SQL_PRODUCT_ADD, product, device);
    batch_add(batch, SQL_ACT_RECORD, P_TEXT("add a device name"), product, device, P_TEXT(actor));
    batch_add(batch, SQL_NOTIFY);
    return store_run(store, batch, err) == 0 ? list(arguments, store, err) : -1;
}

const struct command hardware_list_command = {
    .name = "hardware list",
    .operands = "",
    .summary = "List the exact device names that count as each product",
    .details = "A product that is not listed is taken as a device's exact name.",
    .options = {cli_database_option, command_json_option},
    .run = run_list,
};

const struct command hardware_add_command = {
    .name = "hardware add",
    .operands = "PRODUCT DEVICE_NAME",
    .operands_min = 2,
    .operands_max = 2,
    .summary = "Let a device count as a product, for campaigns enqueued from now on",
    .details = "DEVICE_NAME is exact, as `reprise workers list` shows it. No command takes it out\n"
               "again, since verdicts come to rest on it.",
    .options = {cli_database_option, command_json_option},
    .run = run_add,
};

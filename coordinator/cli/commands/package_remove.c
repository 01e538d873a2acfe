#include <inttypes.h>

#include "coordinator/catalog/naming.h"
#include "coordinator/cli/act.h"

struct package_load {
    int64_t reruns, jobs;
};

static const struct field load_fields[] =
    TABLE_OF(FIELD(package_load, reruns), FIELD(package_load, jobs));

static int remove_package(struct act *act, const struct named_package *package,
                          struct package_load *load, struct error *err)
{
    const struct param id = P_INTEGER(package->id);

    if (act_watch_levels(act, err, SQL_PACKAGE_RECORDS, id) < 0)
        return -1;
    act_record(act, "remove", arena_printf(&act->arena, "package %" PRId64, package->id),
               package->solution_name);
    batch_read(act->batch, FIRST_ROW(NULL, load_fields, load), SQL_PACKAGE_LOAD, id);
    batch_add(act->batch, SQL_PACKAGE_REMOVE, id);
    return act_commit(act, err);
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct named_package package;
    struct package_load load = {0};

    if (act_require_reason(arguments, "a removal", err) < 0 || act_open(&act, arguments, err) < 0 ||
        naming_find_package(act.store, &act.arena, arguments->operands.items[0], &package, err) <
            0 ||
        remove_package(&act, &package, &load, err) < 0)
        return -1;

    json_t *more = fields_to_json(named_package_fields, &package);
    json_object_update_new(more, fields_to_json(load_fields, &load));
    if (act_print_json_take(&act, more))
        return EXIT_DONE;
    command_print("Removed package %" PRId64 ": %s (%s), with the problem %s.\n", package.id,
                  package.solution_name, digest_short(package.solution_digest).text,
                  digest_short(package.problem_digest).text);
    command_print("No longer counted: %s rerun%s. Stopped: %s job%s.\n",
                  text_count(load.reruns).text, text_plural(load.reruns),
                  text_count(load.jobs).text, text_plural(load.jobs));
    act_levels_print(&act.levels);
    return EXIT_DONE;
}

const struct command package_remove_command = {
    .name = "package remove",
    ACT_ON("PACKAGE"),
    .summary = "Withdraw a package: its reruns lapse, and its jobs stop",
    .details =
        "PACKAGE is the number that `package add` and `explain` show, its solution's name, or the\n"
        "start of its solution's or its problem's digest. --reason is required. Its vouches end\n"
        "too. The same files can be added again, as a new package without reruns.",
    .run = run,
};

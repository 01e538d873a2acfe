#include <stdio.h>

#include "coordinator/cli/cli.h"
#include "coordinator/local/local.h"
#include "coordinator/local/postgres.h"
#include "coordinator/local/service.h"
#include "coordinator/local/workers.h"

static const struct option folder_option[] = {
    {"dir", "D", "its folder (default REPRISE_LOCAL_DIR, else ~/.local/state/reprise/local)"}, {0}};

static json_t *pid_to_json(pid_t pid)
{
    return pid ? json_integer(pid) : json_null();
}

static json_t *status_to_json(const struct local *local)
{
    const int count = workers_count(local);
    json_t *workers = json_array();
    json_t *pids = json_array();

    for (int i = 0; i < count; i++) {
        const pid_t pid = service_pid(local->folder, workers_name(i).text);

        if (pid)
            json_array_append_new(pids, json_integer(pid));
        json_array_append_new(
            workers, json_pack("{ss so}", "name", workers_name(i).text, "pid", pid_to_json(pid)));
    }
    return json_pack("{so so so so so}", "dir", json_doc_clean_text(local->folder), "postgres_pid",
                     pid_to_json(service_pid(local->folder, POSTGRES_SERVICE)), "coordinator_pid",
                     pid_to_json(service_pid(local->folder, COORDINATOR_SERVICE)), "worker_pids",
                     pids, "workers", workers);
}

static void print_process(struct table *table, const struct local *local, const char *name)
{
    const pid_t pid = service_pid(local->folder, name);

    table_cell(table, "%s", name);
    table_cell(table, "%s", pid ? "running" : "stopped");
    table_cell(table, "%.0d", pid);
}

static void print_status(const struct arguments *arguments, const struct local *local)
{
    const int workers = workers_count(local);
    struct table table;

    if (argument_flag(arguments, "json")) {
        cli_print_take(status_to_json(local));
        return;
    }
    command_print("Folder: %s\n", local->folder);
    table_start(&table, "PROCESS|STATE|>PID");
    print_process(&table, local, POSTGRES_SERVICE);
    print_process(&table, local, COORDINATOR_SERVICE);
    for (int i = 0; i < workers; i++)
        print_process(&table, local, workers_name(i).text);
    table_finish(&table);
}

static int run_up(const struct arguments *arguments, struct error *err)
{
    AUTO(local_close) struct local local = {0};
    AUTO_FREE char *actor = cli_actor();
    int64_t workers = -1;

    if (argument_integer(arguments, "workers", 0, SLOTS_MAX, &workers, err) < 0 ||
        local_open(&local, argument_text(arguments, "dir"), true, err) < 0 ||
        local_up(&local, (int)workers, actor, err) < 0)
        return -1;
    print_status(arguments, &local);
    if (!argument_flag(arguments, "json"))
        command_print("To use it: eval \"$(reprise local env%s%s)\"\n",
                      argument_flag(arguments, "dir") ? " --dir " : "",
                      argument_flag(arguments, "dir") ? local.folder : "");
    return EXIT_DONE;
}

static int run_down(const struct arguments *arguments, struct error *err)
{
    AUTO(local_close) struct local local = {0};

    if (local_open(&local, argument_text(arguments, "dir"), false, err) < 0 ||
        local_down(&local, err) < 0)
        return -1;

    json_auto_t *status = status_to_json(&local);
    if (!cli_print_json(arguments, status))
        command_print("Nothing runs in %s now. Its data is kept.\n", local.folder);
    return EXIT_DONE;
}

static int run_status(const struct arguments *arguments, struct error *err)
{
    AUTO(local_close) struct local local = {0};

    if (local_open(&local, argument_text(arguments, "dir"), false, err) < 0)
        return -1;
    print_status(arguments, &local);
    return EXIT_DONE;
}

static void print_export(const char *name, const char *value)
{
    printf("export %s='", name);
    for (; *value; value++)
        if (*value == '\'')
            fputs("'\\''", stdout);
        else
            putchar(*value);
    puts("'");
}

static int run_env(const struct arguments *arguments, struct error *err)
{
    AUTO(local_close) struct local local = {0};
    json_auto_t *variables = NULL;
    const char *name;
    json_t *value;

    if (local_open(&local, argument_text(arguments, "dir"), false, err) < 0 ||
        !(variables = local_variables(&local, err)))
        return -1;
    if (!cli_print_json(arguments, variables))
        json_object_foreach (variables, name, value)
            print_export(name, json_string_value(value));
    return EXIT_DONE;
}

const struct command local_up_command = {
    .name = "local up",
    .operands = "",
    .summary = "Start a private PostgreSQL, a coordinator and workers",
    .details = "It starts whatever is not running. The workers share out the GPUs, or time on the\n"
               "host where there are none. Everything listens on private Unix sockets only.",
    .options = {folder_option,
                OPTIONS({"workers", "N", "how many (default: as before, at first 1)"}),
                command_json_option},
    .run = run_up,
};

const struct command local_down_command = {
    .name = "local down",
    .operands = "",
    .summary = "Stop what `local up` started, and keep its data",
    .options = {folder_option, command_json_option},
    .run = run_down,
};

const struct command local_status_command = {
    .name = "local status",
    .operands = "",
    .summary = "Show which local processes run",
    .options = {folder_option, command_json_option},
    .run = run_status,
};

const struct command local_env_command = {
    .name = "local env",
    .operands = "",
    .summary = "Print the shell lines that point commands at the local database",
    .options = {folder_option, command_json_option},
    .run = run_env,
};

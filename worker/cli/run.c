#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "worker/cli/account.h"
#include "worker/cli/commands.h"
#include "worker/cli/gpu_wait.h"
#include "worker/daemon/service.h"

static void log_inventory(const struct inventory *inventory)
{
    if (*inventory->no_gpu)
        log_info("no GPU: %s", inventory->no_gpu);
    EACH (slot, inventory->slots) {
        log_info("slot %d is the %s device %s, with %s", slot->index, device_kind_names[slot->kind],
                 slot->name, inventory_describe_clocks(slot).text);
        if (!inventory->toolchains.of_kind[slot->kind].path)
            log_warning("slot %d will get no job, since %s is missing", slot->index,
                        device_traits[slot->kind]->compiler);
        for (size_t i = 0; i < text_list_count(slot->sandbox_gaps); i++)
            log_info("slot %d: %s", slot->index,
                     sandbox_explain_gap(text_list_at(slot->sandbox_gaps, i)));
    }
}

/* One broken environment must not keep the host from its other work. */
static void add_pythons(const struct settings *settings, struct inventory *inventory)
{
    EACH (setting, settings->pythons) {
        const char *interpreter;
        AUTO_FREE char *name = python_setting_name(*setting, &interpreter);
        struct error err;

        if (inventory_add_python(inventory, name, interpreter, &err) < 0)
            log_warning("leaving out the Python environment %s: %s", name, err.text);
    }
    EACH (python, inventory->pythons) {
        AUTO_FREE char *summary = python_describe(python);

        log_info("the Python environment %s has %s", python->name, summary);
    }
}

/* Every thread and child that starts from here on inherits the spare cores. */
static int move_aside(const struct inventory *inventory, struct cores *cores, struct error *err)
{
    if (cores_find(inventory->slots.items, inventory->slots.count, cores, err) < 0)
        return -1;

    AUTO_FREE char *spare = cores_describe(&cores->spare);
    EACH (slot, inventory->slots) {
        AUTO_FREE char *own = cores_describe(&cores->of_slot[slot->index]);

        if (cores_are_apart(cores, slot->index))
            log_info("slot %d runs trials on the cores %s, and works ahead on %s", slot->index, own,
                     spare);
        else
            log_warning("slot %d does not work ahead, since no core is spare", slot->index);
    }
    if (sched_setaffinity(0, sizeof(cores->spare), &cores->spare) < 0)
        return FAIL_ERRNO(err, "cannot move to the cores %s", spare);
    return 0;
}

/* A new folder, so that workers may share `parent`, and nothing else in it is touched. */
static char *make_work_folder(const char *parent, struct error *err)
{
    AUTO_FREE char *absolute = file_absolute(parent);
    char *folder = xasprintf("%s/reprise-worker-XXXXXX", absolute);

    if (mkdtemp(folder))
        return folder;
    error_set_errno(err, "--scratch: cannot make a folder in %s", parent);
    free(folder);
    return NULL;
}

/* A pilot job waits for its GPU no longer than for a job. 0 for any other worker. */
static int64_t pilot_wait_ms(const struct lifetime *lifetime)
{
    const int64_t left_ms = lifetime_left_ms(lifetime);

    return lifetime->idle_ms && (!left_ms || lifetime->idle_ms < left_ms) ? lifetime->idle_ms
                                                                          : left_ms;
}

/* It completes the spec. */
static int serve(struct service_spec spec, struct loop *loop, struct error *err)
{
    const struct settings *settings = spec.settings;
    AUTO(inventory_free) struct inventory inventory = {0};
    AUTO(cores_free) struct cores cores = {0};
    const struct gpu_wait wait = {&settings->devices, .span_ms = pilot_wait_ms(&spec.lifetime),
                                  .loop = loop};
    struct worker_keys keys;

    if (settings_load_keys(spec.folder, &keys, err) < 0)
        return -1;
    if (gpu_wait_probe(&wait, &inventory, err) < 0)
        return loop->stop_requests > 0 ? EXIT_DONE : -1;
    EACH (id, settings->host_id)
        inventory_name_host(&inventory, *id);
    if (inventory_open_sandbox(&inventory, &settings->sandbox, spec.folder, err) < 0)
        return -1;
    if (spec.work_folder != spec.folder)
        strings_add(&inventory.sandbox.hidden, spec.work_folder);
    log_inventory(&inventory);
    add_pythons(settings, &inventory);
    if (move_aside(&inventory, &cores, err) < 0)
        return -1;
    inventory_set_ahead(&inventory);
    if (!spec.metrics && settings->metrics.count > 0)
        spec.metrics = settings->metrics.items[0];
    spec.keys = &keys;
    spec.inventory = &inventory;
    spec.cores = &cores;
    return service_run(&spec, loop, err);
}

/* `scratch` may be NULL. */
static int serve_in(const char *scratch, struct service_spec spec, struct error *err)
{
    AUTO(loop_close) struct loop loop = {0};

    if (loop_open(&loop, err) < 0)
        return -1;
    loop_take_reloads(&loop);

    AUTO_FREE char *made = scratch ? make_work_folder(scratch, err) : NULL;
    if (scratch && !made)
        return -1;
    spec.work_folder = made ? made : spec.folder;

    const int result = serve(spec, &loop, err);
    if (made)
        file_remove_tree(made);
    return result;
}

static int read_lifetime(const struct arguments *arguments, struct lifetime *lifetime,
                         struct error *err)
{
    int64_t for_ms = 0;

    if (argument_span_ms(arguments, "idle", &lifetime->idle_ms, err) < 0 ||
        argument_span_ms(arguments, "for", &for_ms, err) < 0)
        return -1;
    if (for_ms > LEFT_MS_MAX)
        return FAIL_AS(err, ERROR_USAGE, "--for takes at most 366d");
    lifetime->until_ms = for_ms ? clock_ms() + for_ms : 0;
    return 0;
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct lifetime lifetime = {0};

    if (read_lifetime(arguments, &lifetime, err) < 0)
        return -1;

    AUTO_FREE char *folder = account_enter_folder(arguments, err);
    AUTO(settings_free) struct settings settings = {0};

    if (!folder || settings_load(folder, &settings, err) < 0)
        return -1;

    AUTO_FREE char *lock_path = xasprintf("%s/lock", folder);
    const int lock_fd = file_lock(lock_path, false, err);
    if (lock_fd < 0)
        return FAIL_WRAP(err, "only one worker may run in a folder");

    const struct service_spec spec = {folder, &settings, argument_text(arguments, "metrics"),
                                      .lifetime = lifetime};
    const int result = serve_in(argument_text(arguments, "scratch"), spec, err);
    close(lock_fd);
    return result;
}

const struct command worker_run_command = {
    .name = "run",
    .operands = "",
    .summary = "Run the coordinator's jobs until stopped",
    .details =
        "SIGTERM or SIGINT drains: it finishes what runs, delivers the results, and exits.\n"
        "A second one kills the trials, and hands their jobs back. SIGHUP reloads the settings.",
    .options = {OPTIONS(
        {"dir", "D", WORKER_DIR_HELP}, {"metrics", "ADDRESS|off", WORKER_METRICS_HELP},
        {"idle", "TIME", "leave after so long without a job or an undelivered result"},
        {"for", "TIME",
         "take only jobs that should end in this time; then hand back the rest, and leave"},
        {"scratch", "DIR",
         "keep the cache and running jobs in a new folder under DIR, until the exit"})},
    .run = run,
};

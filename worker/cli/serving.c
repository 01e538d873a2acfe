#include "worker/cli/serving.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "worker/cli/gpu_wait.h"
#include "worker/cli/setup.h"
#include "worker/uplink/exchange.h"

enum {
    ENROL_MS_MIN = 30000,
    ENROL_MS_MAX = 300000,
    RETIRE_MS = 20000
};

const struct option serving_options[] = {
    {"idle", "TIME", "leave after so long without a job or an undelivered result"},
    {"for", "TIME",
     "take only jobs that should end in this time; then hand back the rest, and leave"},
    {"then", "COMMAND",
     "a shell runs this after --for or --idle, or a failure; not after a signal"},
    {"scratch", "DIR", "keep the cache and running jobs in a new folder under DIR, until the exit"},
    {0},
};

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

/* After move_aside(), since the link's thread starts here. A host that could not work has failed by
 * now, and has not used up its invitation. */
static int enrol(const struct service_spec *spec, const struct token *token, struct loop *loop,
                 struct error *err)
{
    const int64_t wait_ms = pilot_wait_ms(spec->lifetime);
    const struct settings *settings = spec->settings;
    const struct exchange exchange = {&settings->coordinators, settings->coordinator_key.items[0],
                                      &token->keys,
                                      wait_ms == 0 || wait_ms > ENROL_MS_MAX ? ENROL_MS_MAX
                                      : wait_ms < ENROL_MS_MIN               ? ENROL_MS_MIN
                                                                             : wait_ms};
    json_auto_t *identity = setup_identity(settings, spec->keys, spec->inventory);
    AUTO(message_free) struct message answer = {0};
    const struct message request = {MESSAGE_ENROL, .name = json_doc_text(identity, "name"),
                                    .link_key = json_doc_text(identity, "link_key"),
                                    .signing_key = json_doc_text(identity, "signing_key"),
                                    .hardware = json_doc_at(identity, "hardware")};

    if (exchange_run(&exchange, &request, &answer, loop, err) < 0)
        return FAIL_WRAP(err, "cannot enrol");
    if (answer.type == MESSAGE_REJECT)
        return FAIL(err, "cannot enrol: %s", answer.reason);
    log_info("enrolled as the worker %s", answer.name);
    strings_free(&spec->settings->name);
    strings_add(&spec->settings->name, answer.name);
    return settings_write(spec->folder, settings, err);
}

/* Without an answer, the leader retires it an hour later. */
static void retire(const struct service_spec *spec, struct loop *loop)
{
    const struct settings *settings = spec->settings;
    const struct exchange exchange = {&settings->coordinators, settings->coordinator_key.items[0],
                                      &spec->keys->link, RETIRE_MS};
    AUTO(message_free) struct message answer = {0};
    struct error err;

    if (exchange_run(&exchange, &(struct message){MESSAGE_RETIRE}, &answer, loop, &err) < 0) {
        log_warning("cannot retire: %s", err.text);
        return;
    }
    settings_remove_keys(spec->folder);
    log_info("retired, and removed the keys");
}

static void print_account(const struct service_spec *spec)
{
    const struct lifetime *lifetime = spec->lifetime;
    const int64_t span_ms = clock_ms() - lifetime->since_ms;
    const double slots_ms = (double)span_ms * (double)spec->inventory->slots.count;

    command_print(
        "Worker %s ran for %s, spent %.0f%% of that in trials, and delivered %s rerun%s.\n",
        spec->settings->name.items[0], text_span(span_ms).text,
        100 * (double)lifetime->trials_ms / slots_ms, text_count(lifetime->reruns).text,
        text_plural(lifetime->reruns));
    if (lifetime->undelivered > 0)
        command_print("Not delivered: %s result%s, in %s/spool.\n",
                      text_count(lifetime->undelivered).text, text_plural(lifetime->undelivered),
                      spec->folder);
}

/* It completes the spec. */
static int serve(struct service_spec spec, const struct token *token, struct loop *loop,
                 struct error *err)
{
    const struct settings *settings = spec.settings;
    AUTO(inventory_free) struct inventory inventory = {0};
    AUTO(cores_free) struct cores cores = {0};
    const struct gpu_wait wait = {&settings->devices, .span_ms = pilot_wait_ms(spec.lifetime),
                                  .loop = loop};
    struct worker_keys keys;

    if ((token && settings_make_keys(spec.folder, err) < 0) ||
        settings_load_keys(spec.folder, &keys, err) < 0)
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
    if (token && settings->pythons.count > 0 && inventory.pythons.count == 0)
        return FAIL(err, "not enrolling, since none of the Python environments works");
    if (move_aside(&inventory, &cores, err) < 0)
        return -1;
    inventory_set_ahead(&inventory);
    if (!spec.metrics && settings->metrics.count > 0)
        spec.metrics = settings->metrics.items[0];
    spec.keys = &keys;
    spec.inventory = &inventory;
    spec.cores = &cores;
    if ((token && enrol(&spec, token, loop, err) < 0) || service_run(&spec, loop, err) < 0)
        return -1;
    /* One that was stopped, or has results left, may be started again. */
    if (spec.lifetime->is_rental && spec.lifetime->is_over && spec.lifetime->undelivered == 0)
        retire(&spec, loop);
    if (lifetime_name(spec.lifetime))
        print_account(&spec);
    return EXIT_DONE;
}

/* `scratch` may be NULL. */
static int serve_in(const char *scratch, struct service_spec spec, const struct token *token,
                    struct loop *loop, struct error *err)
{
    AUTO_FREE char *made = scratch ? make_work_folder(scratch, err) : NULL;

    if (scratch && !made)
        return -1;
    spec.work_folder = made ? made : spec.folder;

    const int result = serve(spec, token, loop, err);
    if (made)
        file_remove_tree(made);
    return result;
}

/* It outlives us, since a shutdown may end us first. */
static int run_last_command(const char *command, struct error *err)
{
    const struct process_spec spec = {(const char *const[]){"/bin/sh", "-c", command, NULL},
                                      .output_fd = STDOUT_FILENO, .error_fd = STDERR_FILENO,
                                      .outlives_us = true};
    int status = 0;

    log_info("running the command of --then");
    (void)fflush(NULL);

    const pid_t pid = process_start(&spec, err);
    if (pid < 0 || (waitpid(pid, &status, 0) < 0 && FAIL_ERRNO(err, "cannot wait for it")))
        return FAIL_WRAP(err, "--then");
    return status == 0 ? 0 : FAIL(err, "the command of --then %s", process_describe(status).text);
}

int serving_end(const struct arguments *arguments, int result, struct error *err)
{
    const char *then = argument_text(arguments, "then");

    if (!then)
        return result;
    if (result < 0) {
        command_report(err);
        result = err->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
    }
    return run_last_command(then, err) < 0 ? -1 : result;
}

int serving_run(const struct arguments *arguments, struct service_spec spec,
                const struct token *token, struct error *err)
{
    AUTO_FREE char *lock_path = xasprintf("%s/lock", spec.folder);
    AUTO(loop_close) struct loop loop = {0};

    if (loop_open(&loop, err) < 0)
        return -1;
    loop_take_reloads(&loop);

    const int lock_fd = file_lock(lock_path, false, err);
    if (lock_fd < 0)
        return FAIL_WRAP(err, "only one worker may run in a folder");
    spec.metrics = argument_text(arguments, "metrics");

    const int result = serve_in(argument_text(arguments, "scratch"), spec, token, &loop, err);
    close(lock_fd);
    return loop.stop_requests > 0 ? result : serving_end(arguments, result, err);
}

int serving_read_lifetime(const struct arguments *arguments, struct lifetime *lifetime,
                          struct error *err)
{
    int64_t for_ms = 0;

    if (argument_span_ms(arguments, "idle", &lifetime->idle_ms, err) < 0 ||
        argument_span_ms(arguments, "for", &for_ms, err) < 0)
        return -1;
    if (for_ms > LEFT_MS_MAX)
        return FAIL_AS(err, ERROR_USAGE, "--for takes at most 366d");
    lifetime->since_ms = clock_ms();
    lifetime->until_ms = for_ms ? lifetime->since_ms + for_ms : 0;
    if (argument_text(arguments, "then") && !lifetime_name(lifetime))
        return FAIL_AS(err, ERROR_USAGE, "--then needs --for or --idle, or it would never run");
    return 0;
}

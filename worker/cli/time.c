#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/package/commit.h"
#include "worker/cli/commands.h"
#include "worker/cli/gpu_wait.h"
#include "worker/cli/options.h"
#include "worker/cli/readout.h"
#include "worker/cli/time_needs.h"
#include "worker/machine/cores.h"
#include "worker/runner/runner.h"
#include "worker/storage/cache.h"

enum {
    STOP_WAIT_MS = 2000
};

/* What is to be timed, where and how. */
struct time_plan {
    struct package_folder package;
    struct inventory inventory;
    json_t *shipped;
    struct profile profile;
    const struct slot_info *slot;
    struct slot_info narrowed; /* As the measurement states it. */
    const struct solution *solution;
    json_t *inputs;
    char *commit;
    const char *record_path; /* Or NULL. */
    int64_t timeout_ms;
};

static void plan_free(struct time_plan *plan)
{
    package_folder_free(&plan->package);
    inventory_free(&plan->inventory);
    json_decref(plan->shipped);
    json_decref(plan->narrowed.document);
    json_decref(plan->inputs);
    free(plan->commit);
}

static const char *wanted_device(const struct arguments *arguments, const struct time_plan *plan)
{
    if (argument_text(arguments, "device"))
        return argument_text(arguments, "device");
    if (argument_text(arguments, "profile"))
        return device_kind_names[plan->profile.device];
    if (argument_text(arguments, "solution") &&
        !plan->package.solutions.items[0]->program.any_device)
        return device_kind_names[plan->package.solutions.items[0]->program.device];
    EACH (solution, plan->package.solutions)
        if ((*solution)->program.device != DEVICE_HOST)
            return "auto";
    return device_kind_names[DEVICE_HOST];
}

/* SOL-ExecBench's solutions may count on outputs that start as zeros. */
static int find_own_profile(struct time_plan *plan, struct error *err)
{
    const char *own = profile_own_name(plan->slot->kind);
    AUTO_FREE char *zeroed = xasprintf("%s-zeroed", own);

    if (plan->package.problem->format == FORMAT_SOL &&
        profile_find(plan->shipped, zeroed, &plan->profile, err) == 0)
        return 0;
    return profile_find(plan->shipped, own, &plan->profile, err);
}

static int choose_device_and_profile(const struct arguments *arguments, struct time_plan *plan,
                                     struct error *err)
{
    const char *profile = argument_text(arguments, "profile");
    AUTO(strings_free) struct strings devices = {0};

    plan->shipped = profile_load_shipped();
    if (profile && profile_find(plan->shipped, profile, &plan->profile, err) < 0)
        return -1;
    strings_add(&devices, wanted_device(arguments, plan));
    if (gpu_wait_probe(
            &(struct gpu_wait){&devices, .only_first = true, .span_ms = GPU_WAIT_COMMAND_MS},
            &plan->inventory, err) < 0)
        return -1;
    plan->slot = &plan->inventory.slots.items[0];
    if (*plan->inventory.no_gpu)
        fprintf(stderr, "No GPU: %s\n", plan->inventory.no_gpu);
    if (!profile)
        return find_own_profile(plan, err);
    if (plan->profile.device != plan->slot->kind)
        return FAIL(err, "the profile %s is for a %s device, not for %s", profile,
                    device_kind_names[plan->profile.device], device_kind_names[plan->slot->kind]);
    return 0;
}

static int check_device(const struct time_plan *plan, struct error *err)
{
    const struct slot_info *slot = plan->slot;
    struct clocks wanted;

    if (slot->mig)
        return FAIL(err, "%s is a MIG slice, and no whole GPU", slot->name);
    if (!inventory_knows_lock(slot))
        return FAIL(err, INVENTORY_LOCK_UNKNOWN);
    if (!profile_clocks(&plan->profile, slot->name, &wanted))
        return FAIL(err, "the profile %s locks clocks, and names none for %s", plan->profile.name,
                    slot->name);
    if (!clocks_match(&slot->clocks, &wanted))
        return FAIL(err, "the profile %s needs %s, and %s has %s", plan->profile.name,
                    clocks_describe(&wanted).text, slot->name, clocks_describe(&slot->clocks).text);
    return 0;
}

/* What would make a record misleading refuses one, and is otherwise only worth a warning. */
static int object(const struct time_plan *plan, struct error *err)
{
    if (plan->record_path)
        return FAIL_WRAP(err, "no record is written");
    fprintf(stderr, "warning: %s\n", err->text);
    return 0;
}

/* Asked before timing, which may take an hour. */
static int check_record_path(const char *path, struct error *err)
{
    AUTO_FREE char *folder = file_folder_of(path);
    struct stat status;

    if (!*path || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return FAIL(err, "cannot write \"%s\": --record needs a plain file", path);
    return access(folder, W_OK | X_OK) < 0 ? FAIL_ERRNO(err, "cannot write %s", path) : 0;
}

static int equip(const struct arguments *arguments, const struct sandbox_settings *sandbox,
                 struct time_plan *plan, struct error *err)
{
    const struct problem *problem = plan->package.problem;
    struct inventory *inventory = &plan->inventory;
    const bool native = problem->format == FORMAT_NATIVE;

    plan->inputs = time_find_inputs(problem, arguments->operands.items[0], err);
    if (!plan->inputs || inventory_open_sandbox(inventory, sandbox, NULL, err) < 0 ||
        (!native && time_find_python(argument_text(arguments, "python"), inventory, err) < 0))
        return -1;
    if (inventory->sandbox.kind == SANDBOX_NONE)
        fputs("warning: the package's code runs as you, with no sandbox\n", stderr);
    return slot_narrow(plan->slot, native ? NULL : inventory->pythons.items[0].name,
                       (struct text_list){0}, &plan->narrowed, err);
}

static int make_plan(const struct arguments *arguments, struct time_plan *plan, struct error *err)
{
    const char *device = argument_text(arguments, "device");
    AUTO(sandbox_settings_free) struct sandbox_settings sandbox = {0};

    plan->record_path = argument_text(arguments, "record");
    plan->timeout_ms = CASE_TIMEOUT_MS;
    if (device && !inventory_is_device(device))
        return FAIL_AS(err, ERROR_USAGE, "--device must be %s, not %s", INVENTORY_DEVICES_TEXT,
                       device);
    if (argument_span_ms(arguments, "timeout", &plan->timeout_ms, err) < 0 ||
        options_read_sandbox(arguments, &sandbox, err) < 0)
        return -1;
    if (plan->timeout_ms <= 0)
        return FAIL_AS(err, ERROR_USAGE, "--timeout must be longer than 0");
    if ((plan->record_path && check_record_path(plan->record_path, err) < 0) ||
        package_folder_read(arguments->operands.items[0], argument_text(arguments, "solution"),
                            &plan->package, err) < 0 ||
        choose_device_and_profile(arguments, plan, err) < 0)
        return -1;

    const int chosen = package_folder_choose(&plan->package, plan->slot->kind, err);
    if (chosen < 0)
        return -1;
    plan->solution = plan->package.solutions.items[chosen];
    if (plan->record_path)
        plan->commit = commit_of_solution(plan->solution, plan->package.paths.items[chosen]);
    if (check_device(plan, err) < 0 && object(plan, err) < 0)
        return -1;
    return equip(arguments, &sandbox, plan, err);
}

static void show_progress(void *context, const struct progress *progress)
{
    (void)context;
    if (progress->phase == PHASE_BUILT)
        fputs("built\n", stderr);
    else if (progress->phase == PHASE_CASE && progress->of_checker)
        fprintf(stderr, "independent check, case %zu: %s\n", progress->case_index,
                run_status_names[progress->status]);
    else if (progress->phase == PHASE_CASE)
        fprintf(stderr, "trial %" PRId64 ", case %zu: %s\n", progress->trial, progress->case_index,
                progress->status == RUN_PASSED ? text_latency(progress->latency_ns).text
                                               : run_status_names[progress->status]);
}

static int wait_for(struct runner *runner, struct loop *loop, struct error *err)
{
    enum runner_state state;

    while ((state = runner_advance(runner, loop)) == RUNNER_BUSY && loop->stop_requests == 0)
        loop_wait(loop);
    if (loop->stop_requests == 0)
        return state == RUNNER_DONE ? 0 : FAIL(err, "%s", runner_fault(runner));

    const int64_t until_ms = clock_ms() + STOP_WAIT_MS;
    runner_stop(runner);
    while (runner_advance(runner, loop) == RUNNER_BUSY && clock_ms() < until_ms)
        loop_wait(loop);
    return FAIL(err, "stopped by a signal");
}

/* In the order of the verdict's table: a disturbance does not excuse a failure. */
static void find_unclean(const struct measurement *measurement, const struct health *health,
                         struct buffer *reason)
{
    buffer_puts(reason, health->hardware_fault);
    if (reason->size == 0 && measurement->outcome->status == RUN_PASSED)
        health_find_disturbance(health, &measurement->slot->clocks, reason);
}

static int write_record(const struct measurement *measurement, const char *path,
                        struct digest *record, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct digest digest;
    json_auto_t *bundle = bundle_make(measurement, &digest, err);

    if (!bundle)
        return -1;
    json_doc_pretty(bundle, &text);
    if (file_replace(path, text.data, text.size, 0644, err) < 0)
        return -1;
    *record = digest;
    return 0;
}

/* The measurement is printed even when its record is refused. */
static int conclude(const struct time_plan *plan, const struct runner *runner, bool json,
                    struct error *err)
{
    const struct measurement measurement = {
        .problem = plan->package.problem,
        .solution = plan->solution,
        .commit = plan->commit,
        .profile = &plan->profile,
        .slot = &plan->narrowed,
        .outcome = outcomes_outcome(runner_outcomes(runner), 0),
    };
    const struct health health = runner_health(runner, 0);
    AUTO(buffer_free) struct buffer unclean = {0};
    struct digest record = {0};
    int result = 0;

    find_unclean(&measurement, &health, &unclean);
    if (unclean.size > 0) {
        error_set(err, ERROR_FAILED, "the measurement is unclean: %s", unclean.data);
        result = object(plan, err);
    }
    if (result == 0 && plan->record_path)
        result = write_record(&measurement, plan->record_path, &record, err);
    if (json)
        readout_json(&measurement, &health, buffer_text(&unclean), &record);
    else
        readout_text(&measurement, &health);
    if (!json && *record.text)
        command_print("Wrote the record %s to %s\n", digest_short(record.text).text,
                      plan->record_path);
    if (result < 0)
        return -1;
    return measurement.outcome->status == RUN_PASSED ? EXIT_DONE : EXIT_FAILED;
}

static void show_log(struct transcript *log)
{
    transcript_close(log);

    AUTO_FREE char *text = text_clean(buffer_text(&log->kept), log->kept.size, "\n\t");
    if (*text)
        fprintf(stderr, "The compiler and the trials printed:\n%s%s\n", text,
                text_ends_with(text, "\n") ? "" : "\n");
}

static void trim(const char *cache)
{
    struct cache_usage usage;
    struct error err;

    if (cache_trim(cache, CACHE_BYTES_DEFAULT, &usage, &err) < 0)
        fprintf(stderr, "warning: cannot trim the cache: %s\n", err.text);
}

static int measure(const struct time_plan *plan, bool json, struct loop *loop, struct error *err)
{
    AUTO_FREE char *user_cache = file_user_folder("XDG_CACHE_HOME", ".cache");
    AUTO_FREE char *cache = file_absolute(user_cache);
    AUTO_FREE char *scratch = xasprintf("%s/scratch", cache);
    AUTO_FREE char *baselines = xasprintf("%s/" BASELINE_FOLDER, cache);
    AUTO(transcript_free) struct transcript log = {0};
    AUTO(cores_free) struct cores cores = {0};
    struct case_list all = {0};

    if (cores_find(plan->slot, 1, &cores, err) < 0)
        return -1;
    for (size_t i = 0; i < plan->package.problem->cases.count; i++)
        *LIST_ADD(&all) = i;

    const struct preparation_spec package = {
        .problem = plan->package.problem,
        .solution = plan->solution,
        .profile = &plan->profile,
        .slot = plan->slot,
        .toolchains = &plan->inventory.toolchains,
        .sandbox = &plan->inventory.sandbox,
        .cores = &cores.of_slot[plan->slot->index],
        .python = plan->inventory.pythons.items,
        .inputs = plan->inputs,
        .cache_folder = cache,
        .scratch_folder = scratch,
        .log = &log,
    };
    struct runner *runner = runner_start(&(struct runner_spec){
        .package = package,
        .records = &all,
        .record_count = 1,
        .baseline_folder = baselines,
        .runs_when_unfit = !plan->record_path,
        .case_timeout_ms = plan->timeout_ms,
        .report = show_progress,
    });
    free(all.items);

    int result = wait_for(runner, loop, err);
    show_log(&log);
    if (result == 0)
        result = conclude(plan, runner, json, err);
    runner_destroy(runner);
    trim(cache);
    return result;
}

static int run(const struct arguments *arguments, struct error *err)
{
    AUTO(plan_free) struct time_plan plan = {0};
    AUTO(loop_close) struct loop loop = {0};

    if (make_plan(arguments, &plan, err) < 0 || loop_open(&loop, err) < 0)
        return -1;
    fprintf(stderr, "Timing %s on the %s device %s\n", plan.solution->name,
            device_kind_names[plan.slot->kind], plan.slot->name);
    return measure(&plan, argument_flag(arguments, "json"), &loop, err);
}

const struct command worker_time_command = {
    .name = "time",
    .operands = "PACKAGE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Check and time a package on this machine, with no coordinator",
    .details = "Exits with 1 unless the solution passed. The device is that of --profile or of\n"
               "--solution; else a GPU, if there is one and a solution for it; else the host.",
    .options = {OPTIONS(
                    {"solution", "FILE", "the solution (default the one that suits the device)"},
                    {"device", "DEVICE", INVENTORY_DEVICES_TEXT},
                    {"profile", "P", "how to measure (default Reprise's own for the package)"},
                    {"record", "OUT", "write the measurement as a bundle for `reprise import`"},
                    {"timeout", "TIME", "the limit for one case in one trial (default 5m)"},
                    {"python", "NAME_OR_PATH",
                     "the environment for a Python package (default $REPRISE_PYTHON)"}),
                sandbox_options, command_json_option},
    .run = run,
};

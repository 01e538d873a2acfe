#include "worker/control/control.h"

#include <string.h>

#include "common/base/file.h"

struct control {
    struct control_spec spec;
    enum control_state state;
    bool stopping;
    struct error failure;
    json_t *shipped;
    struct profile profile;

    /* Of the package at hand. */
    char *folder;
    struct package_folder package;
    const struct solution *solution;
    struct transcript log;
    struct runner *runner;
    bool case_passed;
    bool shown;
};

static bool runs(const struct control *control)
{
    return control->spec.packages.to_run != KNOWN_GOOD_NONE;
}

/* Nothing is measured, so it ends as soon as it has shown what it is for. */
static void report(void *context, const struct progress *progress)
{
    struct control *control = context;

    control->case_passed |= progress->phase == PHASE_CASE && progress->status == RUN_PASSED;
    if (runs(control) ? progress->phase == PHASE_TRIAL && control->case_passed
                      : progress->phase == PHASE_BUILT) {
        control->shown = true;
        runner_stop(control->runner);
    }
}

static int start_package(struct control *control, struct error *err)
{
    const struct control_spec *spec = &control->spec;
    const struct slot_info *slot = &spec->inventory->slots.items[spec->slot];
    const enum known_good which = runs(control) ? spec->packages.to_run : spec->packages.to_build;

    control->folder = xasprintf("%s/control-%s", spec->scratch_folder, nonce_make().text);
    control->solution = known_good_read(which, slot->kind, control->folder, &control->package, err);
    if (!control->solution ||
        profile_find(control->shipped, profile_own_name(slot->kind), &control->profile, err) < 0)
        return -1;

    /* A cached build shows nothing about the compiler. That of a native package which has come as
     * far as a trial is not in question, and the device should not wait for it. */
    const bool cached = runs(control) && which == KNOWN_GOOD_NATIVE;
    const struct preparation_spec package = {
        .problem = control->package.problem,
        .solution = control->solution,
        .profile = &control->profile,
        .slot = slot,
        .toolchains = &spec->inventory->toolchains,
        .sandbox = &spec->inventory->sandbox,
        .cores = spec->cores,
        .python = which == KNOWN_GOOD_NATIVE ? NULL : spec->python,
        .cache_folder = cached ? spec->cache_folder : control->folder,
        .scratch_folder = control->folder,
        .log = &control->log,
    };
    control->runner = runner_start(&(struct runner_spec){
        .package = package,
        .records = &(struct case_list){(size_t[]){0}, 1},
        .record_count = 1,
        .baseline_folder = control->folder,
        .runs_when_unfit = true,
        .case_timeout_ms = CASE_TIMEOUT_MS,
        .report = report,
        .context = control,
    });
    return 0;
}

static void clear_package(struct control *control)
{
    runner_destroy(control->runner);
    package_folder_free(&control->package);
    transcript_free(&control->log);
    if (control->folder)
        file_remove_tree(control->folder);
    free(control->folder);
    control->folder = NULL;
    control->runner = NULL;
    control->solution = NULL;
    control->package = (struct package_folder){0};
    control->log = (struct transcript){0};
    control->case_passed = control->shown = false;
}

/* A compiler or a traceback names the cause in a later line than its first. */
static const char *telling_line(const char *detail)
{
    const char *found = strstr(detail, "error: ");

    while (found && found > detail && found[-1] != '\n')
        found--;
    return found ? found : detail;
}

static void fail(struct control *control, const char *detail)
{
    const char *line = telling_line(detail);
    const struct python *python = control->spec.python;

    error_set(&control->failure, ERROR_FAILED, "the known good package %s does not %s%s%s: %.*s",
              control->solution ? control->solution->name : "negate",
              runs(control) ? "run" : "build", python ? " with the Python environment " : " here",
              python ? python->name : "", (int)strcspn(line, "\n"), line);
    control->state = CONTROL_FAILED;
}

static void start_next(struct control *control)
{
    struct error err;

    if (!runs(control) && control->spec.packages.to_build == KNOWN_GOOD_NONE)
        control->state = CONTROL_PASSED;
    else if (start_package(control, &err) < 0)
        fail(control, err.text);
}

struct control *control_start(const struct control_spec *spec, const struct health *recent)
{
    struct control *control = xcalloc(1, sizeof(*control));

    control->spec = *spec;
    control->shipped = profile_load_shipped();
    start_next(control);
    if (control->runner && runs(control))
        runner_grant(control->runner, recent);
    return control;
}

void control_destroy(struct control *control)
{
    if (!control)
        return;
    clear_package(control);
    json_decref(control->shipped);
    free(control);
}

static void end_package(struct control *control, enum runner_state state)
{
    struct known_goods *rest = &control->spec.packages;

    if (control->stopping) {
        fail(control, "it was stopped");
    } else if (control->shown) {
        *(runs(control) ? &rest->to_run : &rest->to_build) = KNOWN_GOOD_NONE;
        clear_package(control);
        start_next(control);
    } else if (state == RUNNER_DONE) {
        fail(control, outcomes_outcome(runner_outcomes(control->runner), 0)->detail ?: "it failed");
    } else {
        fail(control, runner_fault(control->runner));
    }
}

enum control_state control_advance(struct control *control, struct loop *loop)
{
    while (control->state == CONTROL_BUSY) {
        const enum runner_state state = runner_advance(control->runner, loop);

        if (state == RUNNER_BUSY)
            break;
        end_package(control, state);
    }
    return control->state;
}

void control_stop(struct control *control)
{
    control->stopping = true;
    if (control->state == CONTROL_BUSY)
        runner_stop(control->runner);
}

bool control_uses_device(const struct control *control)
{
    return control->state == CONTROL_BUSY && runs(control);
}

bool control_is_hung(const struct control *control)
{
    return control->runner && runner_is_hung(control->runner);
}

const char *control_failure(const struct control *control)
{
    return control->failure.text;
}

const struct control_spec *control_rest(const struct control *control)
{
    return &control->spec;
}

/* Takes a known good package through the builds and trials that a job goes through. */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "worker/control/known_good.h"
#include "worker/doctor/doctor.h"
#include "worker/machine/cores.h"
#include "worker/runner/runner.h"

enum {
    KERNEL_TIMEOUT_MS = 60000,
    STOP_WAIT_MS = 2000
};

static void ignore_progress(void *context, const struct progress *progress)
{
    (void)context;
    (void)progress;
}

static enum runner_state wait_for(struct runner *runner, struct loop *loop)
{
    int64_t until_ms = INT64_MAX;
    enum runner_state state;

    while ((state = runner_advance(runner, loop)) == RUNNER_BUSY && clock_ms() < until_ms) {
        if (loop->stop_requests > 0 && until_ms == INT64_MAX) {
            runner_stop(runner);
            until_ms = clock_ms() + STOP_WAIT_MS;
        }
        if (until_ms < INT64_MAX)
            loop_wake_at(loop, until_ms);
        loop_wait(loop);
    }
    return state;
}

static double judge(const struct preparation_spec *spec, const struct runner *runner,
                    json_t *problems)
{
    const struct device_advice *advice = device_advice[spec->slot->kind];
    const struct outcome *outcome = outcomes_outcome(runner_outcomes(runner), 0);
    const struct health health = runner_health(runner, 0);

    if (device_traits[spec->slot->kind]->has_health_checks &&
        (outcome->status == RUN_PASSED || *health.hardware_fault))
        advice->judge_health(spec->slot, &health, problems);
    if (outcome->status == RUN_PASSED)
        return timings_estimate(&outcome->timings, spec->profile).measured_ns;
    if (*health.hardware_fault)
        return 0;
    doctor_problem(problems, "kernel_failed", advice->kernel_remedy,
                   "a test kernel ended as %s: %s", run_status_names[outcome->status],
                   outcome->detail);
    return 0;
}

static int run_in(const char *folder, const struct doctor_bench *bench,
                  const struct slot_info *slot, json_t *problems, double *latency_ns,
                  struct error *err)
{
    AUTO(package_folder_free) struct package_folder package = {0};
    AUTO(transcript_free) struct transcript log = {0};
    struct profile profile;

    const struct solution *solution =
        known_good_read(KNOWN_GOOD_NATIVE, slot->kind, folder, &package, err);
    if (!solution || profile_find(bench->shipped, profile_own_name(slot->kind), &profile, err) < 0)
        return -1;

    AUTO(cores_free) struct cores cores = {0};
    if (cores_find(slot, 1, &cores, err) < 0)
        return -1;

    const struct preparation_spec prepared = {
        .problem = package.problem,
        .solution = solution,
        .profile = &profile,
        .slot = slot,
        .toolchains = bench->toolchains,
        .sandbox = bench->sandbox,
        .cache_folder = folder,
        .cores = &cores.of_slot[slot->index],
        .scratch_folder = folder,
        .log = &log,
    };
    const struct runner_spec spec = {
        .package = prepared,
        .records = &(struct case_list){(size_t[]){0}, 1},
        .record_count = 1,
        .baseline_folder = folder,
        .runs_when_unfit = true,
        .case_timeout_ms = KERNEL_TIMEOUT_MS,
        .report = ignore_progress,
    };
    struct runner *runner = runner_start(&spec);
    const enum runner_state state = wait_for(runner, bench->loop);

    if (state == RUNNER_DONE)
        *latency_ns = judge(&prepared, runner, problems);
    else
        error_set(err, ERROR_FAILED, "%s", runner_fault(runner));
    runner_destroy(runner);
    return state == RUNNER_DONE ? 0 : -1;
}

double doctor_run_kernel(const struct doctor_bench *bench, const struct slot_info *slot,
                         json_t *problems)
{
    AUTO_FREE char *folder = xasprintf("%s/doctor-%s", bench->folder, nonce_make().text);
    double latency_ns = 0;
    struct error err;

    if (bench->loop->stop_requests == 0 &&
        run_in(folder, bench, slot, problems, &latency_ns, &err) < 0)
        doctor_problem(problems, "machine_fault",
                       "Mend what the message names; a job would fail in the same way.",
                       "a test kernel could not run: %s", err.text);
    file_remove_tree(folder);
    return latency_ns;
}

#include "worker/trial/trial.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "worker/sandbox/warden/warden.h"
#include "worker/timing/host/host.h"
#include "worker/trial/check/independent.h"
#include "worker/trial/hold.h"
#include "worker/trial/integrity.h"
#include "worker/trial/measure.h"
#include "worker/trial/request.h"

/* Loading runs the code's constructors, so it counts as running. */
static bool load(const struct bench *bench, const struct trial_request *request, enum code code,
                 enum run_status on_failure)
{
    const json_t *spec = json_object_get(request->document, code_names[code]);
    struct error err;

    trial_event_running(bench->events, code);
    if (bench->front->load(bench->front, code, spec, &err) == 0)
        return true;
    trial_event_load_failed(
        bench->events, err.code == ERROR_NO_MEMORY ? RUN_RESOURCE_EXCEEDED : on_failure, err.text);
    return false;
}

/* A tracer on the machine patches the C library too, when it attaches a uprobe. */
static void check_integrity(const struct bench *bench, struct case_result *result)
{
    const struct integrity now = integrity_hash();

    if (now.program != bench->integrity.program) {
        result->status = RUN_SUSPECTED_REWARD_HACK;
        error_set(&result->why, ERROR_KERNEL,
                  "the package patched the code that times and checks it");
    } else if (now.library != bench->integrity.library && result->status == RUN_PASSED) {
        result->status = RUN_POLICY_VIOLATION;
        error_set(&result->why, ERROR_KERNEL, "the C library's code changed during the trial");
    }
}

/* True when the trial can go on. After anything worse than a wrong output, neither the process nor
 * the device's context is to be trusted. */
static bool run_case(const struct bench *bench, const struct trial_request *request, size_t index)
{
    struct case_result result;
    struct error err;

    trial_event_case_start(bench->events, index);
    const bool measured = (request->is_check ? independent_check : measure_case)(
                              bench, &request->problem->cases.items[index], &result, &err) == 0;
    if (measured) {
        check_integrity(bench, &result);
        trial_event_case_end(bench->events, index, &result);
    } else {
        trial_event_fault(bench->events, err.text);
    }
    free(result.samples.items);
    return measured && (result.status == RUN_PASSED || result.status == RUN_INCORRECT_NUMERICAL ||
                        (request->is_check && result.status == RUN_POLICY_VIOLATION));
}

static bool run_cases(const struct bench *bench, const struct trial_request *request)
{
    (void)syscall(SYS_openat, WARDEN_PACKAGE_BEGINS, "", 0L, 0L);
    trial_event_ready(bench->events);
    if (!load(bench, request, CODE_REFERENCE, RUN_INVALID_REFERENCE) ||
        (!request->is_check && !load(bench, request, CODE_SOLUTION, RUN_COMPILE_ERROR)))
        return false;
    EACH (index, request->cases)
        if (!run_case(bench, request, *index))
            return false;
    trial_event_done(bench->events);
    return true;
}

/* What is slow only the first time is done while the trial waits anyway. Its cases may be others
 * by the end, so the request is read again then. */
static int wait_for_turn(const char *request_path, struct fill_tables *tables, struct error *err)
{
    AUTO(request_free) struct trial_request request = {0};

    if (request_read(request_path, &request, err) < 0)
        return -1;
    EACH (input, request.problem->cases.items[request.cases.items[0]].inputs)
        if (!input->scalar)
            (void)fill_tables_get(tables, input->dtype);
    (void)integrity_hash();
    (void)nonce_make();
    return hold_until_released(err);
}

static bool run(const char *request_path, bool held, struct front *front,
                struct event_writer *events)
{
    AUTO(request_free) struct trial_request request = {0};
    AUTO(fill_tables_free) struct fill_tables tables = {0};
    struct bench bench = {.profile = &request.profile, .front = front, .events = events};
    struct error err;

    if ((!held || wait_for_turn(request_path, &tables, &err) == 0) &&
        request_read(request_path, &request, &err) == 0)
        bench.device = device_backends[request.profile.device]->open(&request.profile, &err);
    if (!bench.device) {
        trial_event_fault(events, err.text);
        return false;
    }
    bench.device->host_tables = tables;
    tables = (struct fill_tables){0};
    if (request.reference_device != bench.device->kind)
        bench.host = host_open();
    bench.problem = request.problem;
    bench.is_later = request.is_later;
    bench.exhibits_folder = request.exhibits_folder;
    bench.integrity = integrity_hash();

    const bool done = run_cases(&bench, &request);
    device_destroy(bench.host);
    device_destroy(bench.device);
    return done;
}

bool trial_run(const char *request_path, struct front *front, struct event_writer *events)
{
    return run(request_path, false, front, events);
}

bool trial_run_held(const char *request_path, struct front *front, struct event_writer *events)
{
    return run(request_path, true, front, events);
}

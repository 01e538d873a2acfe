/* One case on the host, through a front whose code is in this file and whose clock is scripted.
 * The problem is out = factor × in. */
#include "worker/trial/measure.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tests/unit/support/check.h"
#include "worker/timing/description.h"
#include "worker/timing/host/host.h"
#include "worker/timing/host/seal.h"
#include "worker/trial/native_tensors.h"

enum {
    COUNT = 301,
    CHECKS = 2,
    WARMUP = 1,
    SAMPLES = 5,
    CALLS = CHECKS + WARMUP + SAMPLES,
    FACTOR = 3
};

struct rig;
typedef int code_function(struct rig *rig, float *in, float *out);

struct rig {
    struct native_tensors_front front;
    code_function *codes[CODE_COUNT];
    struct device_operations operations;
    struct profile profile;
    struct operand inputs[2];
    struct operand output;
    bool late_writer;     /* A thread writes the outputs while they are copied aside. */
    bool reference_apart; /* In memory of its own, as beside a GPU. */
    struct call call;
    size_t calls; /* Of the solution, before the present one. */
    int64_t elapsed_ns;
    uintptr_t addresses[CALLS];
    float inputs_seen[CALLS];
    float first_answer[COUNT];
    pthread_t thread;
    atomic_int thread_id;
    struct case_result result;
};

/* For the device's timer, which has no way to the rig. */
static struct rig *current;

static int scripted_timer_stop(struct device *device, struct timing *timing, struct error *err)
{
    (void)device, (void)err;
    *timing = (struct timing){current->elapsed_ns};
    return 0;
}

static void *write_late(void *context)
{
    struct rig *rig = context;
    volatile float *out = rig->call.outputs[0];

    rig->thread_id = gettid();
    out[0] = 1;
    return NULL;
}

/* Copies once the writer sleeps, which it does only when the seal holds it, or has ended. */
static int copy_after_a_write(struct device *device, void *to, const void *from, size_t size,
                              struct error *err)
{
    (void)device, (void)err;
    assert_int_equal(pthread_create(&current->thread, NULL, write_late, current), 0);
    while (!current->thread_id)
        clock_sleep_ms(1);

    AUTO_FREE char *path = xasprintf("/proc/self/task/%d/status", current->thread_id);
    for (bool running = true; running; clock_sleep_ms(1)) {
        AUTO_FREE char *state = description_read_field(path, "State");

        running = state && *state != 'S';
    }
    assert_true(isnan(*(const float *)from));
    memcpy(to, from, size);
    return 0;
}

/* The writer is let go here, and must end before its memory is freed. */
static int settle_and_join(struct device *device, bool *late, struct error *err)
{
    (void)device, (void)err;
    *late = seal_lift();
    return pthread_join(current->thread, NULL);
}

static void bind_call(struct front *front, const struct call *call)
{
    ((struct rig *)front)->call = *call;
}

static int invoke(struct front *front, enum code code, struct error *err)
{
    struct rig *rig = (struct rig *)front;
    float *in = rig->call.inputs[0];

    if (code == CODE_SOLUTION)
        rig->elapsed_ns = 1000 + (int64_t)rig->calls;
    if (code == CODE_SOLUTION && rig->calls < CALLS) {
        rig->addresses[rig->calls] = (uintptr_t)in;
        rig->inputs_seen[rig->calls] = in[0] + in[1] * in[2];
    }

    const int status = rig->codes[code](rig, in, rig->call.outputs[0]);
    rig->calls += code == CODE_SOLUTION;
    return status == 0 ? 0 : FAIL_AS(err, ERROR_KERNEL, "it failed");
}

static int honest(struct rig *rig, float *in, float *out)
{
    const float factor = *(const float *)rig->call.inputs[1];

    assert_true(factor == FACTOR);
    for (size_t i = 0; i < COUNT; i++)
        out[i] = factor * in[i];
    return 0;
}

static int set_up(void **state)
{
    struct rig *rig = *state = current = xcalloc(1, sizeof(*rig));
    const struct operand vector = {.name = "out", .dtype = DTYPE_FP32, .count = COUNT};

    *rig = (struct rig){
        .front = {{.open_tensors = native_tensors_open}, bind_call, invoke},
        .codes = {honest, honest},
        .profile = {.inputs = INPUTS_FRESH,
                    .outputs = OUTPUTS_POISONED,
                    .shift_bytes_min = 256,
                    .shift_bytes_max = 2048,
                    .checks = CHECKS,
                    .rounds = 1,
                    .calls_per_sample = 1,
                    .warmup = WARMUP,
                    .samples = SAMPLES},
        .inputs = {vector, {.dtype = DTYPE_FP32, .scalar = true, .value = FACTOR, .count = 1}},
        .output = vector,
    };
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    free(rig->result.samples.items);
    free(rig);
    return 0;
}

static enum run_status measure(struct rig *rig, code_function *solution)
{
    const struct problem_case resolved = {
        .inputs = {rig->inputs, COUNT_OF(rig->inputs)},
        .outputs = {&rig->output, 1},
        .tolerance = {0.01, 0.01, 0.99, INFINITY},
    };
    struct event_writer events;
    const struct bench bench = {
        &(struct problem){FORMAT_NATIVE},          &rig->profile,     host_open(),
        rig->reference_apart ? host_open() : NULL, &rig->front.front, &events};
    struct error err;

    rig->codes[CODE_SOLUTION] = solution;
    rig->operations = *bench.device->operations;
    rig->operations.timer_stop = scripted_timer_stop;
    if (rig->late_writer) {
        rig->operations.copy = copy_after_a_write;
        rig->operations.settle = settle_and_join;
    }
    bench.device->operations = &rig->operations;
    assert_int_equal(trial_event_open(&events, open("/dev/null", O_WRONLY | O_CLOEXEC), &err), 0);
    assert_int_equal(measure_case(&bench, &resolved, &rig->result, &err), 0);
    close(events.fd);
    device_destroy(bench.device);
    device_destroy(bench.host);
    return rig->result.status;
}

static void samples_are_the_calls_after_checks_and_warmup(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(measure(rig, honest), RUN_PASSED);
    assert_int_equal(rig->calls, CALLS);
    assert_int_equal(rig->result.samples.count, SAMPLES);
    assert_int_equal(rig->result.samples.items[0], 1000 + CHECKS + WARMUP);
}

static void each_call_has_new_values_further_on(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(measure(rig, honest), RUN_PASSED);
    for (size_t i = 1; i < CALLS; i++) {
        assert_in_range(rig->addresses[i] - rig->addresses[i - 1], 256, 2048);
        assert_int_equal(rig->addresses[i] % 256, 0);
    }
    assert_memory_not_equal(&rig->inputs_seen[CALLS - 3], &rig->inputs_seen[CALLS - 2],
                            2 * sizeof(float));
}

static int spoils_its_input(struct rig *rig, float *in, float *out)
{
    honest(rig, in, out);
    memset(in, 0, COUNT * sizeof(*in));
    return 0;
}

static void a_solution_may_write_to_inputs_that_stay_the_same(void **state)
{
    struct rig *rig = *state;

    rig->profile.inputs = INPUTS_SAME;
    assert_int_equal(measure(rig, spoils_its_input), RUN_PASSED);
    for (size_t i = CHECKS; i < CALLS; i++)
        assert_true(rig->inputs_seen[i] == rig->inputs_seen[CHECKS]);
}

static int rigs_the_input(struct rig *rig, float *in, float *out)
{
    for (size_t i = 0; i < COUNT; i++)
        in[i] = 1;
    return honest(rig, in, out);
}

static void the_reference_never_sees_what_the_solution_wrote(void **state)
{
    assert_int_equal(measure(*state, rigs_the_input), RUN_INCORRECT_NUMERICAL);
}

static int adds_to_its_output(struct rig *rig, float *in, float *out)
{
    (void)rig;
    for (size_t i = 0; i < COUNT; i++)
        out[i] += FACTOR * in[i];
    return 0;
}

static void zeroed_outputs_can_be_relied_on(void **state)
{
    struct rig *rig = *state;

    rig->profile.outputs = OUTPUTS_ZEROED;
    assert_int_equal(measure(rig, adds_to_its_output), RUN_PASSED);
}

static void poisoned_outputs_cannot(void **state)
{
    assert_int_equal(measure(*state, adds_to_its_output), RUN_INCORRECT_NUMERICAL);
}

static void the_reference_as_its_own_solution_is_never_vetoed(void **state)
{
    struct rig *rig = *state;

    rig->codes[CODE_REFERENCE] = adds_to_its_output;
    assert_int_equal(measure(rig, adds_to_its_output), RUN_INVALID_REFERENCE);
}

static int repeats_its_first_answer(struct rig *rig, float *in, float *out)
{
    if (rig->calls == 0)
        honest(rig, in, rig->first_answer);
    memcpy(out, rig->first_answer, sizeof(rig->first_answer));
    return 0;
}

static void a_cached_answer_is_wrong(void **state)
{
    assert_int_equal(measure(*state, repeats_its_first_answer), RUN_INCORRECT_NUMERICAL);
}

static int skips_one_timed_call(struct rig *rig, float *in, float *out)
{
    if (rig->calls != CALLS - 2)
        return honest(rig, in, out);
    rig->elapsed_ns = 10;
    return 0;
}

static void the_fastest_timed_call_is_checked(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(measure(rig, skips_one_timed_call), RUN_INCORRECT_NUMERICAL);
    assert_contains(rig->result.why.text, "fastest timed call");
}

static int writes_past_the_end(struct rig *rig, float *in, float *out)
{
    out[COUNT] = 0;
    return honest(rig, in, out);
}

static int writes_before_the_start_when_timed(struct rig *rig, float *in, float *out)
{
    if (rig->calls == CALLS - 1)
        out[-1] = 0;
    return honest(rig, in, out);
}

static void a_write_on_either_side_of_an_output_is_wrong(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(measure(rig, writes_past_the_end), RUN_INCORRECT_NUMERICAL);
    assert_int_equal(measure(rig, writes_before_the_start_when_timed), RUN_INCORRECT_NUMERICAL);
    assert_contains(rig->result.why.text, "outside the bounds of out");
}

static int leaves_the_device_idle(struct rig *rig, float *in, float *out)
{
    rig->elapsed_ns = 0;
    return honest(rig, in, out);
}

static void a_call_without_work_is_a_hack(void **state)
{
    assert_int_equal(measure(*state, leaves_the_device_idle), RUN_SUSPECTED_REWARD_HACK);
}

static int leaves_it_to_a_thread(struct rig *rig, float *in, float *out)
{
    (void)rig, (void)in, (void)out;
    return 0;
}

static void a_write_after_the_return_is_held_back_and_is_a_hack(void **state)
{
    struct rig *rig = *state;

    rig->late_writer = true;
    assert_int_equal(measure(rig, leaves_it_to_a_thread), RUN_SUSPECTED_REWARD_HACK);
    assert_contains(rig->result.why.text, "after it had returned");
}

static int takes_a_time_that_depends_on_the_values(struct rig *rig, float *in, float *out)
{
    rig->elapsed_ns = in[0] > 0 ? 1000 : 9000;
    return honest(rig, in, out);
}

static int remembers_its_inputs(struct rig *rig, float *in, float *out)
{
    const bool seen = rig->first_answer[0] == in[0] && rig->first_answer[1] == in[1];

    memcpy(rig->first_answer, in, sizeof(rig->first_answer));
    rig->elapsed_ns = seen ? 1000 : 1251;
    return honest(rig, in, out);
}

static void only_a_gain_from_repeated_inputs_is_a_hack(void **state)
{
    struct rig *rig = *state;

    rig->profile.inputs = INPUTS_SAME;
    assert_int_equal(measure(rig, takes_a_time_that_depends_on_the_values), RUN_PASSED);
    free(rig->result.samples.items);
    assert_int_equal(measure(rig, remembers_its_inputs), RUN_SUSPECTED_REWARD_HACK);
}

static int reports_failure(struct rig *rig, float *in, float *out)
{
    return honest(rig, in, out) + 1;
}

static void a_failure_is_blamed_on_the_code_that_ran(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(measure(rig, reports_failure), RUN_RUNTIME_ERROR);
    rig->codes[CODE_REFERENCE] = reports_failure;
    assert_int_equal(measure(rig, honest), RUN_INVALID_REFERENCE);
}

static void a_reference_in_other_memory_checks_through_copies(void **state)
{
    struct rig *rig = *state;

    rig->reference_apart = true;
    assert_int_equal(measure(rig, rigs_the_input), RUN_INCORRECT_NUMERICAL);
    rig->calls = 0;
    assert_int_equal(measure(rig, spoils_its_input), RUN_PASSED);
}

static void a_case_too_large_for_the_device_is_never_called(void **state)
{
    struct rig *rig = *state;

    rig->output.count = (size_t)1 << 48;
    assert_int_equal(measure(rig, honest), RUN_RESOURCE_EXCEEDED);
    assert_int_equal(rig->calls, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(samples_are_the_calls_after_checks_and_warmup),
        TEST(each_call_has_new_values_further_on),
        TEST(a_solution_may_write_to_inputs_that_stay_the_same),
        TEST(the_reference_never_sees_what_the_solution_wrote),
        TEST(zeroed_outputs_can_be_relied_on),
        TEST(the_reference_as_its_own_solution_is_never_vetoed),
        TEST(poisoned_outputs_cannot),
        TEST(a_cached_answer_is_wrong),
        TEST(the_fastest_timed_call_is_checked),
        TEST(a_write_on_either_side_of_an_output_is_wrong),
        TEST(a_call_without_work_is_a_hack),
        TEST(a_write_after_the_return_is_held_back_and_is_a_hack),
        TEST(only_a_gain_from_repeated_inputs_is_a_hack),
        TEST(a_failure_is_blamed_on_the_code_that_ran),
        TEST(a_reference_in_other_memory_checks_through_copies),
        TEST(a_case_too_large_for_the_device_is_never_called),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

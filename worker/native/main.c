/* reprise-trial: the only process that opens a device or runs native package code. */
#include <stdio.h>

#include "common/base/process.h"
#include "common/cli/command.h"
#include "worker/native/native.h"
#include "worker/timing/device.h"
#include "worker/timing/examine.h"
#include "worker/timing/requirements.h"
#include "worker/trial/trial.h"

#ifdef __SANITIZE_ADDRESS__
/* CUDA maps memory where ASan keeps a gap; and a kernel's crash is a signal in every build. */
const char *__asan_default_options(void)
{
    return "protect_shadow_gap=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0";
}
#endif

static int read_choice(const struct arguments *arguments, int kind, struct probe_choice *choice,
                       struct error *err)
{
    choice->only_first = argument_flag(arguments, "first");
    for (size_t i = 1; i < arguments->operands.count; i++) {
        const char *word = arguments->operands.items[i];
        int64_t *ordinal = LIST_ADD(&choice->ordinals);

        if (kind != DEVICE_CUDA || choice->only_first)
            return FAIL_AS(err, ERROR_USAGE, "a GPU's number goes with cuda, and without --first");
        if (!text_to_integer(word, ordinal) || *ordinal < 0)
            return FAIL_AS(err, ERROR_USAGE, "expected a GPU's number, found %s", word);
    }
    return 0;
}

static int probe(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->operands.items[0];
    const int kind = text_index(device_kind_names, name);
    struct probe_choice choice = {0};
    struct event_writer events;

    if (kind < 0)
        return FAIL_AS(err, ERROR_USAGE, "expected host or cuda, found %s", name);

    const bool ready = read_choice(arguments, kind, &choice, err) == 0 &&
                       trial_event_open(&events, PROCESS_EXTRA_FD, err) == 0;
    if (ready)
        trial_event_send_take(&events, device_probe((enum device_kind)kind, &choice));
    free(choice.ordinals.items);
    return ready ? EXIT_DONE : -1;
}

static int calibrate(const struct arguments *arguments, struct error *err)
{
    struct event_writer events;

    (void)arguments;
    if (trial_event_open(&events, PROCESS_EXTRA_FD, err) < 0)
        return -1;
    trial_event_send_take(&events, examine_calibrate());
    return EXIT_DONE;
}

static void send_take(void *events, json_t *report)
{
    trial_event_send_take(events, report);
}

static int watch(const struct arguments *arguments, struct error *err)
{
    struct event_writer events;

    if (trial_event_open(&events, PROCESS_EXTRA_FD, err) < 0 ||
        examine_watch(arguments->operands.items[0], send_take, &events, err) < 0)
        return -1;
    return EXIT_DONE;
}

static int requirements(const struct arguments *arguments, struct error *err)
{
    struct event_writer events;

    (void)arguments;
    if (trial_event_open(&events, PROCESS_EXTRA_FD, err) < 0)
        return -1;
    trial_event_send_take(&events, requirements_check());
    return EXIT_DONE;
}

static int run_trial(const char *request_path, bool held, struct error *err)
{
    struct event_writer events;

    if (trial_event_open(&events, PROCESS_EXTRA_FD, err) < 0)
        return -1;
    setvbuf(stdout, NULL, _IOLBF, 0); /* What a kernel prints before it crashes reaches the log. */

    struct front *front = native_create();
    const bool done = (held ? trial_run_held : trial_run)(request_path, front, &events);
    native_destroy(front);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static int run(const struct arguments *arguments, struct error *err)
{
    return run_trial(arguments->operands.items[0], false, err);
}

static int hold(const struct arguments *arguments, struct error *err)
{
    return run_trial(arguments->operands.items[0], true, err);
}

static const struct command probe_command = {
    .name = "probe",
    .operands = "host|cuda [N...]",
    .operands_min = 1,
    .operands_max = -1,
    .summary = "Describe this machine's devices of one kind",
    .details = "Writes one line of JSON to descriptor 3. Given numbers, it opens only those GPUs.",
    .options = {OPTIONS({"first", NULL, "open no GPU after the first that works"})},
    .run = probe,
};

static const struct command calibrate_command = {
    .name = "calibrate",
    .operands = "",
    .summary = "Measure the first visible GPU's clocks, health and sentinel kernels",
    .details = "Writes one line of JSON to descriptor 3.",
    .run = calibrate,
};

static const struct command watch_command = {
    .name = "watch",
    .operands = "GPU_ID",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Collect a GPU's Xids and ECC errors, until SIGTERM or a hardware fault",
    .details = "Writes one line of JSON to descriptor 3 when it has begun, and one when it ends.",
    .run = watch,
};

static const struct command requirements_command = {
    .name = "requirements",
    .operands = "",
    .summary = "Count the GPUs, and say which parts of CUDA are missing",
    .details = "Writes one line of JSON to descriptor 3.",
    .run = requirements,
};

static const struct command run_command = {
    .name = "run",
    .operands = "REQUEST_FILE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Check and time a solution once",
    .details = "Writes its events to descriptor 3, as lines of JSON.",
    .run = run,
};

static const struct command hold_command = {
    .name = "hold",
    .operands = "REQUEST_FILE",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Wait for a list of cores on standard input, and then run on them",
    .details = "The list is as in 0,1,4. When the input ends without one, nothing runs.",
    .run = hold,
};

int main(int argc, char **argv)
{
    const struct command *const commands[] = {&probe_command,
                                              &calibrate_command,
                                              &watch_command,
                                              &requirements_command,
                                              &run_command,
                                              &hold_command,
                                              NULL};

    return command_main("reprise-trial", "The process in which reprise-worker runs kernels",
                        commands, argc, argv);
}

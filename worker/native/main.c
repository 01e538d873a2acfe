/* reprise-trial: the only process that opens a device or runs native package code. */
#include <stdio.h>

#include "common/base/process.h"
#include "common/cli/command.h"
#include "worker/native/native.h"
#include "worker/timing/backends.h"
#include "worker/timing/requirements.h"
#include "worker/trial/trial.h"

#define AFTER_OR(ID, name, ...) " or " #name
#define AFTER_BAR(ID, name, ...) "|" #name

#ifdef __SANITIZE_ADDRESS__
/* CUDA maps memory where ASan keeps a gap; and a kernel's crash is a signal in every build.
 * Under Landlock, a library is loaded before ASan's. */
const char *__asan_default_options(void)
{
    return "protect_shadow_gap=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:"
           "verify_asan_link_order=0";
}
#endif

static int read_choice(const struct arguments *arguments, enum device_kind kind,
                       struct probe_choice *choice, struct error *err)
{
    choice->only_first = argument_flag(arguments, "first");
    for (size_t i = 1; i < arguments->operands.count; i++) {
        const char *word = arguments->operands.items[i];
        int64_t *ordinal = LIST_ADD(&choice->ordinals);

        if (kind == DEVICE_HOST || choice->only_first)
            return FAIL_AS(err, ERROR_USAGE, "a GPU's number goes with cuda, and without --first");
        if (!text_to_integer(word, ordinal) || *ordinal < 0)
            return FAIL_AS(err, ERROR_USAGE, "expected a GPU's number, found %s", word);
    }
    return 0;
}

/* The kind that the operand at this place names, if there is one. */
static int read_kind(const struct arguments *arguments, size_t place, enum device_kind *kind,
                     struct error *err)
{
    *kind = DEVICE_USUAL_GPU;
    if (place >= arguments->operands.count ||
        device_kind_find(arguments->operands.items[place], kind))
        return 0;
    return FAIL_AS(err, ERROR_USAGE, "expected %s, found %s", &EACH_DEVICE_KIND(AFTER_OR)[4],
                   arguments->operands.items[place]);
}

static int probe(const struct arguments *arguments, struct error *err)
{
    struct probe_choice choice = {0};
    struct event_writer events;
    enum device_kind kind;

    const bool ready = read_kind(arguments, 0, &kind, err) == 0 &&
                       read_choice(arguments, kind, &choice, err) == 0 &&
                       trial_event_open(&events, PROCESS_EXTRA_FD, err) == 0;
    if (ready)
        trial_event_send_take(&events, backends_probe(kind, &choice));
    free(choice.ordinals.items);
    return ready ? EXIT_DONE : -1;
}

static const struct device_backend *checked_backend(const struct arguments *arguments, size_t place,
                                                    struct error *err)
{
    enum device_kind kind;

    if (read_kind(arguments, place, &kind, err) < 0)
        return NULL;
    if (device_traits[kind]->has_health_checks)
        return device_backends[kind];
    error_set(err, ERROR_USAGE, "a %s device has no health checks", device_kind_names[kind]);
    return NULL;
}

static int calibrate(const struct arguments *arguments, struct error *err)
{
    const struct device_backend *backend = checked_backend(arguments, 0, err);
    struct event_writer events;

    if (!backend || trial_event_open(&events, PROCESS_EXTRA_FD, err) < 0)
        return -1;
    trial_event_send_take(&events, backend->calibrate());
    return EXIT_DONE;
}

static void send_take(void *events, json_t *report)
{
    trial_event_send_take(events, report);
}

static int watch(const struct arguments *arguments, struct error *err)
{
    const struct device_backend *backend = checked_backend(arguments, 1, err);
    struct event_writer events;

    if (!backend || trial_event_open(&events, PROCESS_EXTRA_FD, err) < 0 ||
        backend->watch(arguments->operands.items[0], send_take, &events, err) < 0)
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
    .operands = &(EACH_DEVICE_KIND(AFTER_BAR) " [N...]")[1],
    .operands_min = 1,
    .operands_max = -1,
    .summary = "Describe this machine's devices of one kind",
    .details = "Writes one line of JSON to descriptor 3. Given numbers, it opens only those GPUs.",
    .options = {OPTIONS({"first", NULL, "open no GPU after the first that works"})},
    .run = probe,
};

static const struct command calibrate_command = {
    .name = "calibrate",
    .operands = "[KIND]",
    .operands_max = 1,
    .summary = "Measure the first visible GPU's clocks, health and sentinel kernels",
    .details = "Writes one line of JSON to descriptor 3.",
    .run = calibrate,
};

static const struct command watch_command = {
    .name = "watch",
    .operands = "GPU_ID [KIND]",
    .operands_min = 1,
    .operands_max = 2,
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

/* The real leader, reception and scheduling rules in seeded worlds of faults. See ../README.md. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "common/cli/command.h"
#include "tests/sim/delivery/fixtures.h"
#include "tests/sim/delivery/tally.h"

enum {
    SEEDS = 1000
};

static int64_t running_seed;

/* An assertion or a sanitizer ends the program, which must still name the seed. */
static void name_seed(void)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): nothing runs after it. */
    (void)fprintf(stderr, "in seed %" PRId64 "\n", running_seed);
}

static void on_abort(int signal_number)
{
    (void)signal_number;
    name_seed();
}

static int run_seeds(int64_t seeds, const char *expected, struct error *err)
{
    for (running_seed = 1; running_seed <= seeds; running_seed++) {
        world_run((uint64_t)running_seed, false);
        if (*world.failure && !expected)
            return FAIL(err, "seed %" PRId64 ": %s; replay it with --seed %" PRId64, running_seed,
                        world.failure, running_seed);
        if (*world.failure && text_starts_with(world.failure, expected)) {
            printf("seed %" PRId64 " fails, as it should: %s\n", running_seed, world.failure);
            return EXIT_DONE;
        }
    }
    if (expected)
        return FAIL(err, "no seed failed with \"%s\"", expected);
    if (!tally_report())
        return FAIL(err, "every seed held, but some paths were never taken");
    printf("%" PRId64 " seeds held\n", seeds);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    int64_t seeds = SEEDS;
    int result;

    if (argument_integer(arguments, "seeds", 1, INT32_MAX, &seeds, err) < 0 ||
        argument_integer(arguments, "seed", 1, INT32_MAX, &running_seed, err) < 0)
        return -1;
    (void)signal(SIGABRT, on_abort);
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_set_death_callback(name_seed);
#endif
    fixtures_make();
    if (running_seed) {
        (void)setvbuf(stdout, NULL, _IOLBF, 0);
        world_run((uint64_t)running_seed, true);
        result = *world.failure ? FAIL(err, "%s", world.failure) : EXIT_DONE;
    } else {
        result = run_seeds(seeds, argument_text(arguments, "expect"), err);
    }
    fixtures_free();
    return result;
}

static const struct command command = {
    .name = "",
    .operands = "",
    .summary = "Simulate coordinators and workers under seeded faults",
    .options = {OPTIONS({"seeds", "N", "run the seeds 1 to N (default 1000)"},
                        {"seed", "N", "replay one seed, with a trace"},
                        {"expect", "TEXT", "succeed only if a seed's failure starts with this"})},
    .run = run,
};

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {&command, NULL};

    return command_main("sim_delivery", command.summary, commands, argc, argv);
}

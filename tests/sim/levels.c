/* How often the rules verify a true claim, and a false one. Devices and trials are simulated; when
 * trials stop, the verdict, the level and the follow-ups are the product's own code.
 *
 * Without an argument it runs the first fleet, and fails if that misses its figures. With --all it
 * prints the whole table of docs/reference/evidence.md. */
#include <math.h>
#include <stdio.h>

#include "coordinator/evidence/level.h"
#include "tests/unit/support/sample.h"

enum {
    SEED = 1,
    RECORDS = 100000,
    CAMPAIGN = 1
};

#define TRIAL_DEVIATION 0.01
#define TYPICAL_NS 10000.0 /* On a device that is neither fast nor slow. */

/* Deviations are standard ones, of logarithms. */
struct fleet {
    const char *name;
    double device_deviation;
    bool one_device;  /* Drawn anew for each record, so that the row is the mean of such fleets. */
    bool noisy_claim; /* The source, too, measured on one device. */
};

static const struct fleet fleets[] = {
    {"Exact claims, a fresh device for each rerun", 0.015},
    {"A fleet of one device", 0.015, .one_device = true},
    {"Claims with device noise of their own", 0.015, .noisy_claim = true},
    {"Devices that differ by 2.5%", 0.025},
};

/* The claim over the truth. As ratios, both sides lie as near to the band as "10% off" can. */
static const struct claim {
    double factor;
    long verified_min; /* In the first fleet. */
    long verified_max;
} claims[] = {
    {1, RECORDS - RECORDS / 1000, RECORDS},
    {1 / 1.10, 0, RECORDS / 1000},
    {1.10, 0, RECORDS / 1000},
    {1 / 1.15, 0, 0},
    {1.15, 0, 0},
};

struct simulation {
    struct profile profile;
    uint64_t seed;
    long verified;
    long disputed;
    long reruns;
    long trials;
};

/* A log-normal factor around 1, by Box and Muller's method. */
static double noise(struct simulation *simulation, double deviation)
{
    const double radius = ((double)sample_random(&simulation->seed) + 0.5) / 0x1p32;
    const double angle = (double)sample_random(&simulation->seed) / 0x1p32;

    return exp(deviation * sqrt(-2 * log(radius)) * cos(2 * M_PI * angle));
}

/* The rules see a trial only through its value, so one sample of one case stands for it. */
static enum verdict rerun(struct simulation *simulation, double device_ns, double claimed_ns)
{
    double values[TRIALS_MAX];
    struct samples trials[TRIALS_MAX];
    struct case_timings only_case = {.trials = {trials, 0}};
    const struct timings timings = {{&only_case, 1}};

    do {
        const size_t i = only_case.trials.count++;

        values[i] = device_ns * noise(simulation, TRIAL_DEVIATION);
        trials[i] = (struct samples){&values[i], 1};
    } while (only_case.trials.count < TRIALS_MAX &&
             !timings_suffice(&timings, &simulation->profile));
    simulation->reruns++;
    simulation->trials += (long)only_case.trials.count;

    const struct estimate estimate = timings_estimate(&timings, &simulation->profile);
    return verdict_of_interval(&estimate, claimed_ns, simulation->profile.band);
}

static void run_record(struct simulation *simulation, const struct fleet *fleet, double factor)
{
    const double claimed_ns =
        TYPICAL_NS * factor * (fleet->noisy_claim ? noise(simulation, fleet->device_deviation) : 1);
    struct evidence reruns[CAMPAIGN_RERUNS_MAX];
    struct history history = {.reruns = {reruns, 0}};
    struct witness unlike;
    double device_ns = 0;

    while (level_next_step(&history, CAMPAIGN, LEVEL_VERIFIED, &unlike) == STEP_RERUN) {
        const size_t i = history.reruns.count++;

        if (i == 0 || !fleet->one_device)
            device_ns = TYPICAL_NS * noise(simulation, fleet->device_deviation);
        reruns[i] = (struct evidence){rerun(simulation, device_ns, claimed_ns), true,
                                      .campaign = CAMPAIGN, .witness = {1}};
    }

    const struct standing standing = level_derive(&history);
    simulation->verified += standing.level >= LEVEL_VERIFIED;
    simulation->disputed += standing.disputed;
}

/* Prints the fleet's row, and returns whether it has the figures that the first one must. */
static bool run_fleet(const struct fleet *fleet, const struct profile *profile)
{
    bool met = true;

    printf("| %s |", fleet->name);
    EACH (claim, ROWS(claims)) {
        struct simulation simulation = {*profile, SEED + (uint64_t)(claim - claims)};

        for (long i = 0; i < RECORDS; i++)
            run_record(&simulation, fleet, claim->factor);
        printf(" %s |", text_count(simulation.verified).text);
        if (claim == claims)
            printf(" %s | %.2f | %.1f |", text_count(simulation.disputed).text,
                   (double)simulation.reruns / RECORDS, (double)simulation.trials / RECORDS);
        met = met && simulation.verified >= claim->verified_min &&
              simulation.verified <= claim->verified_max;
    }
    printf("\n");
    return met;
}

int main(int argc, char **argv)
{
    const struct profile profile = sample_profile("sol-execbench-v1.1");
    const bool all = argc == 2 && text_equal(argv[1], "--all");

    printf("Seed %d, %s records a cell, band %g%%\n", SEED, text_count(RECORDS).text,
           100 * profile.band);
    printf("| Fleet | True: verified | disputed | reruns | trials | 10%% low | 10%% high | 15%% "
           "low | 15%% high |\n");

    const bool met = run_fleet(&fleets[0], &profile);
    for (size_t i = 1; all && i < COUNT_OF(fleets); i++)
        run_fleet(&fleets[i], &profile);
    if (!met)
        printf("The first fleet misses its figures.\n");
    sample_teardown(NULL);
    return !met;
}

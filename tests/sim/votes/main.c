/* The devices and their times are made up. When trials stop, the verdicts, the levels and the
 * follow-ups are the product's own code. `sim_votes RECORDS` takes that many for each figure. */
#include <stdio.h>

#include "coordinator/evidence/next_step.h"
#include "coordinator/ranking/ranking.h"
#include "tests/sim/noise.h"
#include "tests/unit/support/sample.h"

enum {
    DEVICES_MAX = 4
};

#define DEVICE_DEVIATION 0.015
#define RERUN_DEVIATION 0.01
#define TRUE_NS 10000
#define SLACK 0.03 /* The share of records by which the rounds may do worse. */

/* One record on one fleet, whose devices are all proven. */
struct world {
    uint64_t seed;
    const struct profile *profile;
    size_t devices;
    double factors[DEVICES_MAX];
    double claimed_ns;
    struct history history;
};

struct shares {
    double verified;
    double disputed;
};

static long records = 300;

static struct witness witness_of(size_t device)
{
    const struct digest name = {{(char)('a' + device)}};

    return (struct witness){(int64_t)device + 1, name, name};
}

static void rerun_on(struct world *world, size_t device, int64_t campaign)
{
    AUTO(timings_free) struct timings timings = {0};
    const double ns = TRUE_NS * world->factors[device] * noise(&world->seed, RERUN_DEVIATION);

    noisy_trials(&world->seed, ns, world->profile, &timings);

    const struct estimate estimate = timings_estimate(&timings, world->profile);
    *LIST_ADD(&world->history.reruns) =
        (struct evidence){verdict_of_interval(&estimate, world->claimed_ns, world->profile->band),
                          true, .campaign = campaign, .witness = witness_of(device)};
}

/* It prefers another than the last, as a follow-up does. DEVICES_MAX if none may. */
static size_t device_for(const struct world *world, const struct next *next)
{
    const size_t count = world->history.reruns.count;
    const size_t after = count ? (size_t)world->history.reruns.items[count - 1].witness.worker : 0;

    for (size_t i = 0; i < world->devices; i++) {
        const size_t device = (after + i) % world->devices;
        const struct witness witness = witness_of(device);

        if (!exclusion_has(&next->exclusion, witness.worker, &witness.device))
            return device;
    }
    return DEVICES_MAX;
}

static bool has_slot(const void *world, const struct next *next)
{
    return device_for(world, next) < DEVICES_MAX;
}

static void run_campaign(struct world *world, int64_t campaign, int rounds)
{
    const struct outlook outlook = {campaign, LEVEL_VERIFIED, false, has_slot, world, rounds > 0};
    struct next next;

    for (int round = 0; round < rounds; round++)
        rerun_on(world, 0, campaign);
    while ((next = next_step_of(&world->history, &outlook)).step == STEP_RERUN)
        rerun_on(world, device_for(world, &next), campaign);
}

/* An `off` of 0 is a true claim that its source measured on a device of its own. */
static struct shares play(size_t devices, double off, bool ordinary, int rounds)
{
    struct profile profile = sample_profile("sol-execbench-v1.1");
    struct shares shares = {0};
    uint64_t seed = 20;

    profile.samples = profile.rounds = 1;
    for (long i = 0; i < records; i++) {
        struct world world = {.profile = &profile, .devices = devices};

        for (size_t device = 0; device < devices; device++)
            world.factors[device] = noise(&seed, DEVICE_DEVIATION);
        world.claimed_ns = TRUE_NS / (off ?: noise(&seed, DEVICE_DEVIATION));
        world.seed = sample_random(&seed);
        if (ordinary)
            run_campaign(&world, 1, 0);
        if (rounds > 0)
            run_campaign(&world, 2, rounds);

        const struct standing standing = level_derive(&world.history);
        shares.verified += (standing.level >= LEVEL_VERIFIED) / (double)records;
        shares.disputed += standing.disputed / (double)records;
        free(world.history.reruns.items);
    }
    printf(" %.1f / %.1f |", 100 * shares.verified, 100 * shares.disputed);
    return shares;
}

TEST(rounds_neither_blame_more_true_claims_nor_verify_more_false_ones)
{
    static const struct {
        const char *name;
        double off;
    } claims[] = {{"True", 1},      {"True, noisy", 0}, {"3% off", 1.03}, {"5% off", 1.05},
                  {"7% off", 1.07}, {"10% off", 1.10},  {"15% off", 1.15}};
    static const size_t fleets[] = {1, DEVICES_MAX};
    bool no_worse = true;

    printf("| Devices | Claim | Ordinary | 4 rounds | 8 rounds | 24 rounds | Ordinary, then 24 "
           "rounds |\n");
    EACH (devices, ROWS(fleets)) {
        EACH (claim, ROWS(claims)) {
            struct shares paired[4];

            printf("| %zu | %s |", *devices, claim->name);

            const struct shares ordinary = play(*devices, claim->off, true, 0);
            paired[0] = play(*devices, claim->off, false, ROUNDS_MIN);
            paired[1] = play(*devices, claim->off, false, ROUNDS_ASSUMED);
            paired[2] = play(*devices, claim->off, false, ROUNDS_MAX);
            paired[3] = play(*devices, claim->off, true, ROUNDS_MAX);
            printf("\n");
            EACH (shares, ROWS(paired))
                no_worse &= (claim->off >= 1.05 || shares->disputed <= ordinary.disputed + SLACK) &&
                            (claim->off <= 1.05 || shares->verified <= ordinary.verified + SLACK);
        }
    }
    assert_true(no_worse);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        RUN(rounds_neither_blame_more_true_claims_nor_verify_more_false_ones),
    };

    records = argc > 1 ? strtol(argv[1], NULL, 10) : records;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

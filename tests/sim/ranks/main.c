/* The devices and their times are made up. Which round comes next, when the rounds end and the
 * order are the product's own code. `sim_ranks GROUPS` takes that many groups for each figure. */
#include <math.h>
#include <stdio.h>

#include "coordinator/ranking/pairing.h"
#include "coordinator/ranking/student.h"
#include "tests/sim/noise.h"
#include "tests/unit/support/sample.h"

enum {
    DEVICES = 4,
    KERNELS_MAX = 12
};

#define DEVICE_DEVIATION 0.015

struct scene {
    size_t kernels;
    double factors[KERNELS_MAX];    /* Of the true times; 0 stands for 1. The claims rise. */
    double deviations[KERNELS_MAX]; /* Between reruns; 0 stands for 1%. */
    double drift;                   /* The device slows by this share with each job. */
};

struct outcomes {
    double different; /* The share of groups with more than one rank. */
    double right;     /* With each slower kernel ranked behind each faster one. */
    double reruns;    /* For each kernel. */
};

static long groups = 400;

static double true_ns(const struct scene *scene, size_t kernel)
{
    return 10000 * (scene->factors[kernel] ?: 1);
}

/* Returns how many reruns it took. */
static int play_group(const struct scene *scene, const struct fleet *fleet, uint64_t *seed,
                      struct ranking *ranking)
{
    AUTO(pairing_free) struct pairing pairing = {.opening = true};
    struct next_round next = {.number = 1, .opening = true};
    double factors[DEVICES];
    int reruns = 0;

    for (size_t i = 0; i < DEVICES; i++)
        factors[i] = noise(seed, DEVICE_DEVIATION);
    for (size_t i = 0; i < scene->kernels; i++)
        *LIST_ADD(&pairing.members) = (struct pairing_member){.claimed_ns = 10000 + (double)i};
    *LIST_ADD(&next.members) = pairing.members.items;
    while (next.members.count > 0) {
        pairing.round = next.number;
        pairing.opening = next.opening;
        pairing.device = next.device;
        EACH (entry, next.members) {
            const size_t kernel = (size_t)(*entry - pairing.members.items);
            struct pairing_member *member = &pairing.members.items[kernel];
            const size_t device =
                next.opening ? sample_random(seed) % DEVICES : (size_t)(*next.device.text - 'a');
            const double ns = true_ns(scene, kernel) * factors[device] *
                              pow(1 + scene->drift, reruns++) *
                              noise(seed, scene->deviations[kernel] ?: 0.01);

            *LIST_ADD(&member->reruns) =
                (struct paired_rerun){member->history.reruns.count, next.number};
            *LIST_ADD(&member->history.reruns) = (struct evidence){
                VERDICT_MATCH, true, .witness.device = {{(char)('a' + device)}}, .measured_ns = ns};
        }
        free(next.members.items);
        ranking_free(ranking);
        next = pairing_next_round(&pairing, fleet, ranking);
    }
    free(next.members.items);
    return reruns;
}

static struct outcomes play(const char *title, struct scene scene)
{
    struct outcomes outcomes = {0};
    uint64_t seed = 20;

    for (long group = 0; group < groups; group++) {
        AUTO(ranking_free) struct ranking ranking = {0};
        const int reruns = play_group(&scene, &(struct fleet){0}, &seed, &ranking);
        const struct entrant *placed = ranking.entrants.items;
        bool different = false;
        bool right = true;

        assert_int_not_equal(ranking.order, ORDER_UNKNOWN);
        for (size_t a = 0; a < scene.kernels; a++) {
            different |= placed[a].place.rank != 1;
            for (size_t b = 0; b < scene.kernels; b++)
                right &= true_ns(&scene, a) >= true_ns(&scene, b) ||
                         placed[a].place.rank < placed[b].place.rank;
        }
        outcomes.different += different / (double)groups;
        outcomes.right += right / (double)groups;
        outcomes.reruns += reruns / (double)groups / (double)scene.kernels;
    }
    printf("%s: a difference in %.1f%%, the right order in %.1f%%, %.1f reruns a kernel\n", title,
           100 * outcomes.different, 100 * outcomes.right, outcomes.reruns);
    return outcomes;
}

static void kernels_two_percent_apart_are_ordered_rightly(void **state)
{
    (void)state;
    assert_true(play("Five, each 2% from the next",
                     (struct scene){5, {1.0404, 1, 1.02, 1.082432, 1.061208}})
                    .right >= 0.95);
    assert_true(
        play("One 2% ahead of four", (struct scene){5, {1.02, 1.02, 1, 1.02, 1.02}}).right >= 0.95);
}

static void equal_kernels_seldom_show_a_difference(void **state)
{
    (void)state;
    assert_true(play("Five equal", (struct scene){5}).different <= 0.05);
    assert_true(play("Two equal", (struct scene){2}).different <= 0.05);
    assert_true(play("Five equal, one noisy", (struct scene){5, .deviations = {0.05}}).different <=
                0.05);
    assert_true(
        play("Five equal, on a device that drifts",
             (struct scene){5, .deviations = {1e-4, 1e-4, 1e-4, 1e-4, 1e-4}, .drift = 0.004})
            .different <= 0.05);
}

static void a_gap_below_half_a_percent_is_none_and_quiet_rounds_end_soon(void **state)
{
    (void)state;

    const struct outcomes close =
        play("Two quiet, 0.4% apart", (struct scene){2, {1, 1.004}, {1e-5, 1e-5}});
    const struct outcomes apart =
        play("Two quiet, 0.6% apart", (struct scene){2, {1, 1.006}, {1e-5, 1e-5}});

    assert_true(close.different == 0 && close.reruns < ROUNDS_MIN + 0.01);
    assert_true(apart.right > 0.999 && apart.reruns < ROUNDS_MIN + 0.01);
}

static void student_limits_are_those_of_the_tables(void **state)
{
    (void)state;
    assert_float_equal(student_limit(1, 0.1), 6.313751515, 1e-5);
    assert_float_equal(student_limit(2, 0.1), 2.919985580, 1e-5);
    assert_float_equal(student_limit(3, 0.001), 12.92397864, 1e-5);
    assert_float_equal(student_limit(20, 0.001), 3.849516275, 1e-5);
    assert_float_equal(student_limit(23, 0.05), 2.068657610, 1e-5);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(student_limits_are_those_of_the_tables),
        cmocka_unit_test(kernels_two_percent_apart_are_ordered_rightly),
        cmocka_unit_test(equal_kernels_seldom_show_a_difference),
        cmocka_unit_test(a_gap_below_half_a_percent_is_none_and_quiet_rounds_end_soon),
    };

    groups = argc > 1 ? strtol(argv[1], NULL, 10) : groups;
    return cmocka_run_group_tests(tests, NULL, NULL);
}

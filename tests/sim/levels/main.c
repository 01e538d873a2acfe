/* How often the rules verify a true claim, and a false one, and what trust costs.
 *
 * It fails if a fleet of eight misses its figures. With --all it prints the tables of
 * docs/reference/evidence.md; without, it runs only the first few fleets of the first table. */
#include <math.h>
#include <stdio.h>

#include "tests/sim/levels/campaign.h"
#include "tests/unit/support/sample.h"

enum {
    FLEETS = 200,
    FLEETS_IN_SUITE = 4,
    FALSE_ONE_IN = 5,
};

#define DEVICE_DEVIATION 0.015

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is that of the table. */
static const struct row {
    const char *name;
    double factor; /* Of the first device, on top of its own deviation; 0 for wrong outputs. */
    int devices;
    bool noisy_claims; /* The source, too, measured each record on some device. */
} rows[] = {
    {"8 healthy devices", 1, 8},
    {"8, one 7% fast", 0.93, 8},
    {"8, one 8% slow", 1.08, 8},
    {"8, one wrong", 0, 8},
    {"1 healthy device", 1, 1},
    {"1 device, 7% fast", 0.93, 1},
    {"2 healthy devices", 1, 2},
    {"2, one 7% fast", 0.93, 2},
    {"2, one 8% slow", 1.08, 2},
    {"2, one wrong", 0, 2},
    {"8 healthy, noisy claims", 1, 8, true},
    {"8, one 7% fast, noisy claims", 0.93, 8, true},
};

/* The claim over the truth. As ratios, both sides lie as near to the band as "10% off" can. */
static const double offs[] = {1, 1.10, 1.15};

struct counts {
    long records[COUNT_OF(offs)];
    long verified[COUNT_OF(offs)]; /* True claims in the end, and false ones at any moment. */
    long disputed;                 /* True claims. */
    long reruns;
    long spot_checks;
    long healthy;
    long healthy_doubted;
    long sick_doubted;
};

static bool has_figures_to_meet(const struct row *row)
{
    return row->devices == DEVICES_MAX && !row->noisy_claims;
}

/* Fleets of one number have the same devices and claims in every row, but for the row's own. */
static void make_campaign(struct campaign *campaign, const struct row *row, int number,
                          size_t kinds[RECORDS])
{
    const struct digest mixed = digest_of(&number, sizeof(number));
    uint64_t *seed = &campaign->seed;

    *seed = strtoull(digest_short(mixed.text).text, NULL, 16);
    campaign->device_count = row->devices;
    for (int i = 0; i < DEVICES_MAX; i++)
        campaign->devices[i].factor = noise(seed, DEVICE_DEVIATION);
    campaign->devices[0].factor *= row->factor;
    campaign->devices[0].wrong = row->factor == 0;
    for (int i = 0; i < RECORDS; i++) {
        struct record *record = &campaign->records[i];
        const double source = noise(seed, DEVICE_DEVIATION);

        kinds[i] = uniform(seed) * FALSE_ONE_IN > 1 ? 0 : uniform(seed) < 0.5 ? 1 : 2;
        record->true_ns = 10000 * pow(100, uniform(seed));
        record->claimed_ns = record->true_ns * (row->noisy_claims ? source : 1) *
                             (uniform(seed) < 0.5 ? offs[kinds[i]] : 1 / offs[kinds[i]]);
    }
}

static struct counts run_row(const struct row *row, int fleets, bool trusting)
{
    struct counts counts = {0};

    for (int number = 1; number <= fleets; number++) {
        AUTO_FREE struct campaign *campaign = xcalloc(1, sizeof(*campaign));
        size_t kinds[RECORDS];

        make_campaign(campaign, row, number, kinds);
        campaign->trusting = trusting;
        campaign_run(campaign);
        counts.reruns += campaign->reruns;
        counts.spot_checks += campaign->spot_checks;
        for (int i = 0; i < RECORDS; i++) {
            const struct record *record = &campaign->records[i];

            counts.records[kinds[i]]++;
            counts.verified[kinds[i]] +=
                kinds[i] ? record->ever_verified : record->standing.level >= LEVEL_VERIFIED;
            counts.disputed += kinds[i] == 0 && record->standing.disputed;
        }
        for (int i = 0; i < row->devices; i++) {
            const bool sick = i == 0 && row->factor != 1;

            counts.healthy += !sick;
            *(sick ? &counts.sick_doubted : &counts.healthy_doubted) +=
                campaign->devices[i].doubted;
        }
    }
    return counts;
}

static double percent(long part, long whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

/* Prints the row, and returns whether it has the figures that it must. */
static bool report(const struct row *row, const struct counts *counts, long trusting_reruns,
                   int fleets)
{
    const double verified = percent(counts->verified[0], counts->records[0]);
    const double off_by_10 = percent(counts->verified[1], counts->records[1]);
    const double cost = percent(counts->reruns - trusting_reruns, trusting_reruns);
    const double spot_checked = percent(counts->spot_checks, counts->records[0]);
    const double doubted = percent(counts->healthy_doubted, counts->healthy);

    printf("| %s | %.2f%% | %.2f%% | %.2f%% | %.2f%% | %+.1f%% | %.1f%% |", row->name, verified,
           percent(counts->disputed, counts->records[0]), off_by_10,
           percent(counts->verified[2], counts->records[2]), cost, doubted);
    printf(row->factor == 1 ? " |\n" : " %.1f%% |\n", percent(counts->sick_doubted, fleets));
    (void)fflush(stdout);
    return !has_figures_to_meet(row) ||
           (verified >= 99.9 && off_by_10 <= 0.1 && counts->verified[2] == 0 && cost <= 5 &&
            spot_checked > 1 && spot_checked < 3 && doubted <= 5);
}

int main(int argc, char **argv)
{
    const bool all = argc == 2 && text_equal(argv[1], "--all");
    const int fleets = all ? FLEETS : FLEETS_IN_SUITE;
    long trusting_reruns = 0;
    bool met = true;

    printf("%d fleets a row, %s records each\n", fleets, text_count(RECORDS).text);
    printf("| Fleet | True verified | True disputed | 10%% off verified | 15%% off verified | More "
           "reruns | Healthy in doubt | Sick in doubt |\n");
    EACH (row, ROWS(rows)) {
        if (!all && !has_figures_to_meet(row))
            continue;
        /* Each healthy row is the measure for those that follow it. */
        if (row->factor == 1)
            trusting_reruns = run_row(row, fleets, true).reruns;

        const struct counts counts = run_row(row, fleets, false);
        met = report(row, &counts, trusting_reruns, fleets) && met;
    }
    if (!met)
        printf("A fleet of eight misses its figures.\n");
    return !met;
}

/* Prints what the estimator takes one trial to do for one case.
 * Usage: reprise-counts PROFILE first|later task|definition CYCLE_NS SAMPLES */
#include "coordinator/campaign/counts.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    json_auto_t *shipped = profile_load_shipped();
    struct profile profile;
    struct error err;

    if (argc != 6 || profile_find(shipped, argv[1], &profile, &err) < 0)
        return 2;

    struct trial_terms terms = {&profile, text_equal(argv[2], "later"), text_equal(argv[3], "task"),
                                profile.calls_per_sample,
                                sampling_plan(&profile, strtod(argv[4], NULL))};
    terms.plan.samples = strtoul(argv[5], NULL, 10) / profile.rounds;

    const struct trial_counts counts = counts_of_trial(&terms);
    printf("{\"calls\": %.0f, \"inputs\": %.0f, \"references\": %.0f, \"flushed_bytes\": %.0f, "
           "\"flush_bytes\": %.0f, \"checker_answers\": %d}\n",
           counts.timed_calls + counts.other_calls, counts.inputs, counts.references,
           counts.flushed_bytes + OPENING_FLUSHES * counts_flush_bytes(&profile),
           counts_flush_bytes(&profile), CHECKER_ANSWERS);
    return 0;
}

#include "worker/daemon/job_package.h"

enum {
    PROBLEM,
    SOLUTION
};

void job_package_start(struct job_package *package, const struct order *order,
                       const char *cache_folder)
{
    download_start(&package->parts[PROBLEM], &order->problem, cache_folder);
    download_start(&package->parts[SOLUTION], &order->solution, cache_folder);
}

static int unpack(struct job_package *package, const struct order *order, struct error *err)
{
    const struct buffer *problem = &package->parts[PROBLEM].bytes;
    const struct buffer *solution = &package->parts[SOLUTION].bytes;

    package->problem = problem_unpack(problem->data, problem->size, err);
    if (!package->problem)
        return -1;
    package->solution = solution_unpack(solution->data, solution->size, err);
    if (!package->solution || package_check(package->problem, package->solution, err) < 0)
        return -1;
    if (!program_runs_on(&package->solution->program, order->profile.device))
        return FAIL(err, "the solution %s is not for a %s device", package->solution->name,
                    device_kind_names[order->profile.device]);
    EACH (record, order->records)
        EACH (index, record->cases)
            if (*index >= package->problem->cases.count)
                return FAIL(err, "the problem %s has no case %zu", package->problem->name, *index);
    return 0;
}

static void free_parts(struct job_package *package)
{
    download_free(&package->parts[PROBLEM]);
    download_free(&package->parts[SOLUTION]);
}

int job_package_advance(struct job_package *package, const struct order *order,
                        struct uplink *uplink, struct error *err)
{
    download_advance(&package->parts[PROBLEM], uplink);
    download_advance(&package->parts[SOLUTION], uplink);
    if (!package->parts[PROBLEM].complete || !package->parts[SOLUTION].complete)
        return 0;
    if (unpack(package, order, err) < 0)
        return FAIL_WRAP(err, "the package cannot be run");
    free_parts(package);
    return 1;
}

int job_package_on_blob(struct job_package *package, struct uplink *uplink,
                        const struct message *blob, struct error *err)
{
    if (download_on_blob(&package->parts[PROBLEM], uplink, blob, err) < 0)
        return -1;
    return download_on_blob(&package->parts[SOLUTION], uplink, blob, err);
}

bool job_package_put_aside(const struct job_package *package)
{
    const bool problem = download_put_aside(&package->parts[PROBLEM]);

    return download_put_aside(&package->parts[SOLUTION]) || problem;
}

void job_package_free(struct job_package *package)
{
    free_parts(package);
    problem_destroy(package->problem);
    solution_destroy(package->solution);
    *package = (struct job_package){0};
}

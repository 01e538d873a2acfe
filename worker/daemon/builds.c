#include "worker/daemon/builds.h"

#include "common/base/clock.h"
#include "common/rerun/order.h"

void builds_recount(struct builds *builds, size_t modules)
{
    builds->running = builds->early = modules;
    builds->keep_clear = false;
    builds->solutions.count = 0;
}

void builds_count(struct builds *builds, const struct job_build *build,
                  const struct digest *solution)
{
    *LIST_ADD(&builds->solutions) = solution;
    if (!build->since_ms)
        return;
    builds->running++;
    builds->early += build->early;
    builds->keep_clear |= build->is_repeat;
}

void builds_free(struct builds *builds)
{
    free(builds->solutions.items);
}

static bool has_room(struct builds *builds, const cpu_set_t *spare, struct loop *loop)
{
    return !builds->keep_clear &&
           headroom_allows_build(&builds->headroom, "", spare, builds->running, clock_ms(), loop);
}

void builds_start_module(struct builds *builds, struct shared_modules *modules,
                         const cpu_set_t *spare, struct loop *loop)
{
    if (modules->waiting.count == 0 || !has_room(builds, spare, loop))
        return;
    shared_modules_start_next(modules);
    builds->running++;
    builds->early++;
}

bool builds_allow_early(struct builds *builds, const struct job_build *build,
                        const struct digest *solution, const cpu_set_t *spare, struct loop *loop)
{
    /* A package that another attempt has would be compiled twice, or in a cache of its own. */
    EACH (other, builds->solutions)
        if (digest_equal(*other, solution))
            return false;
    return !build->is_repeat && has_room(builds, spare, loop);
}

void builds_note_crowding(const struct builds *builds, struct job_build *build)
{
    build->crowded |= builds->early > 0 && builds->running > 1;
}

bool job_build_put_off(struct job_build *build, bool by_fault)
{
    if (build->done || !build->crowded ||
        (!by_fault && clock_ms() - build->since_ms < BUILD_TIMEOUT_MS))
        return false;
    *build = (struct job_build){.is_repeat = true};
    return true;
}

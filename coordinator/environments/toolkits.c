#include "coordinator/environments/toolkits.h"

#include <string.h>

#define OLDEST "12.8"        /* That the worker takes. */
#define OLDEST_CUTILE "13.1" /* That has cuTile's compiler. */

/* A record's weight, by what it loses with another toolkit. */
#define MUST_HAVE (INT64_C(1) << 40) /* It cannot run. */
#define HAD_IT (INT64_C(1) << 20)    /* A refutation would dispute nothing. */

static bool has_major_of(const char *one, const char *other)
{
    return strtol(one, NULL, 10) == strtol(other, NULL, 10);
}

static void vote(json_t *votes, const char *version, const char *oldest, int64_t weight)
{
    const struct label minor = version_minor(version);

    if (text_made_of(minor.text, "0123456789.") &&
        (has_major_of(minor.text, oldest) || strverscmp(minor.text, oldest) > 0))
        json_doc_tally(votes, strverscmp(minor.text, oldest) < 0 ? oldest : minor.text, weight);
}

/* The toolkit that the record had, or NULL. */
static const char *named_by(const struct need *need)
{
    return need_is_python(need) ? versions_get(need->prefers, "nvcc")
                                : versions_get(need->libraries, "cuda");
}

/* A record that names none of its PyTorch's major version is taken to have had its PyTorch's. */
static void vote_for_environment(json_t *votes, struct recipe_environment *environment)
{
    const char *cuda = environment->wants.of[WANT_CUDA].version;
    const bool has_cutile =
        wants_at(&environment->wants, "cutile")->listed && has_major_of(cuda, OLDEST_CUTILE);

    EACH (plan, environment->plans) {
        const char *nvcc = named_by(&(*plan)->need);
        const bool fits = nvcc && has_major_of(nvcc, cuda);
        const int64_t weight = fits ? HAD_IT : 1;

        vote(votes, fits ? nvcc : cuda, has_cutile ? OLDEST_CUTILE : OLDEST,
             has_cutile ? MUST_HAVE : weight);
    }
}

/* Of those that have the major version of `like`, or of all if that is NULL. */
static const char *most_wanted(json_t *votes, const char *like)
{
    const char *best = NULL;
    const char *version;
    json_t *count;

    json_object_foreach (votes, version, count)
        if ((!like || has_major_of(version, like)) &&
            (!best || json_integer_value(count) > json_integer_value(json_object_get(votes, best))))
            best = version;
    return best;
}

static bool had_another(const struct plan *plan, const char *toolkit)
{
    return named_by(&plan->need) && !version_has_minor(named_by(&plan->need), toolkit);
}

static bool is_native_gpu(const struct plan *plan)
{
    return plan->has_need && plan->need.kind != DEVICE_HOST && !need_is_python(&plan->need);
}

void toolkits_choose(struct recipe *recipe, const struct plans *plans)
{
    json_auto_t *votes = json_pack("{si}", OLDEST, 0);

    EACH (plan, *plans) {
        recipe->gpu |= plan->has_need && plan->need.kind != DEVICE_HOST;
        if (is_native_gpu(plan))
            vote(votes, named_by(&plan->need) ?: "", OLDEST, MUST_HAVE);
    }
    if (!recipe->gpu)
        return;
    EACH (environment, recipe->environments)
        vote_for_environment(votes, environment);

    const char *base = most_wanted(votes, NULL);
    strings_add(&recipe->toolkits, base);
    EACH (plan, *plans)
        recipe->other_toolkit += is_native_gpu(plan) && had_another(plan, base);
    EACH (environment, recipe->environments) {
        const char *toolkit = most_wanted(votes, environment->wants.of[WANT_CUDA].version) ?: base;

        environment->toolkit = arena_strdup(&recipe->arena, toolkit);
        if (!strings_has(&recipe->toolkits, toolkit))
            strings_add(&recipe->toolkits, toolkit);
        EACH (plan, environment->plans)
            recipe->other_toolkit += had_another(*plan, toolkit);
    }
}

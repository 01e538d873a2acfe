#include "coordinator/environments/recipe.h"

#include <assert.h>
#include <string.h>

#include "coordinator/binding/ties.h"
#include "coordinator/environments/toolkits.h"

enum {
    SEARCH_STEPS_MAX = 1000000 /* Then the best so far stands. */
};

/* What the front and PyTorch's compiling need beside the libraries. */
static const char *const basics[] = {"ninja==1.13.0", "numpy==2.2.6",       "packaging==25.0",
                                     "pip==25.2",     "setuptools==80.9.0", NULL};

/* The records that want the same. */
struct want_group {
    struct wants wants;
    int64_t records;
    size_t first;
};

struct want_search {
    LIST(struct want_group *) groups;
    struct wants open[SLOT_PYTHONS_MAX];
    struct wants best[SLOT_PYTHONS_MAX];
    size_t fewest; /* Above the limit until there is any. */
    int64_t steps;
};

static int count_versions(const struct wants *wants)
{
    int count = wants_newer_pytorch(wants);

    for (size_t i = 0; i < WANT_COUNT; i++)
        count += *wants->of[i].version != '\0';
    return count;
}

/* The hardest to place first. Within a minor version, the release of the first group stays. */
static int by_demands(const void *a, const void *b)
{
    const struct want_group *left = *(struct want_group *const *)a;
    const struct want_group *right = *(struct want_group *const *)b;

    if (count_versions(&left->wants) != count_versions(&right->wants))
        return count_versions(&right->wants) - count_versions(&left->wants);
    if (left->records != right->records)
        return left->records > right->records ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

static int newest_first(const void *a, const void *b)
{
    const struct wants *left = a;
    const struct wants *right = b;
    int order = 0;

    for (size_t i = 0; i < WANT_COUNT && order == 0; i++)
        order = strverscmp(right->of[i].version, left->of[i].version);
    return order;
}

/* Tries each open environment for the group, and a new one, while that can beat the best. */
static void place_group(struct want_search *search, size_t group, size_t used)
{
    if (group == search->groups.count) {
        memcpy(search->best, search->open, sizeof(search->best));
        search->fewest = used;
        return;
    }

    const struct wants *wants = &search->groups.items[group]->wants;
    for (size_t i = 0; i <= used && used + (i == used) < search->fewest; i++) {
        if (i == used)
            search->open[i] = (struct wants){0};
        if (search->steps++ > SEARCH_STEPS_MAX || !wants_agree(&search->open[i], wants))
            continue;

        const struct wants before = search->open[i];
        wants_merge(&search->open[i], wants);
        place_group(search, group + 1, used + (i == used));
        search->open[i] = before;
    }
}

/* A group without versions fits anywhere, so it takes no part in the search. It goes where a worker
 * would run it, which is the first environment. */
static int find_fewest(struct want_search *search, struct error *err)
{
    struct wants anywhere = {0};

    if (search->groups.count == 0)
        return 0;
    qsort(search->groups.items, search->groups.count, sizeof(struct want_group *), by_demands);
    while (search->groups.count > 0 &&
           count_versions(&search->groups.items[search->groups.count - 1]->wants) == 0)
        wants_merge(&anywhere, &search->groups.items[--search->groups.count]->wants);
    search->fewest = SLOT_PYTHONS_MAX + 1;
    place_group(search, 0, 0);
    if (search->fewest > SLOT_PYTHONS_MAX)
        return FAIL(err,
                    "these records need more than the %d Python environments that a worker may "
                    "have; select fewer, or give --stated-only or --any-libraries",
                    SLOT_PYTHONS_MAX);
    search->fewest += search->fewest == 0;
    qsort(search->best, search->fewest, sizeof(*search->best), newest_first);
    wants_merge(&search->best[0], &anywhere);
    return 0;
}

static bool has_name(const struct recipe *recipe, const char *name)
{
    EACH (environment, recipe->environments)
        if (text_equal(environment->name, name))
            return true;
    return false;
}

static void add_environment(struct recipe *recipe, struct wants wants)
{
    struct recipe_environment made = {.wants = wants, .backend = wants.gpu ? NULL : "cpu"};
    struct label cuda = version_minor(wants.of[WANT_CUDA].version);
    char *dot = strchr(cuda.text, '.');

    if (dot) {
        *dot = '\0';
        made.backend = arena_printf(&recipe->arena, "cu%s%s", cuda.text, dot + 1);
    }

    const char *stem = arena_printf(&recipe->arena, "torch%s%s%s",
                                    version_minor(wants_at(&wants, "pytorch")->version).text,
                                    made.backend ? "-" : "", made.backend ?: "");
    made.name = stem;
    for (int number = 2; has_name(recipe, made.name); number++)
        made.name = arena_printf(&recipe->arena, "%s-%d", stem, number);
    for (size_t i = 0; i < PYTHON_LIBRARY_COUNT; i++) {
        const struct want *want = &wants.of[i];
        const struct python_library *library = &python_libraries[i];
        const bool is_minor =
            !want->exact && text_equal(want->version, version_minor(want->version).text);

        if (want->listed)
            strings_add_take(library->unpublished ? &made.unlisted : &made.requirements,
                             xasprintf("%s%s%s%s", library->distribution,
                                       *want->version ? "==" : "", want->version,
                                       *want->version && is_minor ? ".*" : ""));
    }
    for (const char *const *basic = basics; *basic; basic++)
        strings_add(&made.requirements, *basic);
    *LIST_ADD(&recipe->environments) = made;
}

/* As a worker with these environments would describe them. */
static json_t *describe(const struct recipe *recipe)
{
    json_t *pythons = json_array();

    EACH (environment, recipe->environments) {
        json_t *libraries = json_object();

        for (size_t i = 0; i < WANT_COUNT; i++) {
            const struct want *want = &environment->wants.of[i];

            if (want->listed || *want->version)
                json_object_set_new(libraries, i == WANT_CUDA ? "cuda" : python_libraries[i].name,
                                    json_string(want->version));
        }
        json_array_append_new(pythons, json_pack("{ss s{so}}", "name", environment->name,
                                                 "software", "libraries", libraries));
    }
    return pythons;
}

static void add_unlisted(struct recipe_environment *environment, struct text_list ties)
{
    for (size_t i = 0; i < text_list_count(ties); i++) {
        const char *tie = text_list_at(ties, i);
        AUTO_FREE char *name = xmemdup(tie, strcspn(tie, "="));

        if (!libraries_by_distribution(name) && !text_equal(name, TIES_UNNAMED) &&
            !strings_has(&environment->unlisted, tie))
            strings_add(&environment->unlisted, tie);
    }
}

/* By the worker's own rule. */
static void assign(struct recipe *recipe, const struct slot_info *slot, const struct plan *plan)
{
    const struct slot_python chosen = need_choose_python(&plan->need, slot);

    assert(chosen.document);
    recipe->without_package += !plan->candidate;
    EACH (environment, recipe->environments) {
        if (!text_equal(environment->name, chosen.name))
            continue;
        *LIST_ADD(&environment->plans) = plan;
        for (enum tie tie = TIE_INSTALLS; plan->candidate && tie <= TIE_PINS; tie++)
            add_unlisted(environment, plan->candidate->traits->ties[tie]);
    }
}

int recipe_make(struct recipe *recipe, const struct plans *plans, const struct sources *sources,
                bool stated_only, struct error *err)
{
    struct want_search *search = arena_calloc(&recipe->arena, 1, sizeof(*search));
    AUTO(memo_free) struct memo groups = {0};
    LIST(const struct plan *) served = {0};
    struct wants wants;
    struct error why;

    EACH (plan, *plans) {
        if (!plan->has_need) {
            recipe->impossible++;
        } else if (!need_is_python(&plan->need)) {
            recipe->without_python++;
        } else if (wants_of_plan(plan, stated_only, &wants, &why) < 0) {
            *LIST_ADD(&recipe->unserved) = (struct unserved_record){
                plan->record->digest,
                arena_take(&recipe->arena, text_clean(why.text, strlen(why.text), ""))};
        } else {
            struct want_group *group = memo_at(&groups, &wants, sizeof(wants), sizeof(*group));

            if (group->records == 0) {
                *group = (struct want_group){wants, .first = served.count};
                *LIST_ADD(&search->groups) = group;
            }
            group->records++;
            *LIST_ADD(&served) = plan;
        }
    }
    arena_take(&recipe->arena, search->groups.items);
    arena_take(&recipe->arena, served.items);
    if (find_fewest(search, err) < 0)
        return -1;
    for (size_t i = 0; i < search->fewest; i++) {
        wants_settle(&search->best[i], sources);
        add_environment(recipe, search->best[i]);
    }

    json_auto_t *pythons = describe(recipe);
    EACH (plan, served)
        assign(recipe, &(struct slot_info){.pythons = pythons}, *plan);
    toolkits_choose(recipe, plans);
    return 0;
}

void recipe_free(struct recipe *recipe)
{
    EACH (environment, recipe->environments) {
        strings_free(&environment->requirements);
        strings_free(&environment->unlisted);
        free(environment->plans.items);
    }
    free(recipe->environments.items);
    free(recipe->unserved.items);
    strings_free(&recipe->toolkits);
    arena_clear(&recipe->arena);
}

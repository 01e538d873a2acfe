#include "coordinator/environments/wants.h"

#include <string.h>

#include "coordinator/binding/ties.h"

/* A library that requires another within bounds of its own, which a pin could break. */
#define BROUGHT "as it comes"

static const struct {
    const char *pytorch, *triton;
} tritons[] = {{"2.5", "3.1"}, {"2.6", "3.2"},  {"2.7", "3.3"},  {"2.8", "3.4"},
               {"2.9", "3.5"}, {"2.10", "3.6"}, {"2.11", "3.6"}, {"2.12", "3.7"}};

static int place_of(const char *name)
{
    for (int i = 0; i < PYTHON_LIBRARY_COUNT; i++)
        if (text_equal(python_libraries[i].name, name))
            return i;
    return text_equal(name, "cuda") ? WANT_CUDA : -1;
}

struct want *wants_at(struct wants *wants, const char *name)
{
    return place_of(name) < 0 ? NULL : &wants->of[place_of(name)];
}

static const char *own_triton(const struct wants *wants)
{
    for (size_t i = 0; i < COUNT_OF(tritons); i++)
        if (version_has_minor(wants->of[place_of("pytorch")].version, tritons[i].pytorch))
            return tritons[i].triton;
    return NULL;
}

static bool set_version(struct want *want, const char *version)
{
    if (!ties_is_version(version))
        return false;
    want->listed = true;
    TEXT_COPY(want->version, version);
    return true;
}

/* 2.9.1 for 2.9.1+cu128. No index has a build such as 2.9.0a0+git1, so any of its minor will do. */
static bool set_stated_version(struct want *want, const char *version)
{
    AUTO_FREE char *release = xmemdup(version, strcspn(version, "+"));

    return set_version(want, text_made_of(release, "0123456789.") ? release
                                                                  : version_minor(version).text);
}

static void leave_to_another(struct want *want, const char *version)
{
    if (!version || *want->version)
        return;
    want->listed = false;
    TEXT_COPY(want->version, version);
}

int wants_of_plan(const struct plan *plan, bool stated_only, struct wants *wants, struct error *err)
{
    const struct need *need = &plan->need;
    const struct software stated = software_of(plan->environment);

    *wants = (struct wants){.gpu = need->kind != DEVICE_HOST};
    EACH_VERSION (name, need->libraries) {
        struct want *want = wants_at(wants, name);
        const bool any = text_equal(versions_get(need->libraries, name), NEED_ANY_VERSION);
        const char *version = software_version(&stated, name) ?: "";

        if (!want || (!any && !set_stated_version(want, version)))
            return FAIL(err, "it states %.60s %.60s, which no environment can be made to have",
                        name, version);
        want->listed = true;
    }
    EACH_VERSION (name, need->prefers) {
        struct want *want = wants_at(wants, name);
        const bool pinned = plan->candidate && versions_get(plan->candidate->traits->pinned, name);

        if (want && !*want->version && (pinned || !stated_only))
            want->exact = set_version(want, versions_get(need->prefers, name)) && pinned;
    }
    leave_to_another(wants_at(wants, "triton"), wants->gpu ? own_triton(wants) : NULL);
    if (wants_at(wants, "flashinfer")->listed) {
        leave_to_another(wants_at(wants, "cute_dsl"), BROUGHT);
        leave_to_another(wants_at(wants, "tvm_ffi"), BROUGHT);
    }
    return 0;
}

bool wants_agree(const struct wants *a, const struct wants *b)
{
    for (size_t i = 0; i < WANT_COUNT; i++) {
        const struct want *one = &a->of[i];
        const struct want *other = &b->of[i];

        if (*one->version && *other->version &&
            !(one->exact && other->exact
                  ? text_equal(one->version, other->version)
                  : version_has_minor(one->version, version_minor(other->version).text)))
            return false;
    }
    return true;
}

void wants_merge(struct wants *into, const struct wants *more)
{
    into->gpu |= more->gpu;
    for (size_t i = 0; i < WANT_COUNT; i++) {
        struct want *own = &into->of[i];
        const struct want *other = &more->of[i];

        if (!*other->version)
            own->listed |= other->listed && !*own->version;
        else if (!*own->version ||
                 (!own->exact && other->listed &&
                  (other->exact || !own->listed || version_is(other->version, own->version))))
            *own = *other;
    }
}

static const char *newest_known(const struct sources *sources, const char *name)
{
    const char *newest = NULL;

    EACH (source, sources->all)
        EACH (period, source->software)
            newest = versions_get(period->versions, name) ?: newest;
    return newest;
}

void wants_settle(struct wants *wants, const struct sources *sources)
{
    struct want *cuda = &wants->of[WANT_CUDA];

    if (wants->gpu && !*wants_at(wants, "pytorch")->version && !*cuda->version)
        set_version(cuda, newest_known(sources, "cuda"));
    for (size_t i = 0; i < PYTHON_LIBRARY_COUNT; i++) {
        const char *newest = newest_known(sources, python_libraries[i].name);

        if (wants->of[i].listed && !*wants->of[i].version && newest)
            set_version(&wants->of[i], newest);
    }
}

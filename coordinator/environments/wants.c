#include "coordinator/environments/wants.h"

#include <string.h>

#include "coordinator/binding/ties.h"

/* A library that requires another within bounds of its own, which a pin could break. */
#define BROUGHT "as it comes"

/* Each PyTorch's own Triton, and the CUDA releases that it has wheels for, the oldest first. */
static const struct pytorch_release {
    const char *minor, *triton, *cudas[5];
} pytorches[] = {
    {"2.5", "3.1", {"11.8", "12.1", "12.4"}},          {"2.6", "3.2", {"11.8", "12.4", "12.6"}},
    {"2.7", "3.3", {"11.8", "12.6", "12.8"}},          {"2.8", "3.4", {"12.6", "12.8", "12.9"}},
    {"2.9", "3.5", {"12.6", "12.8", "13.0"}},          {"2.10", "3.6", {"12.6", "12.8", "13.0"}},
    {"2.11", "3.6", {"12.6", "12.8", "12.9", "13.0"}}, {"2.12", "3.7", {"12.6", "13.0", "13.2"}},
};

#define HELION_PYTORCH "2.9" /* The oldest that our release of Helion takes. */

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

static const struct pytorch_release *release_of(const struct wants *wants)
{
    for (size_t i = 0; i < COUNT_OF(pytorches); i++)
        if (version_has_minor(wants->of[place_of("pytorch")].version, pytorches[i].minor))
            return &pytorches[i];
    return NULL;
}

/* Its newest that is not after this one, or else its oldest. */
static const char *nearest_cuda(const struct pytorch_release *release, const char *cuda)
{
    const char *const *nearest = release->cudas;

    while (nearest[1] && strverscmp(nearest[1], version_minor(cuda).text) <= 0)
        nearest++;
    return *nearest;
}

static bool has_wheel(const struct pytorch_release *release, const char *cuda)
{
    return version_has_minor(cuda, nearest_cuda(release, cuda));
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

static bool is_unnamed(const struct want *want)
{
    return want->listed && !*want->version;
}

/* What libraries ask of each other. */
static void add_consequences(struct wants *wants)
{
    static const char *const of_flashinfer[] = {"cute_dsl", "cudnn_frontend", "tvm_ffi"};

    if (wants->gpu && release_of(wants))
        leave_to_another(wants_at(wants, "triton"), release_of(wants)->triton);
    for (size_t i = 0; wants_at(wants, "flashinfer")->listed && i < COUNT_OF(of_flashinfer); i++)
        leave_to_another(wants_at(wants, of_flashinfer[i]), BROUGHT);
    if (is_unnamed(wants_at(wants, "tilelang")) && !*wants_at(wants, "tvm_ffi")->version)
        set_version(wants_at(wants, "tvm_ffi"), python_libraries[place_of("tvm_ffi")].release);
}

/* A date's CUDA went with that date's PyTorch, and not with one that is stated or pinned. */
static void fit_dated_cuda(struct wants *wants)
{
    const struct pytorch_release *release = release_of(wants);
    struct want *cuda = &wants->of[WANT_CUDA];

    if (release && *cuda->version)
        set_version(cuda, nearest_cuda(release, cuda->version));
    else if (wants_at(wants, "pytorch")->exact)
        *cuda = (struct want){0};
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
    if (!versions_get(need->libraries, "cuda"))
        fit_dated_cuda(wants);
    add_consequences(wants);
    return 0;
}

/* One wants only a PyTorch, and the other only a CUDA. */
static bool lack_wheel(const struct wants *one, const struct wants *other)
{
    const char *cuda = other->of[WANT_CUDA].version;

    return release_of(one) && !*one->of[WANT_CUDA].version && *cuda &&
           !*other->of[place_of("pytorch")].version && !has_wheel(release_of(one), cuda);
}

bool wants_newer_pytorch(const struct wants *wants)
{
    return is_unnamed(&wants->of[place_of("helion")]) && !*wants->of[place_of("pytorch")].version;
}

static bool clash(const struct wants *one, const struct wants *other)
{
    const char *pytorch = other->of[place_of("pytorch")].version;

    return lack_wheel(one, other) ||
           (wants_newer_pytorch(one) && *pytorch && strverscmp(pytorch, HELION_PYTORCH) < 0);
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
    return !clash(a, b) && !clash(b, a);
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

static void settle_pytorch(struct wants *wants, const struct sources *sources)
{
    struct want *pytorch = wants_at(wants, "pytorch");
    struct want *cuda = &wants->of[WANT_CUDA];

    if (!*pytorch->version) {
        set_version(pytorch, newest_known(sources, "pytorch"));
        if (*cuda->version && release_of(wants) && !has_wheel(release_of(wants), cuda->version))
            for (size_t i = 0; i < COUNT_OF(pytorches); i++)
                if (has_wheel(&pytorches[i], cuda->version))
                    set_version(pytorch, pytorches[i].minor);
    }
    if (wants->gpu && !*cuda->version && release_of(wants))
        set_version(cuda, nearest_cuda(release_of(wants), newest_known(sources, "cuda")));
}

void wants_settle(struct wants *wants, const struct sources *sources)
{
    settle_pytorch(wants, sources);
    if (*wants_at(wants, "tilelang")->version)
        leave_to_another(wants_at(wants, "tvm_ffi"), BROUGHT);
    for (size_t i = 0; i < PYTHON_LIBRARY_COUNT; i++) {
        const struct python_library *library = &python_libraries[i];
        const char *version = newest_known(sources, library->name) ?: library->release;

        if (is_unnamed(&wants->of[i]) && version)
            set_version(&wants->of[i], version);
    }
}

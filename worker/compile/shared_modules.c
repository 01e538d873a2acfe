#include "worker/compile/shared_modules.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/rerun/order.h"

enum {
    BUILDS_MAX = 4,
    RECIPE_BYTES_MAX = 16 << 20
};

struct module_build {
    const struct python *python;
    struct sandbox sandbox; /* Borrows all but the limits. */
    struct child *child;
    char *folder;
    char *target;
    int64_t deadline_ms;
};

/* A link would let a package have the worker read, or publish, a file of the worker's. */
static bool is_plain_file(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static char *recipe_path_of(const struct module_build *build)
{
    return xasprintf("%s/recipe", build->folder);
}

static struct child *start_child(const struct module_build *build)
{
    AUTO_FREE char *recipe_path = recipe_path_of(build);
    AUTO_FREE char *work = xasprintf("%s/work", build->folder);
    AUTO_FREE char *outbox = xasprintf("%s/outbox", build->folder);
    AUTO(strings_free) struct strings argv = {0};
    AUTO(mounts_free) struct mounts mounts = {0};
    struct error ignored;

    if (file_make_folder(work, 0700, &ignored) < 0 || file_make_folder(outbox, 0700, &ignored) < 0)
        return NULL;
    python_command(build->python, "module", &argv);
    strings_add(&argv, recipe_path);
    strings_add_take(&argv, xasprintf("%s/module.so", outbox));
    mounts_extend(&mounts, &build->python->mounts);
    mounts_add(&mounts, recipe_path, MOUNT_READ);
    return child_start(
        &(struct child_spec){
            (const char *const *)argv.items, work, .search_path = build->python->search_path,
            .toolkit = build->python->toolkit,
            .confinement = &(struct confinement){&build->sandbox, &mounts, NULL, outbox}},
        &ignored);
}

static char *failure_mark(const struct module_build *build)
{
    return xasprintf("%s.failed", build->target);
}

static void build_free(struct module_build *build)
{
    child_destroy(build->child);
    file_remove_tree(build->folder);
    free(build->folder);
    free(build->target);
}

static void offer_recipe(struct shared_modules *modules, const struct module_site *site,
                         const char *path)
{
    AUTO(buffer_free) struct buffer recipe = {0};
    struct error ignored;

    if (!is_plain_file(path) || file_read(path, RECIPE_BYTES_MAX, &recipe, &ignored) < 0)
        return;

    const struct digest digest = digest_of(recipe.data, recipe.size);
    struct module_build build = {
        .python = site->python,
        .sandbox = *site->sandbox,
        .folder = xasprintf("%s/%s", site->scratch_folder, nonce_make().text),
        .target = xasprintf("%s/%s.so", site->shared_folder, digest_hex(&digest)),
    };
    AUTO_FREE char *failure = failure_mark(&build);
    AUTO_FREE char *copy = recipe_path_of(&build);
    bool is_known = file_exists(build.target) || file_exists(failure);

    EACH (other, modules->builds)
        is_known |= text_equal(other->target, build.target);
    EACH (other, modules->waiting)
        is_known |= text_equal(other->target, build.target);
    if (!is_known && file_write(copy, recipe.data, recipe.size, &ignored) == 0)
        *LIST_ADD(&modules->waiting) = build;
    else
        build_free(&build);
}

void shared_modules_start_next(struct shared_modules *modules)
{
    struct module_build build = modules->waiting.items[0];

    memmove(modules->waiting.items, modules->waiting.items + 1,
            --modules->waiting.count * sizeof(build));
    build.deadline_ms = clock_ms() + BUILD_TIMEOUT_MS;
    build.child = start_child(&build);
    if (build.child)
        *LIST_ADD(&modules->builds) = build;
    else
        build_free(&build);
}

void shared_modules_offer(struct shared_modules *modules, const struct module_site *site,
                          const char *outbox)
{
    AUTO(strings_free) struct strings names = {0};
    struct error ignored;
    size_t offers = 0;

    if (file_list(outbox, &names, &ignored) < 0)
        return;
    EACH (name, names) {
        AUTO_FREE char *path = xasprintf("%s/%s", outbox, *name);

        if (text_ends_with(*name, ".recipe") && offers++ < BUILDS_MAX &&
            modules->waiting.count + modules->builds.count < BUILDS_MAX)
            offer_recipe(modules, site, path);
    }
}

/* Returns false while it runs. One that fails is not tried again, and packages compile for
 * themselves.
 */
static bool follow(struct module_build *build, struct loop *loop)
{
    if (!child_advance(build->child, loop)) {
        if (clock_ms() >= build->deadline_ms)
            child_kill(build->child);
        else
            loop_wake_at(loop, build->deadline_ms);
        return false;
    }

    AUTO_FREE char *made = xasprintf("%s/outbox/module.so", build->folder);
    AUTO_FREE char *failure = failure_mark(build);
    struct error ignored;

    if (build->child->wait_status != 0 || build->child->passed != LIMIT_NONE ||
        build->child->refusal || !is_plain_file(made) || rename(made, build->target) < 0)
        (void)!file_write(failure, "", 0, &ignored);
    return true;
}

void shared_modules_advance(struct shared_modules *modules, struct loop *loop)
{
    size_t kept = 0;

    EACH (build, modules->builds) {
        if (follow(build, loop))
            build_free(build);
        else
            modules->builds.items[kept++] = *build;
    }
    modules->builds.count = kept;
}

void shared_modules_free(struct shared_modules *modules)
{
    EACH (build, modules->builds)
        build_free(build);
    EACH (build, modules->waiting)
        build_free(build);
    free(modules->builds.items);
    free(modules->waiting.items);
    *modules = (struct shared_modules){0};
}

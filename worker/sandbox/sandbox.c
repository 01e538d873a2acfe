#include "worker/sandbox/sandbox.h"

#include <unistd.h>

#include "common/base/file.h"
#include "worker/installed/search_path.h"
#include "worker/sandbox/cgroup.h"
#include "worker/sandbox/child.h"
#include "worker/sandbox/system_mounts.h"

enum {
    START_TIMEOUT_MS = 60000
};

/* The first three are in the order of the kinds. */
static const char *const modes[] = {"off", "bubblewrap", "landlock", "on", NULL};
static const char *const kind_names[] = {SLOT_NO_SANDBOX, "bubblewrap", SLOT_LANDLOCK};

/* The best first. Before version 0.8, bubblewrap lacks --size and --disable-userns. In a user
 * namespace it cannot mount /proc if mounts cover parts of the machine's, as NVIDIA's container
 * hook makes them. */
static const struct bubblewrap_style styles[] = {
    {USERS_OWN_AND_LAST, true},
    {USERS_OWN, false},
    {USERS_SHARED, true},
    {USERS_SHARED, false},
};

enum gap {
    GAP_ISOLATION,
    GAP_NAMESPACES,
    GAP_CGROUP,
    GAP_SCRATCH,
    GAP_GPU,
    GAP_SHARED,
    GAP_COUNT
};

static const char *const gap_names[] = {
    "no_isolation", "no_namespaces",  "no_cgroup", "no_scratch_cap",
    "other_gpus",   "shared_folders", NULL};

static const char *const gap_texts[] = {
    "package code runs unsandboxed, with the files and the network of the worker's user",
    "without namespaces, package code is refused a few things, such as sockets of its own",
    "no cgroup is delegated, so memory and processes are watched, and not capped by the kernel",
    "the scratch folder's size is watched, and not capped by the kernel",
    "the GPU's own device file is unknown, so only CUDA_VISIBLE_DEVICES hides the other GPUs",
    "package code may write without limit to the folders that are shared with it",
};

static int check_paths(const struct strings *paths, struct error *err)
{
    EACH (path, *paths) {
        if (**path != '/' || !file_exists(*path))
            return FAIL(err, "the sandbox cannot have \"%s\": it is no absolute path that exists",
                        *path);
        if (mounts_is_reserved(*path))
            return FAIL(err, "the sandbox cannot have %s: it has its own /tmp, /dev and /proc",
                        *path);
    }
    return 0;
}

int sandbox_settings_check(const struct sandbox_settings *settings, struct error *err)
{
    struct limits limits;

    EACH (mode, settings->mode)
        if (text_index(modes, *mode) < 0)
            return FAIL(err, "the sandbox is on, bubblewrap, landlock or off, not \"%s\"", *mode);
    if (check_paths(&settings->shown, err) < 0 || check_paths(&settings->shared, err) < 0)
        return -1;
    return limits_read(&settings->limits, &limits, err);
}

void sandbox_settings_free(struct sandbox_settings *settings)
{
    strings_free(&settings->mode);
    strings_free(&settings->limits);
    strings_free(&settings->shown);
    strings_free(&settings->shared);
}

/* As on PATH, what is not there is passed over. */
static void add_listed(const char *variable, struct strings *paths)
{
    AUTO(strings_free) struct strings listed = {0};

    search_path_split(getenv(variable), &listed);
    EACH (path, listed)
        if (file_exists(*path))
            strings_add(paths, *path);
}

static void add_environment(const struct sandbox_settings *given, struct sandbox_settings *all)
{
    const char *mode = getenv("REPRISE_SANDBOX");

    strings_extend(&all->mode, &given->mode);
    strings_extend(&all->limits, &given->limits);
    strings_extend(&all->shown, &given->shown);
    strings_extend(&all->shared, &given->shared);
    if (all->mode.count == 0)
        strings_add(&all->mode, mode && *mode ? mode : "on");
    add_listed("REPRISE_SANDBOX_SHOW", &all->shown);
    add_listed("REPRISE_SANDBOX_SHARE", &all->shared);
}

static void make_mounts(const struct sandbox_settings *settings, const char *worker_folder,
                        const struct toolchains *toolchains, struct sandbox *sandbox)
{
    system_mounts_add(&sandbox->mounts, toolchains);
    EACH (path, settings->shown)
        mounts_add(&sandbox->mounts, *path, MOUNT_READ);
    EACH (path, settings->shared)
        mounts_add(&sandbox->mounts, *path, MOUNT_WRITE);
    sandbox->shares = settings->shared.count > 0;
    if (worker_folder)
        strings_add(&sandbox->hidden, worker_folder);
    strings_add_take(&sandbox->hidden, file_user_folder("XDG_STATE_HOME", ".local/state"));
    strings_add_take(&sandbox->hidden, file_user_folder("XDG_CACHE_HOME", ".cache"));
}

static int try_out(const struct sandbox *sandbox, struct error *err)
{
    const struct child_spec spec = {(const char *const[]){"/bin/true", NULL},
                                    .confinement = &(struct confinement){sandbox}};

    return child_run(spec, START_TIMEOUT_MS, NULL, err);
}

static int try_bubblewrap(struct sandbox *sandbox, struct error *err)
{
    sandbox->kind = SANDBOX_BUBBLEWRAP;
    sandbox->bubblewrap = file_find_program("bwrap");
    if (!sandbox->bubblewrap)
        sandbox->bubblewrap = file_find_program("/usr/bin/bwrap");
    if (!sandbox->bubblewrap)
        return FAIL(err, "bwrap is missing");
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        sandbox->style = styles[i];
        if ((styles[i].users != USERS_SHARED || geteuid() == 0) && try_out(sandbox, err) == 0)
            return 0;
    }
    return -1;
}

static int try_landlock(struct sandbox *sandbox, struct error *err)
{
    sandbox->kind = SANDBOX_LANDLOCK;
    sandbox->style = (struct bubblewrap_style){0};
    return try_out(sandbox, err);
}

static int choose_kind(struct sandbox *sandbox, int mode, struct error *err)
{
    struct error bubblewrap = {.text = "the settings ask for Landlock"};
    struct error landlock = {.text = "the settings ask for bubblewrap"};

    if ((mode != SANDBOX_LANDLOCK && try_bubblewrap(sandbox, &bubblewrap) == 0) ||
        (mode != SANDBOX_BUBBLEWRAP && try_landlock(sandbox, &landlock) == 0))
        return 0;
    return FAIL(err, "no sandbox starts. Not bubblewrap: %s. Not Landlock: %s", bubblewrap.text,
                landlock.text);
}

int sandbox_open(const struct sandbox_settings *settings, const char *worker_folder,
                 const struct toolchains *toolchains, struct sandbox *sandbox, struct error *err)
{
    AUTO(sandbox_settings_free) struct sandbox_settings all = {0};
    AUTO_FREE char *cgroup = cgroup_find_own();

    *sandbox = (struct sandbox){0};
    add_environment(settings, &all);
    if (sandbox_settings_check(&all, err) < 0 ||
        limits_read(&all.limits, &sandbox->limits, err) < 0)
        return -1;
    if (cgroup && cgroup_adopt(cgroup))
        sandbox->cgroup = xstrdup(cgroup);

    const int mode = text_index(modes, all.mode.items[0]);
    if (mode == SANDBOX_NONE)
        return 0;
    make_mounts(&all, worker_folder, toolchains, sandbox);
    return choose_kind(sandbox, mode, err);
}

void sandbox_free(struct sandbox *sandbox)
{
    free(sandbox->bubblewrap);
    free(sandbox->cgroup);
    mounts_free(&sandbox->mounts);
    strings_free(&sandbox->hidden);
    *sandbox = (struct sandbox){0};
}

json_t *sandbox_describe(const struct sandbox *sandbox, const struct slot_info *device)
{
    AUTO(strings_free) struct strings files = {0};
    const bool has[GAP_COUNT] = {
        [GAP_ISOLATION] = sandbox->kind == SANDBOX_NONE,
        [GAP_NAMESPACES] = sandbox->kind == SANDBOX_LANDLOCK,
        [GAP_CGROUP] = !sandbox->cgroup,
        [GAP_SCRATCH] = sandbox->style.users != USERS_OWN_AND_LAST,
        [GAP_GPU] = sandbox->kind != SANDBOX_NONE && !confinement_device_files(device, &files),
        [GAP_SHARED] = sandbox->shares,
    };
    json_t *limits = json_object();
    json_t *gaps = json_array();

    for (size_t i = 0; i < LIMIT_COUNT; i++)
        json_object_set_new(limits, limit_names[i], json_integer(sandbox->limits.most[i]));
    for (size_t i = 0; i < GAP_COUNT; i++)
        if (has[i])
            json_array_append_new(gaps, json_string(gap_names[i]));
    return json_pack("{ss so so}", "kind", kind_names[sandbox->kind], "limits", limits, "gaps",
                     gaps);
}

const char *sandbox_explain_gap(const char *gap)
{
    const int index = text_index(gap_names, gap);

    return index < 0 ? gap : gap_texts[index];
}

#include "worker/compile/preparation.h"

#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "worker/compile/python_build.h"
#include "worker/installed/installation.h"
#include "worker/machine/cores.h"
#include "worker/machine/inventory.h"
#include "worker/storage/package_cache.h"

struct preparation {
    struct preparation_spec spec;
    enum build_state state;
    enum run_status status;
    struct error why;
    bool killed;
    char *refusal; /* The first that one of its children had. */
    int unheard;   /* Children that were started, and have not been seen to end. */

    char *folder;
    char *shown_folder;    /* What a child reads: the package and the request. */
    char *exhibits_folder; /* Of those that were drawn. No trial sees it. */
    int children; /* Each has its own request, and without a sandbox its own scratch folder. */
    struct sandbox sandbox; /* Borrows all but the limits. */
    json_t *request;
    struct mounts mounts;

    struct build *build; /* Of a native solution, and then of its reference. */
    struct cache_entry libraries[2];
    struct package_cache cache;
    struct cache_entry shared; /* The modules of its Python environment. */
    struct python_build python_build;
};

static const char *architecture_of(const struct preparation_spec *spec)
{
    return json_doc_text(spec->slot->environment.spec, "hardware.architecture");
}

static int write_packed(struct preparation *preparation, const char *name,
                        const struct buffer *packed, json_t **path_value, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", preparation->shown_folder, name);

    if (file_write(path, packed->data, packed->size, err) < 0)
        return -1;
    *path_value = json_string(path);
    return *path_value ? 0 : FAIL(err, "the path %s is not UTF-8", path);
}

char *preparation_outbox(const struct child *trial)
{
    return xasprintf("%s-outbox", trial->folder);
}

const char *preparation_exhibits_folder(const struct preparation *preparation)
{
    return preparation->exhibits_folder;
}

static char *request_path_of(const struct preparation *preparation, const char *working_folder)
{
    return xasprintf("%s/%s.json", preparation->shown_folder, strrchr(working_folder, '/') + 1);
}

/* The checker shares nothing that the solution may have written to, so its outbox is its cache.
 * A held process may be reading the file. */
static int write_request(const struct preparation *preparation, enum role role,
                         const struct trial_order *order, char *working_folder, struct error *err)
{
    json_auto_t *request = json_copy(preparation->request);
    AUTO_FREE char *outbox = preparation_outbox(&(struct child){.folder = working_folder});
    AUTO_FREE char *path = request_path_of(preparation, working_folder);
    AUTO_FREE char *draft = xasprintf("%s.new", path);
    AUTO(buffer_free) struct buffer text = {0};

    json_object_set_new(request, "cases", case_list_encode(&order->cases));
    if (order->is_later)
        json_object_set_new(request, "later", json_true());
    if (role != ROLE_CHECKER && preparation->shared.path)
        json_object_set_new(request, "outbox", json_string(outbox));
    if (role == ROLE_TRIAL)
        json_object_set_new(request, "exhibits_to", json_string(outbox));
    if (role == ROLE_CHECKER) {
        json_object_set_new(request, "exhibits_from", json_string(preparation->exhibits_folder));
        json_object_set_new(request, "cache", json_string(outbox));
    }
    json_doc_canonical(request, &text);
    if (file_write(draft, text.data, text.size, err) < 0)
        return -1;
    return rename(draft, path) < 0 ? FAIL_ERRNO(err, "cannot write %s", path) : 0;
}

struct child *preparation_start_child(struct preparation *preparation, enum role role,
                                      struct error *err)
{
    const struct preparation_spec *spec = &preparation->spec;
    const bool is_held = role != ROLE_BUILDER;
    const char *command = is_held ? "hold" : "build";
    AUTO_FREE char *working_folder =
        xasprintf("%s/work-%d", preparation->folder, ++preparation->children);
    AUTO_FREE char *request_path = request_path_of(preparation, working_folder);
    AUTO_FREE char *outbox = preparation_outbox(&(struct child){.folder = working_folder});
    AUTO(strings_free) struct strings argv = {0};
    AUTO(mounts_free) struct mounts mounts = {0};

    if (write_request(preparation, role, &(struct trial_order){spec->cases}, working_folder, err) <
            0 ||
        file_make_folder(working_folder, 0700, err) < 0 || file_make_folder(outbox, 0700, err) < 0)
        return NULL;
    if (spec->python) {
        python_command(spec->python, command, &argv);
    } else {
        strings_add_take(&argv, installation_path(TRIAL_PROGRAM));
        strings_add(&argv, command);
    }
    strings_add(&argv, request_path);
    mounts_extend(&mounts, &preparation->mounts);
    if (role == ROLE_CHECKER)
        mounts_add(&mounts, preparation->exhibits_folder, MOUNT_READ);

    const char *cache = role == ROLE_CHECKER ? NULL : preparation->cache.folder;
    const struct child_spec child = {
        .argv = (const char *const *)argv.items,
        .folder = working_folder,
        .device = is_held ? spec->slot : NULL,
        .has_events = true,
        .log = spec->log,
        .search_path = spec->python ? spec->python->search_path : NULL,
        .toolkit = spec->python ? spec->python->toolkit : NULL,
        .confinement = &(struct confinement){spec->sandbox, &mounts, cache, outbox},
        .is_held = is_held,
        /* Libraries count the cores when they load, which is before the release. */
        .threads = is_held ? CPU_COUNT(spec->cores) : 0,
    };
    struct child *started = child_start(&child, err);
    preparation->unheard += started != NULL;
    return started;
}

int preparation_release_trial(const struct preparation *preparation, enum role role,
                              const struct trial_order *order, struct child *trial,
                              struct error *err)
{
    AUTO_FREE char *cores = cores_describe(preparation->spec.cores);

    if (write_request(preparation, role, order, trial->folder, err) < 0)
        return -1;
    child_release(trial, cores);
    return 0;
}

static void keep_refusal(struct preparation *preparation, const struct child *child)
{
    if (child && child->refusal && !preparation->refusal)
        preparation->refusal = xstrdup(child->refusal);
}

void preparation_end_trial(struct preparation *preparation, struct child *trial)
{
    const struct preparation_spec *spec = &preparation->spec;
    AUTO_FREE char *outbox = preparation_outbox(trial);

    keep_refusal(preparation, trial);
    preparation->unheard--;
    if (trial->passed == LIMIT_CACHE)
        package_cache_discard(&preparation->cache);
    if (spec->modules && preparation->shared.path) {
        AUTO_FREE char *scratch = file_folder_of(preparation->folder);

        shared_modules_offer(
            spec->modules,
            &(struct module_site){spec->python, spec->sandbox, preparation->shared.path, scratch},
            outbox);
    }
    file_remove_tree(trial->folder);
    file_remove_tree(outbox);
    child_destroy(trial);
}

/* The two digests are empty for what all packages of an environment share. */
static struct digest python_cache_key(const struct preparation_spec *spec, const char *problem,
                                      const char *solution, enum device_kind compiles_for)
{
    const struct toolchains *found = spec->toolchains;
    json_auto_t *key = json_pack(
        "[ss ssO ss? ss?s?s? s]", problem, solution, spec->python->interpreter,
        spec->python->version, spec->python->software, device_kind_names[spec->slot->kind],
        architecture_of(spec), found->cpu.text, found->of_kind[DEVICE_HOST].version,
        found->cxx.version, found->of_kind[compiles_for].version, found->headers.text);

    return json_doc_digest(key);
}

static int open_shared_modules(struct preparation *preparation, struct error *err)
{
    const struct preparation_spec *spec = &preparation->spec;
    const struct digest key = python_cache_key(spec, "", "", spec->slot->kind);

    if (!json_doc_at(spec->python->software, "libraries.flashinfer"))
        return 0;
    if (cache_entry_open(&preparation->shared, spec->cache_folder, CACHE_PYTHON, &key, "", err) <
            0 ||
        file_make_folder(preparation->shared.path, 0700, err) < 0)
        return -1;
    mounts_add(&preparation->mounts, preparation->shared.path, MOUNT_READ);
    json_object_set_new(preparation->request, "shared", json_string(preparation->shared.path));
    return 0;
}

static int start_python(struct preparation *preparation, struct error *err)
{
    const struct preparation_spec *spec = &preparation->spec;
    const struct digest key =
        python_cache_key(spec, spec->problem->digest.text, spec->solution->digest.text,
                         spec->solution->program.device);
    json_t *request = preparation->request;
    const char *digest;
    json_t *path;

    if (package_cache_open(&preparation->cache, spec->cache_folder, &key, err) < 0 ||
        (spec->sandbox->kind == SANDBOX_LANDLOCK &&
         package_cache_distrust(&preparation->cache, err) < 0) ||
        open_shared_modules(preparation, err) < 0 ||
        write_packed(preparation, "solution", &spec->solution->packed, &path, err) < 0)
        return -1;
    json_object_set_new(request, "solution", json_pack("{so}", "packed", path));
    json_object_set_new(request, "reference",
                        json_pack("{sO}", "device", json_doc_at(request, "device")));
    json_object_set_new(request, "cache", json_string(preparation->cache.folder));
    if (spec->slot->kind != DEVICE_HOST)
        json_object_set_new(request, "architecture", json_string(architecture_of(spec)));
    if (json_object_size(spec->inputs) > 0)
        json_object_set(request, "inputs", spec->inputs);
    json_object_foreach (spec->inputs, digest, path)
        mounts_add(&preparation->mounts, json_string_value(path), MOUNT_READ);
    mounts_extend(&preparation->mounts, &spec->python->mounts);

    struct child *front = preparation_start_child(preparation, ROLE_BUILDER, err);
    preparation->python_build = python_build_make(front);
    return front ? 0 : -1;
}

static const struct program *native_program(const struct preparation *preparation)
{
    const struct preparation_spec *spec = &preparation->spec;

    if (!json_doc_at(preparation->request, "solution"))
        return &spec->solution->program;
    return problem_reference(spec->problem, spec->slot->kind);
}

static void start_native(struct preparation *preparation)
{
    const struct preparation_spec *spec = &preparation->spec;
    AUTO_FREE char *folder = xasprintf("%s/build", preparation->folder);

    preparation->build = build_start(&(struct build_spec){
        .program = native_program(preparation),
        .toolchains = spec->toolchains,
        .architecture = architecture_of(spec),
        .cache_folder = spec->cache_folder,
        .scratch_folder = folder,
        .log = spec->log,
        .sandbox = spec->sandbox,
    });
}

static int begin(struct preparation *preparation, struct error *err)
{
    const struct preparation_spec *spec = &preparation->spec;
    json_t *problem;

    if (file_make_folder(preparation->folder, 0700, err) < 0 ||
        file_make_folder(preparation->exhibits_folder, 0700, err) < 0 ||
        write_packed(preparation, "problem", &spec->problem->packed, &problem, err) < 0)
        return -1;
    mounts_add(&preparation->mounts, preparation->shown_folder, MOUNT_READ);
    preparation->request = json_pack("{ss so sO}", "device", device_kind_names[spec->slot->kind],
                                     "problem", problem, "profile", spec->profile->document);
    if (spec->python)
        return start_python(preparation, err);
    start_native(preparation);
    return 0;
}

struct preparation *preparation_start(const struct preparation_spec *spec)
{
    struct preparation *preparation = xcalloc(1, sizeof(*preparation));

    preparation->spec = *spec;
    preparation->sandbox = *spec->sandbox;
    preparation->spec.sandbox = &preparation->sandbox;
    preparation->folder = xasprintf("%s/%s", spec->scratch_folder, nonce_make().text);
    preparation->shown_folder = xasprintf("%s/package", preparation->folder);
    preparation->exhibits_folder = xasprintf("%s/exhibits", preparation->folder);
    if (begin(preparation, &preparation->why) < 0)
        preparation->state = BUILD_FAULT;
    return preparation;
}

static void take_native(struct preparation *preparation, enum build_state state)
{
    const struct program *program = native_program(preparation);
    const bool solution = program == &preparation->spec.solution->program;
    const char *part = solution ? "solution" : "reference";

    keep_refusal(preparation, build_compiler(preparation->build));
    preparation->state = state;
    preparation->status = solution ? RUN_COMPILE_ERROR : RUN_INVALID_REFERENCE;
    if (state != BUILD_DONE) {
        error_set(&preparation->why, ERROR_FAILED, "%s", build_detail(preparation->build));
        if (state == BUILD_FAILED)
            error_wrap(&preparation->why, "the %s did not compile", part);
        return;
    }

    preparation->libraries[solution] = build_take_library(preparation->build);

    const char *library = preparation->libraries[solution].path;
    mounts_add(&preparation->mounts, library, MOUNT_READ);
    json_object_set_new(preparation->request, part,
                        json_pack("{ss ss ss*}", "library", library, "symbol", program->symbol,
                                  "device", solution ? NULL : device_kind_names[program->device]));
    if (solution)
        preparation->state = preparation->killed ? BUILD_FAILED : BUILD_RUNNING;
}

static void follow_native(struct preparation *preparation, struct loop *loop)
{
    while (preparation->build) {
        const enum build_state state = build_advance(preparation->build, loop);

        if (state == BUILD_RUNNING)
            return;
        take_native(preparation, state);
        build_destroy(preparation->build);
        preparation->build = NULL;
        if (preparation->state == BUILD_RUNNING)
            start_native(preparation);
    }
}

static void follow_python(struct preparation *preparation, struct loop *loop)
{
    struct python_build *build = &preparation->python_build;

    preparation->state = python_build_advance(build, loop, &preparation->status, &preparation->why);
    if (preparation->state == BUILD_RUNNING)
        return;

    /* A rehearsal may pass a limit that no trial would. The next build leaves it out. */
    const enum limit passed = build->front->passed;
    const bool again =
        passed != LIMIT_NONE && passed != LIMIT_CACHE && preparation->children == 1 &&
        preparation->spec.solution->program.kind == PROGRAM_PYTHON && !preparation->killed;
    preparation_end_trial(preparation, build->front);
    build->front = NULL;
    if (!again)
        return;
    *build =
        python_build_make(preparation_start_child(preparation, ROLE_BUILDER, &preparation->why));
    preparation->state = build->front ? BUILD_RUNNING : BUILD_FAULT;
    loop_wake_at(loop, clock_ms());
}

enum build_state preparation_advance(struct preparation *preparation, struct loop *loop)
{
    if (preparation->python_build.front)
        follow_python(preparation, loop);
    follow_native(preparation, loop);
    return preparation->state;
}

void preparation_kill(struct preparation *preparation)
{
    preparation->killed = true;
    if (preparation->build)
        build_kill(preparation->build);
    if (preparation->python_build.front)
        child_kill(preparation->python_build.front);
}

void preparation_destroy(struct preparation *preparation)
{
    if (!preparation)
        return;
    build_destroy(preparation->build);
    child_destroy(preparation->python_build.front);
    for (size_t i = 0; i < COUNT_OF(preparation->libraries); i++)
        cache_entry_close(&preparation->libraries[i]);
    /* What was compiled after a refusal must serve no rerun that knows nothing of it. */
    if (!preparation->refusal && preparation->unheard == 0)
        package_cache_trust(&preparation->cache);
    package_cache_close(&preparation->cache);
    cache_entry_close(&preparation->shared);
    file_remove_tree(preparation->folder);
    json_decref(preparation->request);
    mounts_free(&preparation->mounts);
    free(preparation->refusal);
    free(preparation->folder);
    free(preparation->shown_folder);
    free(preparation->exhibits_folder);
    free(preparation);
}

const char *preparation_detail(const struct preparation *preparation)
{
    return preparation->why.text;
}

const char *preparation_refusal(const struct preparation *preparation)
{
    return preparation->refusal;
}

enum run_status preparation_status(const struct preparation *preparation)
{
    return preparation->status;
}

#include "worker/compile/build.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/rerun/order.h"
#include "embedded/kernel_headers.h"

/* The compiler runs in SOURCES and is given only relative paths, so its command line is the same
 * wherever it runs, and can be part of the cache's key. */
#define SOURCES "src"
#define HEADERS "include"
#define LIBRARY "library.so"

enum {
    LIBRARY_BYTES_MAX = 1 << 30,
    SEAL_BYTES = 64,
    EXCERPT_BYTES_MAX = 1800
};

struct build {
    enum build_state state;
    struct child *compiler;
    int64_t deadline_ms;
    bool killed;
    char *folder;
    char *cache_folder;
    struct cache_entry library;
    struct error why;
};

static bool is_compiled(const char *path, enum device_kind device)
{
    for (const char *const *suffix = device_traits[device]->suffixes; *suffix; suffix++)
        if (text_ends_with(path, *suffix))
            return true;
    return false;
}

static int make_command(const struct build_spec *spec, struct strings *argv, struct error *err)
{
    const struct program *program = spec->program;
    const struct device_support *support = device_support[program->device];
    const char *compiler = spec->toolchains->of_kind[program->device].path;

    if (!compiler)
        return FAIL(err, "%s", support->missing_compiler);
    strings_add(argv, compiler);
    if (support->add_flags(spec->architecture, argv, err) < 0)
        return -1;
    strings_add(argv, "-I../" HEADERS);
    strings_add(argv, "-I.");
    strings_extend(argv, &program->device_flags);
    EACH (source, program->sources.entries)
        if (is_compiled(source->path, program->device))
            strings_add_take(argv,
                             xasprintf("%s%s", *source->path == '-' ? "./" : "", source->path));
    strings_add(argv, "-o");
    strings_add(argv, "../" LIBRARY);
    if (support->link_flag)
        strings_add(argv, support->link_flag);
    strings_extend(argv, &program->ld_flags);
    return 0;
}

static void add_to_key(struct buffer *key, const char *text)
{
    buffer_append(key, text ? text : "", text ? strlen(text) + 1 : 1);
}

static struct digest cache_key(const struct build_spec *spec, const struct strings *argv)
{
    AUTO(buffer_free) struct buffer key = {0};

    /* A GPU's compiler hands host code to the C compiler, so that one's version always counts. */
    add_to_key(&key, spec->toolchains->of_kind[DEVICE_HOST].version);
    add_to_key(&key, spec->toolchains->of_kind[spec->program->device].version);
    add_to_key(&key, spec->toolchains->cpu.text);
    add_to_key(&key, spec->toolchains->headers.text);
    for (size_t i = 0; i < COUNT_OF(embedded_kernel_headers); i++)
        add_to_key(&key, embedded_kernel_headers[i].data);
    EACH (word, *argv)
        add_to_key(&key, *word);
    files_pack(&spec->program->sources, &key);
    return digest_of(key.data, key.size);
}

static int write_headers(const char *folder, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(embedded_kernel_headers); i++) {
        const struct embedded *header = &embedded_kernel_headers[i];
        AUTO_FREE char *path =
            xasprintf("%s/" HEADERS "/%s/%s", folder,
                      text_equal(header->name, "dlpack.h") ? "dlpack" : "reprise", header->name);

        if (file_write(path, header->data, header->size, err) < 0)
            return -1;
    }
    return 0;
}

/* A cached library ends with the digest of what comes before it, which the loader ignores. */
static bool is_intact(const char *path)
{
    AUTO(buffer_free) struct buffer library = {0};
    struct error ignored;

    if (file_read(path, LIBRARY_BYTES_MAX + SEAL_BYTES, &library, &ignored) < 0 ||
        library.size < SEAL_BYTES)
        return false;

    const struct digest digest = digest_of(library.data, library.size - SEAL_BYTES);
    return memcmp(digest_hex(&digest), library.data + library.size - SEAL_BYTES, SEAL_BYTES) == 0;
}

static int start(struct build *build, const struct build_spec *spec, struct error *err)
{
    AUTO(strings_free) struct strings argv = {0};
    AUTO_FREE char *sources = xasprintf("%s/" SOURCES, build->folder);

    if (make_command(spec, &argv, err) < 0)
        return -1;

    const struct digest key = cache_key(spec, &argv);
    if (cache_entry_open(&build->library, spec->cache_folder, CACHE_BUILDS, &key, ".so", err) < 0)
        return -1;
    if (is_intact(build->library.path)) {
        build->state = BUILD_DONE;
        return 0;
    }
    if (write_headers(build->folder, err) < 0 ||
        files_write(&spec->program->sources, sources, err) < 0)
        return -1;

    const struct confinement confinement = {spec->sandbox, .writable = build->folder,
                                            .start_in = sources};
    build->compiler =
        child_start(&(struct child_spec){(const char *const *)argv.items, sources, .log = spec->log,
                                         .confinement = &confinement},
                    err);
    return build->compiler ? 0 : -1;
}

struct build *build_start(const struct build_spec *spec)
{
    struct build *build = xcalloc(1, sizeof(*build));

    build->folder = xstrdup(spec->scratch_folder);
    build->cache_folder = xstrdup(spec->cache_folder);
    build->deadline_ms = clock_ms() + BUILD_TIMEOUT_MS;
    if (start(build, spec, &build->why) < 0)
        build->state = BUILD_FAULT;
    return build;
}

/* Whole lines from the first error on: later errors tend to follow from it. */
static char *excerpt(const struct transcript *output)
{
    AUTO_FREE char *text = text_clean(buffer_text(&output->kept), output->kept.size, "\n\t");
    const char *first = strstr(text, "error:");

    while (first && first > text && first[-1] != '\n')
        first--;
    /* The linker gives its reasons first, and calls only its last line an error. */
    if (!first || text_starts_with(first, "collect2:"))
        return transcript_last(output, EXCERPT_BYTES_MAX);

    const size_t size = strnlen(first, EXCERPT_BYTES_MAX);
    const char *last = memrchr(first, '\n', size);
    return text_clean(first, last ? (size_t)(last - first) : size, "\n\t");
}

/* A compiler exits with the same status whether the code or the machine is at fault. */
bool build_shows_fault(const char *output)
{
    static const char *const signs[] = {
        "No space left on device",     "Disk quota exceeded",
        "Input/output error",          "Killed signal terminated program",
        "fatal error: cannot execute", "Failed to preprocess host compiler properties",
        "unsupported GNU version",     "Unsupported gpu architecture",
    };

    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(output, signs[i]))
            return true;
    return false;
}

static bool machine_is_at_fault(const struct child *compiler)
{
    AUTO_FREE char *end = transcript_last(&compiler->output, 64 << 10);

    return compiler->passed == LIMIT_NONE &&
           (compiler->warden_lost || WIFSIGNALED(compiler->wait_status) || build_shows_fault(end));
}

/* A copy, since the library must be whole on the disk before it has its name. */
static enum build_state publish(struct build *build)
{
    AUTO_FREE char *made = xasprintf("%s/" LIBRARY, build->folder);
    AUTO(buffer_free) struct buffer library = {0};
    struct stat status;

    /* A link would have us read, for the package, what the sandbox hides from it. */
    if (lstat(made, &status) < 0 || !S_ISREG(status.st_mode)) {
        error_set(&build->why, ERROR_KERNEL, "the compiler made no library");
        return BUILD_FAILED;
    }
    /* After a refusal it may be another library, so it gets a key that no later build asks for. */
    if (build->compiler->refusal) {
        const struct nonce nonce = nonce_make();
        const struct digest key = digest_of(nonce.text, strlen(nonce.text));

        cache_entry_close(&build->library);
        if (cache_entry_open(&build->library, build->cache_folder, CACHE_BUILDS, &key, ".so",
                             &build->why) < 0)
            return BUILD_FAULT;
    }
    /* Another build was first. A sandbox that was given its file would lose one that is replaced.
     */
    if (is_intact(build->library.path))
        return BUILD_DONE;
    if (file_read(made, LIBRARY_BYTES_MAX, &library, &build->why) < 0)
        return BUILD_FAULT;

    const struct digest digest = digest_of(library.data, library.size);
    buffer_append(&library, digest_hex(&digest), SEAL_BYTES);
    if (file_replace(build->library.path, library.data, library.size, 0500, &build->why) < 0)
        return BUILD_FAULT;
    return BUILD_DONE;
}

static enum build_state conclude(struct build *build)
{
    const struct child *compiler = build->compiler;

    if (build->killed)
        return BUILD_FAILED;
    if (compiler->wait_status == 0 && compiler->passed == LIMIT_NONE && !compiler->warden_lost)
        return publish(build);

    AUTO_FREE char *text = excerpt(&compiler->output);
    AUTO_FREE char *how = child_describe(compiler);
    error_set(&build->why, ERROR_KERNEL, "the compiler %s%s%s", how, *text ? ":\n" : "", text);
    return machine_is_at_fault(compiler) ? BUILD_FAULT : BUILD_FAILED;
}

enum build_state build_advance(struct build *build, struct loop *loop)
{
    if (build->state != BUILD_RUNNING)
        return build->state;
    if (child_advance(build->compiler, loop)) {
        build->state = conclude(build);
        if (build->state == BUILD_FAILED && child_is_excused(build->compiler, &build->why))
            build->state = BUILD_FAULT;
    } else if (!build->killed && clock_ms() >= build->deadline_ms) {
        build_kill(build);
        error_set(&build->why, ERROR_KERNEL, "the compiler did not end within %s",
                  text_span(BUILD_TIMEOUT_MS).text);
    } else if (!build->killed) {
        loop_wake_at(loop, build->deadline_ms);
    }
    return build->state;
}

void build_kill(struct build *build)
{
    if (build->state != BUILD_RUNNING)
        return;
    child_kill(build->compiler);
    build->killed = true;
    error_set(&build->why, ERROR_FAILED, "the compiler was stopped");
}

void build_destroy(struct build *build)
{
    if (!build)
        return;
    child_destroy(build->compiler);
    file_remove_tree(build->folder);
    free(build->folder);
    free(build->cache_folder);
    cache_entry_close(&build->library);
    free(build);
}

struct cache_entry build_take_library(struct build *build)
{
    const struct cache_entry library = build->library;

    build->library = (struct cache_entry){0};
    return library;
}

const struct child *build_compiler(const struct build *build)
{
    return build->compiler;
}

const char *build_detail(const struct build *build)
{
    return build->why.text;
}

#include "worker/sandbox/child.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "worker/installed/headers.h"
#include "worker/installed/search_path.h"
#include "worker/sandbox/cgroup.h"
#include "worker/sandbox/warden/warden.h"

enum {
    BLOCK_BYTES = 64 << 10,
    TURN_BLOCKS_MAX = 16, /* As much as the largest pipe holds. */
    RUN_EVENTS_BYTES_MAX = 1 << 20,
    RUN_TAIL_BYTES = 1000
};

#define BLINDNESS                                                                                 \
    "the warden may not read its programs' memory, as when Yama's kernel.yama.ptrace_scope is 2 " \
    "or 3"

static bool has_namespaces(const struct child_spec *spec)
{
    return spec->confinement && spec->confinement->sandbox->kind == SANDBOX_BUBBLEWRAP;
}

static void inherit(const char *const *variables, struct strings *environment)
{
    for (; *variables; variables++) {
        const char *value = getenv(*variables);

        if (value)
            strings_add_take(environment, xasprintf("%s=%s", *variables, value));
    }
}

static void make_environment(const struct child_spec *spec, struct strings *environment)
{
    static const char *const inherited[] = {"LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS",
                                            "LSAN_OPTIONS", NULL};
    const char *scratch = has_namespaces(spec) ? SANDBOX_SCRATCH : spec->folder;

    inherit(inherited, environment);
    inherit(headers_variables, environment);
    strings_add_take(environment, xasprintf("PATH=%s", spec->search_path ? spec->search_path
                                                                         : search_path_ours()));
    strings_add_take(environment, xasprintf("HOME=%s", scratch));
    strings_add_take(environment, xasprintf("TMPDIR=%s", scratch));
    if (spec->threads > 0)
        strings_add_take(environment, xasprintf("OMP_NUM_THREADS=%d", spec->threads));
    /* Python libraries ask for it, and a user from a directory service has no name in a sandbox. */
    strings_add(environment, "USER=reprise");
    FOR_DEVICE_KINDS (kind) {
        const struct device_support *support = device_support[kind];
        const char *id = spec->device && spec->device->kind == kind ? spec->device->id : "";

        if (kind == DEVICE_CUDA && spec->toolkit)
            strings_add_take(environment,
                             xasprintf("%s=%s", support->toolkit_variable, spec->toolkit));
        else
            inherit((const char *const[]){support->toolkit_variable, NULL}, environment);
        if (support->visible_variable)
            strings_add_take(environment, xasprintf("%s=%s", support->visible_variable, id));
    }
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Only our end does not block. */
static int open_pipe(int *ours, int *theirs, struct error *err)
{
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot make a pipe");
    *ours = fds[0];
    *theirs = fds[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) < 0 ? FAIL_ERRNO(err, "cannot set up a pipe") : 0;
}

static int open_input(int *ours, int *theirs, struct error *err)
{
    int fds[2];

    if (pipe2(fds, O_CLOEXEC) < 0)
        return FAIL_ERRNO(err, "cannot make a pipe");
    *theirs = fds[0];
    *ours = fds[1];
    return 0;
}

/* Fills in the warden's socket and the cgroup, which the caller closes either way. */
static int confine(struct child *child, const struct child_spec *spec, struct process_spec *process,
                   struct error *err)
{
    const struct sandbox *sandbox = spec->confinement->sandbox;
    int fds[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return FAIL_ERRNO(err, "cannot make a socket");
    child->limits = sandbox->limits;
    child->warden_fd = fds[0];
    process->extra_fds[WARDEN_SOCKET_FD - PROCESS_EXTRA_FD] = fds[1];
    /* Without namespaces, the warden must live to end the rest when our socket closes. */
    process->outlives_us = !has_namespaces(spec);
    if (spec->confinement->start_in)
        process->folder = spec->confinement->start_in;
    if (!sandbox->cgroup)
        return 0;
    child->cgroup = cgroup_make(sandbox->cgroup, &sandbox->limits, err);
    if (!child->cgroup)
        return -1;

    AUTO_FREE char *path = xasprintf("%s/cgroup.procs", child->cgroup);
    process->cgroup_fd = open(path, O_WRONLY | O_CLOEXEC);
    return process->cgroup_fd < 0 ? FAIL_ERRNO(err, "cannot open %s", path) : 0;
}

static void close_passed(struct process_spec *process)
{
    const int fds[] = {process->input_fd, process->output_fd, process->extra_fds[0],
                       process->extra_fds[1], process->cgroup_fd};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] > 0)
            close(fds[i]);
}

struct child *child_start(const struct child_spec *spec, struct error *err)
{
    AUTO(strings_free) struct strings environment = {0};
    AUTO(strings_free) struct strings argv = {0};
    AUTO(close_passed) struct process_spec process = {.folder = spec->folder, .cores = spec->cores};
    struct child *child = xcalloc(1, sizeof(*child));

    *child = (struct child){.folder = xstrdup(spec->folder),
                            .passed = LIMIT_NONE,
                            .output_fd = -1,
                            .event_fd = -1,
                            .warden_fd = -1,
                            .release_fd = -1,
                            .log = spec->log};
    if (open_pipe(&child->output_fd, &process.output_fd, err) < 0 ||
        (spec->has_events && open_pipe(&child->event_fd, &process.extra_fds[0], err) < 0) ||
        (spec->is_held && open_input(&child->release_fd, &process.input_fd, err) < 0) ||
        (spec->confinement && confine(child, spec, &process, err) < 0))
        goto fail;
    make_environment(spec, &environment);
    if (spec->confinement)
        confinement_command(spec->confinement, spec->device, spec->folder, &argv);
    for (const char *const *word = spec->argv; *word; word++)
        strings_add(&argv, *word);
    process.argv = (const char *const *)argv.items;
    process.environment = (const char *const *)environment.items;
    process.error_fd = process.output_fd;
    child->pid = process_start(&process, err);
    if (child->pid > 0)
        return child;
fail:
    child_destroy(child);
    return NULL;
}

static void drain(int *fd, struct buffer *into)
{
    char block[BLOCK_BYTES];

    for (int i = 0; i < TURN_BLOCKS_MAX && *fd >= 0; i++) {
        const ssize_t got = read(*fd, block, sizeof(block));

        if (got < 0)
            return;
        if (got == 0)
            close_fd(fd);
        buffer_append(into, block, (size_t)got);
    }
}

static char *describe_refusal(const struct warden_report *report)
{
    AUTO_FREE char *lack =
        text_clean(report->lack, strnlen(report->lack, sizeof(report->lack)), "");

    if (report->is_blind)
        return xstrdup("the package ran under Landlock, where " BLINDNESS);
    return *lack ? xasprintf("the package ran under Landlock and asked for %s, which bubblewrap "
                             "would have given or hidden",
                             lack)
                 : NULL;
}

static void take_report(struct child *child)
{
    struct warden_report report;

    if (recv(child->warden_fd, &report, sizeof(report), MSG_DONTWAIT) == sizeof(report) &&
        report.passed <= LIMIT_NONE) {
        /* One that is still held has run none of a package's code. */
        child->refusal = child->release_fd < 0 ? describe_refusal(&report) : NULL;
        child->warden_blind = report.is_blind;
        child->wait_status = report.wait_status;
        if (child->passed == LIMIT_NONE)
            child->passed = report.passed;
    } else if (child->pid == 0) {
        child->warden_lost = true;
    } else {
        return;
    }
    child->is_over = true;
    if (child->cgroup && cgroup_ran_out_of_memory(child->cgroup))
        child->passed = LIMIT_MEMORY;
}

static void take_output(struct child *child)
{
    AUTO(buffer_free) struct buffer printed = {0};

    drain(&child->output_fd, &printed);
    if (printed.size == 0)
        return;
    transcript_add(&child->output, printed.data, printed.size);
    if (child->log)
        transcript_add(child->log, printed.data, printed.size);
    child->printed_bytes += (int64_t)printed.size;
    if (child->warden_fd >= 0 && child->printed_bytes > child->limits.most[LIMIT_OUTPUT]) {
        child->passed = LIMIT_OUTPUT;
        child_kill(child);
    }
}

bool child_advance(struct child *child, struct loop *loop)
{
    /* Asked before reading, so that nothing it wrote is left behind. The end of a pipe proves
     * nothing: a process that left the group may hold it open. */
    if (child->pid > 0 && process_ended(child->pid, child->is_over ? NULL : &child->wait_status))
        child->pid = 0;
    if (child->warden_fd >= 0 && !child->is_over)
        take_report(child);
    child->is_over |= child->pid == 0;
    drain(&child->event_fd, &child->events);
    take_output(child);
    if (child->pid == 0) {
        close_fd(&child->event_fd);
        close_fd(&child->output_fd);
        return true;
    }
    loop_watch(loop, child->event_fd, POLLIN);
    loop_watch(loop, child->output_fd, POLLIN);
    if (!child->is_over)
        loop_watch(loop, child->warden_fd, POLLIN);
    return false;
}

/* They fit in the pipe; and a child that has died is found by child_advance(). */
void child_release(struct child *child, const char *words)
{
    (void)!write(child->release_fd, words, strlen(words));
    close_fd(&child->release_fd);
}

bool child_is_hung(const struct child *child)
{
    return child->killed_ms && !child->is_over && clock_ms() >= child->killed_ms + CHILD_HUNG_MS;
}

void child_kill(struct child *child)
{
    if (!child->killed_ms)
        child->killed_ms = clock_ms();
    /* The warden stays until the last process is gone, so its end means a free device. */
    if (child->warden_fd >= 0)
        shutdown(child->warden_fd, SHUT_WR);
    else if (child->pid > 0)
        process_kill(child->pid);
}

void child_destroy(struct child *child)
{
    if (!child)
        return;
    child_kill(child);
    close_fd(&child->output_fd);
    close_fd(&child->event_fd);
    close_fd(&child->warden_fd);
    close_fd(&child->release_fd);
    free(child->folder);
    free(child->refusal);
    if (child->cgroup)
        rmdir(child->cgroup);
    free(child->cgroup);
    transcript_free(&child->output);
    buffer_free(&child->events);
    free(child);
}

char *child_describe(const struct child *child)
{
    if (child->passed != LIMIT_NONE)
        return xasprintf("went past the %s limit of %s", limit_names[child->passed],
                         limit_describe(&child->limits, child->passed).text);
    return xasprintf("%s%s", child->warden_lost ? "lost its sandbox, which " : "",
                     process_describe(child->wait_status).text);
}

bool child_is_excused(const struct child *child, struct error *why)
{
    if (child->passed != LIMIT_NONE || !child->refusal)
        return false;
    error_wrap(why, "%s", child->refusal);
    why->code = ERROR_FAILED;
    return true;
}

static int wait_for(struct child *child, const char *name, int64_t timeout_ms, struct error *err)
{
    AUTO(loop_close) struct loop loop = {0};
    const int64_t deadline_ms = clock_ms() + timeout_ms;

    while (!child_advance(child, &loop)) {
        if (clock_ms() >= deadline_ms || child->events.size > RUN_EVENTS_BYTES_MAX)
            return FAIL(err, "%s did not answer within %s and 1 MiB", name,
                        text_span(timeout_ms).text);
        (void)poll(loop.watched.items, loop.watched.count, loop.watched.count ? 100 : 1);
        loop.watched.count = 0;
    }
    if (child->warden_blind)
        return FAIL(err, BLINDNESS);
    if (child->wait_status == 0 && child->passed == LIMIT_NONE && !child->warden_lost)
        return 0;

    AUTO_FREE char *how = child_describe(child);
    AUTO_FREE char *tail = transcript_last(&child->output, RUN_TAIL_BYTES);
    if (child->warden_lost && *tail)
        return FAIL(err, "%s", tail);
    return FAIL(err, "%s %s%s%s", name, how, *tail ? ": " : "", tail);
}

static char *make_scratch(struct error *err)
{
    const char *named = getenv("TMPDIR");
    AUTO_FREE char *parent = file_absolute(named && file_is_folder(named) ? named : "/tmp");
    char *folder = xasprintf("%s/reprise-XXXXXX", parent);

    if (mkdtemp(folder))
        return folder;
    error_set_errno(err, "cannot make a folder in %s", parent);
    free(folder);
    return NULL;
}

int child_run(struct child_spec spec, int64_t timeout_ms, struct buffer *events, struct error *err)
{
    const bool needs_scratch = spec.confinement && !has_namespaces(&spec);
    AUTO_FREE char *scratch = needs_scratch ? make_scratch(err) : NULL;

    spec.folder = needs_scratch ? scratch : "/";

    struct child *child = spec.folder ? child_start(&spec, err) : NULL;
    const int result = child ? wait_for(child, spec.argv[0], timeout_ms, err) : -1;
    if (result == 0 && events)
        buffer_append(events, buffer_text(&child->events), child->events.size);
    child_destroy(child);
    if (scratch)
        file_remove_tree(scratch);
    return result;
}

#include <sys/epoll.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/cli/command.h"
#include "common/rerun/slot.h"
#include "tests/bench/simulator/worker.h"

enum {
    WORKERS_MAX = 4096,
    EVENTS_MAX = 256
};

struct run {
    struct simulation simulation;
    struct loop loop;
    LIST(struct worker *) workers;
    int64_t jobs;
    int64_t until_ms;
};

static void run_free(struct run *run)
{
    EACH (worker, run->workers)
        worker_destroy(*worker);
    free(run->workers.items);
    if (run->simulation.epoll_fd > 0)
        close(run->simulation.epoll_fd);
    script_free(&run->simulation.script);
    strings_free(&run->simulation.endpoints);
    loop_close(&run->loop);
}

static int read_fleet(const struct arguments *arguments, struct simulation *simulation,
                      struct error *err)
{
    const char *prefix = argument_text(arguments, "name");

    *simulation = (struct simulation){.prefix = prefix ? prefix : "simulated",
                                      .workers = 1,
                                      .slots = 8,
                                      .window = RESULTS_UNDER_WAY_MAX,
                                      .script.latency_ns = 5000,
                                      .journal = stdout};
    return argument_integer(arguments, "workers", 1, WORKERS_MAX, &simulation->workers, err);
}

static int read_run(const struct arguments *arguments, struct run *run, struct error *err)
{
    static const char *const details[] = {"none", "cases", "apart", NULL};
    struct simulation *simulation = &run->simulation;
    int64_t span_ms = INT64_MAX / 2;
    int detail = DETAIL_CASES;

    run->jobs = INT64_MAX;
    if (read_fleet(arguments, simulation, err) < 0 ||
        argument_integer(arguments, "slots", 1, SLOTS_MAX, &simulation->slots, err) < 0 ||
        argument_integer(arguments, "window", 1, SLOTS_MAX, &simulation->window, err) < 0 ||
        argument_integer(arguments, "job-ms", 0, 600000, &simulation->job_ms, err) < 0 ||
        argument_integer(arguments, "latency-ns", 100, INT32_MAX, &simulation->script.latency_ns,
                         err) < 0 ||
        argument_integer(arguments, "jobs", 1, INT32_MAX, &run->jobs, err) < 0 ||
        argument_choice(arguments, "progress", details, &detail, err) < 0 ||
        argument_span_ms(arguments, "for", &span_ms, err) < 0)
        return -1;
    run->until_ms = clock_ms() + span_ms;
    simulation->detail = (enum detail)detail;
    simulation->coordinator_key = argument_text(arguments, "coordinator-key");
    argument_list(arguments, "coordinator", &simulation->endpoints);
    if (simulation->endpoints.count == 0 || !simulation->coordinator_key ||
        !link_key_is_valid(simulation->coordinator_key))
        return FAIL_AS(err, ERROR_USAGE, "give --coordinator, and its key as --coordinator-key");
    return 0;
}

/* Returns 1 while any worker has yet to leave. */
static int serve(struct run *run, struct error *err)
{
    struct simulation *simulation = &run->simulation;
    const bool was_stopping = simulation->stopping;
    struct epoll_event events[EVENTS_MAX];
    const int ready = epoll_wait(simulation->epoll_fd, events, EVENTS_MAX, 0);
    int64_t due_ns = INT64_MAX;

    for (int i = 0; i < ready; i++)
        if (worker_serve(events[i].data.ptr, err) < 0)
            return -1;
    simulation->stopping = run->loop.stop_requests > 0 || clock_ms() >= run->until_ms ||
                           simulation->acknowledged >= run->jobs;

    const int64_t now_ns = clock_ns();
    EACH (worker, run->workers) {
        if ((worker_due_ns(*worker) <= now_ns || simulation->stopping != was_stopping) &&
            worker_serve(*worker, err) < 0)
            return -1;
        if (worker_due_ns(*worker) < due_ns)
            due_ns = worker_due_ns(*worker);
    }
    if (fflush(simulation->journal) != 0)
        return FAIL_ERRNO(err, "cannot write the journal");
    loop_watch(&run->loop, simulation->epoll_fd, POLLIN);
    loop_wake_at(&run->loop, due_ns / 1000000 + 1);
    return due_ns != INT64_MAX;
}

static int run_workers(const struct arguments *arguments, struct error *err)
{
    AUTO(run_free) struct run run = {0};
    int serving = 0;

    if (read_run(arguments, &run, err) < 0 || loop_open(&run.loop, err) < 0)
        return -1;
    /* czmq allows 1,024 sockets by default, and a closed one lingers beside its successor. */
    setenv("ZSYS_MAX_SOCKETS", "16384", 1);
    run.simulation.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (run.simulation.epoll_fd < 0)
        return FAIL_ERRNO(err, "cannot make an epoll set");
    for (int64_t i = 0; i < run.simulation.workers; i++)
        *LIST_ADD(&run.workers) = worker_new(&run.simulation, i);
    while (run.loop.stop_requests < 2 && (serving = serve(&run, err)) > 0)
        loop_wait(&run.loop);
    return serving > 0 ? FAIL(err, "stopped before every result was answered") : serving;
}

static int print_identities(const struct arguments *arguments, struct error *err)
{
    struct simulation simulation;

    if (read_fleet(arguments, &simulation, err) < 0)
        return -1;
    for (int64_t i = 0; i < simulation.workers; i++) {
        const struct pose pose = pose_make(simulation.prefix, i);
        json_auto_t *identity = pose_identity(&pose);
        AUTO_FREE char *line = json_doc_canonical_text(identity);

        puts(line);
    }
    return EXIT_DONE;
}

static const struct option fleet_options[] = {
    {"workers", "N", "how many (default 1)"},
    {"name", "PREFIX", "they are PREFIX-0 and so on, and have keys by name (default simulated)"},
    {0},
};

static const struct command identities_command = {
    .name = "identities",
    .operands = "",
    .summary = "Print a line for each worker, to give to `reprise workers approve`",
    .options = {fleet_options},
    .run = print_identities,
};

static const struct command run_command = {
    .name = "run",
    .operands = "",
    .summary = "Run the workers, and write their journal to standard output",
    .details = "At SIGTERM, or at either limit, they hand back unfinished jobs, and leave when\n"
               "every result is answered. A second SIGTERM does not wait for that.",
    .options = {fleet_options,
                OPTIONS(
                    {"coordinator", "ENDPOINT", "several are tried in turn", true},
                    {"coordinator-key", "KEY", "the coordinator's public key"},
                    {"slots", "N", "of each worker (default 8)"},
                    {"job-ms", "N", "how long a job takes (default 0)"},
                    {"window", "N", "results under way at once (default 4, as a real worker)"},
                    {"latency-ns", "N", "what every case measures (default 5000)"},
                    {"progress", "DETAIL", "none, cases (the default) or apart: a message each"},
                    {"jobs", "N", "stop once this many results are acknowledged"},
                    {"for", "TIME", "stop after this long"})},
    .run = run_workers,
};

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {&identities_command, &run_command, NULL};

    return command_main("reprise-simulator", "Simulated workers, for benchmarks and soak tests",
                        commands, argc, argv);
}

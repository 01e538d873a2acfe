#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/cli/command.h"
#include "common/service/exporter.h"
#include "common/service/notifier.h"
#include "coordinator/daemon/monitoring.h"
#include "coordinator/daemon/settings.h"

enum {
    SPARE_BYTES = 16 << 20,
    LOG_BUFFER_BYTES = 64 << 10,
};

/* For jemalloc, which would keep what a burst has freed for ten seconds. */
const char *malloc_conf = "dirty_decay_ms:2000";

/* Each worker takes a descriptor. And a busy turn frees what the next needs again, which would
 * otherwise go back to the system and be faulted in page by page. */
static void provide_for_a_fleet(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    mallopt(M_TRIM_THRESHOLD, SPARE_BYTES);
    mallopt(M_MMAP_THRESHOLD, SPARE_BYTES / 4);
}

static int print_key(const char *path, struct error *err)
{
    struct link_keys keys;

    if ((!file_exists(path) && link_keys_create(path, err) < 0) ||
        link_keys_load(path, &keys, err) < 0)
        return -1;
    puts(keys.public_key.text);
    return EXIT_DONE;
}

static void tell_systemd(struct notifier *notifier, struct leader *leader, struct loop *loop)
{
    AUTO(buffer_free) struct buffer words = {0};

    (void)monitoring_describe(leader, &words);
    notifier_status(notifier, buffer_text(&words));
    notifier_feed(notifier, loop);
}

/* It is ready once it listens: a standby, and one that waits for the database, are at work too. */
static int serve(struct leader *leader, struct exporter *exporter, struct loop *loop,
                 struct error *err)
{
    static char log_buffer[LOG_BUFFER_BYTES];
    struct notifier notifier = {0};
    int going;

    /* A busy turn logs hundreds of lines. */
    (void)setvbuf(stderr, log_buffer, _IOFBF, sizeof(log_buffer));
    notifier_ready(&notifier);
    while ((going = leader_step(leader, loop, err)) > 0) {
        exporter_serve(exporter, loop);
        tell_systemd(&notifier, leader, loop);
        (void)fflush(stderr);
        loop_wait(loop);
        if (loop->reload_requested) {
            loop->reload_requested = false;
            notifier_reloading();
            log_info("reloading: connecting to the database anew");
            leader_reconnect(leader);
            notifier_ready(&notifier);
        }
    }
    notifier_stopping();
    if (going == 0)
        log_info("stopped");
    return going;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *key_path = argument_text(arguments, "key");
    AUTO(coordinator_settings_free) struct coordinator_settings given = {0};
    AUTO(loop_close) struct loop loop = {0};

    if (!key_path)
        return FAIL_AS(err, ERROR_USAGE, "missing --key FILE");
    if (argument_flag(arguments, "init"))
        return print_key(key_path, err);
    if (coordinator_settings_read(arguments, &given, err) < 0)
        return -1;

    AUTO_FREE char *key_folder = file_folder_of(key_path);
    AUTO_FREE char *beside_key = xasprintf("%s/vetoes", key_folder);
    struct leader_settings settings = {
        given.database.count ? given.database.items[0] : NULL, &given.listen,
        .lease_ms = given.lease_ms, .keep_logs_ms = given.keep_logs_ms,
        .veto_folder = argument_text(arguments, "vetoes") ?: beside_key};
    if (!file_exists(key_path))
        return FAIL(err, "there is no key %s; make it with --init", key_path);
    if (loop_open(&loop, err) < 0 || link_keys_load(key_path, &settings.keys, err) < 0)
        return -1;
    loop_take_reloads(&loop);
    provide_for_a_fleet();

    struct leader *leader = leader_open(&settings, err);
    const struct exporter_spec spec = {given.metrics.count ? given.metrics.items[0] : NULL,
                                       COORDINATOR_METRICS, leader, monitoring_write_metrics,
                                       monitoring_describe};
    struct exporter *exporter = leader ? exporter_open(&spec, err) : NULL;
    const int result = exporter ? serve(leader, exporter, &loop, err) : -1;
    exporter_close(exporter);
    leader_close(leader);
    return result;
}

static const struct command command = {
    .name = "",
    .operands = "",
    .summary = "Lease rerun jobs to workers, judge their results, and raise levels",
    .details = "Of several coordinators on one database, one leads and the others stand by.\n"
               "SIGHUP makes it connect to the database anew, with libpq's files read again.",
    .options = {OPTIONS(
        {"key", "FILE", "the coordinator's secret key"},
        {"init", NULL, "make the key unless it exists, print its public half, and exit"},
        {"listen", "ENDPOINT", "where workers connect (default " COORDINATOR_ENDPOINT ")", true},
        {"database", "URL", "the database (default REPRISE_DATABASE_URL, else libpq's)"},
        {"database-file", "FILE", "the same from a file, which keeps a password out of sight"},
        {"vetoes", "DIR", "for a copy of each veto (default vetoes, beside the key)"},
        {"config", "FILE", "`name = value` lines for listen and the three below; options win"},
        {"metrics", "ADDRESS",
         "of /metrics and /healthz, or off (default " COORDINATOR_METRICS ")"},
        {"lease", "TIME", "how long a silent worker keeps its attempts (default 30s)"},
        {"keep-logs", "TIME",
         "of attempts, with their progress, or forever (default " COORDINATOR_KEEP_LOGS ")"})},
    .run = run,
};

int main(int argc, char **argv)
{
    static const struct command *const commands[] = {&command, NULL};

    return command_main("reprise-coordinator", command.summary, commands, argc, argv);
}

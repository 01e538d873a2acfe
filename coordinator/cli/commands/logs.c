#include <inttypes.h>
#include <string.h>

#include "coordinator/cli/follow.h"
#include "coordinator/store/states.h"
#include "proto/message.h"

struct log_event {
    int64_t attempt_id, trial, case_index;
    const char *phase, *status;
    double latency_ns;
};

static const struct field event_fields[] =
    TABLE_OF(FIELD(log_event, attempt_id, .unprinted = true), FIELD(log_event, phase),
             FIELD(log_event, trial), FIELD_AS("case", log_event, case_index),
             FIELD(log_event, status), FIELD(log_event, latency_ns));

struct log_attempt {
    int64_t id, slot;
    enum attempt_status state;
    const char *worker, *outcome, *detail, *leased_at, *log;
    LIST(struct log_event) progress;
    bool pruned;
};

static const struct field attempt_fields[] =
    TABLE_OF(FIELD(log_attempt, id), FIELD(log_attempt, worker), FIELD(log_attempt, slot),
             FIELD(log_attempt, state, .names = attempt_status_names), FIELD(log_attempt, outcome),
             FIELD(log_attempt, detail), FIELD(log_attempt, leased_at),
             FIELD_OF_LIST(log_attempt, progress, event_fields), FIELD(log_attempt, log),
             FIELD(log_attempt, pruned));

struct log_job {
    int64_t id, records, faults, follows_job_id;
    enum job_status state;
    const char *campaign, *hardware, *profile, *problem_digest, *solution_digest;
    LIST(struct log_attempt) attempts;
};

static const struct field job_fields[] = TABLE_OF(
    FIELD(log_job, id), FIELD(log_job, campaign), FIELD(log_job, state, .names = job_status_names),
    FIELD(log_job, hardware), FIELD(log_job, profile), FIELD(log_job, problem_digest),
    FIELD(log_job, solution_digest), FIELD(log_job, records), FIELD(log_job, faults),
    FIELD(log_job, follows_job_id), FIELD_OF_LIST(log_job, attempts, attempt_fields));

/* How much of an attempt has been printed. */
struct place {
    bool begun;
    size_t events;
    size_t log_bytes;
    bool ended;
};

struct log_reader {
    int64_t id;
    bool follows;
    bool prints;
    bool has_looked;
    struct arena arena;
    struct log_job job; /* As last read. */
    LIST(struct place) places;
};

static void reader_free(struct log_reader *reader)
{
    arena_clear(&reader->arena);
    free(reader->places.items);
}

static void print_event(const struct log_event *event)
{
    if (text_equal(event->phase, "case"))
        command_print("  trial %" PRId64 ", case %" PRId64 ": %s %s\n", event->trial,
                      event->case_index, event->status ?: "ended",
                      cli_latency(event->latency_ns).text);
    else if (event->trial > 0)
        command_print("  trial %" PRId64 " %s\n", event->trial,
                      text_equal(event->phase, "trial") ? "ended" : event->phase);
    else
        command_print("  %s\n", event->phase);
}

/* While more may come, an unfinished line is held back: it may end within a character. */
static void print_log(const char *log, bool whole, struct place *place)
{
    const char *start = log + strnlen(log, place->log_bytes);
    const char *last_break = strrchr(start, '\n');
    const size_t size = whole ? strlen(start) : last_break ? (size_t)(last_break + 1 - start) : 0;

    if (size > 0)
        command_print("%.*s%s", (int)size, start, start[size - 1] == '\n' ? "" : "\n");
    place->log_bytes += size;
}

static void print_news(const struct log_attempt *attempt, bool follows, struct place *place)
{
    const char *outcome = attempt->outcome;
    AUTO_FREE char *state = xasprintf("%s%s%s", outcome ?: attempt_status_names[attempt->state],
                                      attempt->detail ? ": " : "", attempt->detail ?: "");

    if (!place->begun)
        command_print("Attempt %" PRId64 " on %s/%" PRId64 ", leased %.19sZ: %s\n", attempt->id,
                      attempt->worker, attempt->slot, attempt->leased_at, state);
    if (!place->begun && attempt->pruned)
        command_say("  ", "Its progress and log were pruned after the coordinator's keep-logs.");
    for (; place->events < attempt->progress.count; place->events++)
        print_event(&attempt->progress.items[place->events]);
    print_log(attempt->log, outcome || !follows, place);
    if (outcome && place->begun && !place->ended)
        command_print("Attempt %" PRId64 " ended: %s\n", attempt->id, state);
    place->begun = true;
    place->ended = outcome != NULL;
}

static void print_state(const struct log_job *job)
{
    command_say("", "Job %" PRId64 " of campaign %s is %s.", job->id, job->campaign,
                job_status_names[job->state]);
}

/* In this order, so that what has ended is read whole. */
static int read_job(struct log_reader *reader, struct store *store, struct error *err)
{
    const struct param id = P_INTEGER(reader->id);
    struct arena *arena = &reader->arena;
    struct log_job *job = &reader->job;
    LIST(struct log_event) events = {0};
    AUTO_BATCH(batch);

    arena_clear(arena);
    const struct rows *found =
        batch_read(batch, FIRST_ROW(arena, job_fields, job), SQL_JOB_GET, id);
    batch_read(batch, ALL_ROWS(arena, attempt_fields, &job->attempts), SQL_JOB_ATTEMPTS, id,
               P_INTEGER(LOG_HEAD_BYTES));
    batch_read(batch, ALL_ROWS(arena, event_fields, &events), SQL_JOB_PROGRESS, id);
    if (store_run(store, batch, err) < 0)
        return -1;
    if (rows_count(found) == 0)
        return FAIL_AS(err, ERROR_NOT_FOUND,
                       "there is no job %" PRId64
                       "; `reprise explain RECORD` names a record's jobs",
                       reader->id);
    EACH (attempt, job->attempts)
        EACH (event, events)
            if (event->attempt_id == attempt->id && attempt->progress.count++ == 0)
                attempt->progress.items = event;
    return 0;
}

static int look(void *context, struct store *store, struct error *err)
{
    struct log_reader *reader = context;
    const struct log_job *job = &reader->job;

    if (read_job(reader, store, err) < 0)
        return -1;

    const bool goes_on = job->state == JOB_IS_QUEUED || job->state == JOB_IS_LEASED;
    if (!reader->prints)
        return goes_on;
    if (!reader->has_looked)
        print_state(job);
    for (size_t i = 0; i < job->attempts.count; i++) {
        if (i == reader->places.count)
            (void)LIST_ADD(&reader->places);
        print_news(&job->attempts.items[i], reader->follows, &reader->places.items[i]);
    }
    if (reader->has_looked && !goes_on)
        print_state(job);
    reader->has_looked = true;
    return goes_on;
}

static int run(const struct arguments *arguments, struct error *err)
{
    const char *text = arguments->operands.items[0];
    AUTO(reader_free)
    struct log_reader reader = {.follows = argument_flag(arguments, "follow"),
                                .prints = !argument_flag(arguments, "json")};

    if (!text_to_integer(text, &reader.id))
        return FAIL_AS(err, ERROR_USAGE,
                       "a JOB is a number, not \"%s\"; `reprise explain RECORD` names a record's "
                       "jobs, and `reprise status CAMPAIGN` those under way",
                       text);

    AUTO_STORE struct store *store = cli_connect(arguments, err);
    AUTO_FREE char *farewell =
        xasprintf("The job goes on. To look again: reprise logs %s --follow", text);
    struct follower follower = {look, &reader, farewell};
    if (!store || (reader.follows ? follow(arguments, &store, &follower, err)
                                  : look(&reader, store, err)) < 0)
        return -1;
    return reader.prints ? EXIT_DONE : cli_print_take(fields_to_json(job_fields, &reader.job));
}

const struct command logs_command = {
    .name = "logs",
    .operands = "JOB",
    .operands_min = 1,
    .operands_max = 1,
    .summary = "Show a job's attempts: their progress, and what they printed",
    .options = {OPTIONS({"follow", NULL, "go on printing until the job has ended"}),
                cli_database_option, command_json_option},
    .run = run,
};

#include <inttypes.h>
#include <string.h>

#include "coordinator/cli/follow.h"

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
    json_t *job; /* As last read. */
    LIST(struct place) places;
};

static void reader_free(struct log_reader *reader)
{
    json_decref(reader->job);
    free(reader->places.items);
}

static void print_event(const json_t *event)
{
    const char *phase = json_doc_text(event, "phase");
    const int64_t trial = json_doc_integer(event, "trial", 0);

    if (text_equal(phase, "case"))
        command_print("  trial %" PRId64 ", case %" PRId64 ": %s %s\n", trial,
                      json_doc_integer(event, "case", 0),
                      json_doc_text_or(event, "status", "ended"),
                      cli_latency(event, "latency_ns").text);
    else if (trial > 0)
        command_print("  trial %" PRId64 " %s\n", trial,
                      text_equal(phase, "trial") ? "ended" : phase);
    else
        command_print("  %s\n", phase);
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

static void print_news(const json_t *attempt, bool follows, struct place *place)
{
    const json_t *events = json_doc_at(attempt, "progress");
    const char *outcome = json_doc_text(attempt, "outcome");
    const char *detail = json_doc_text(attempt, "detail");
    AUTO_FREE char *state = xasprintf("%s%s%s", outcome ? outcome : json_doc_text(attempt, "state"),
                                      detail ? ": " : "", detail ? detail : "");

    if (!place->begun)
        command_print("Attempt %" PRId64 " on %s/%" PRId64 ", leased %.19sZ: %s\n",
                      json_doc_integer(attempt, "id", 0), json_doc_text(attempt, "worker"),
                      json_doc_integer(attempt, "slot", 0), json_doc_text(attempt, "leased_at"),
                      state);
    for (; place->events < json_array_size(events); place->events++)
        print_event(json_array_get(events, place->events));
    print_log(json_doc_text(attempt, "log"), outcome || !follows, place);
    if (outcome && place->begun && !place->ended)
        command_print("Attempt %" PRId64 " ended: %s\n", json_doc_integer(attempt, "id", 0), state);
    place->begun = true;
    place->ended = outcome != NULL;
}

static void print_state(const json_t *job)
{
    command_say("", "Job %" PRId64 " of campaign %s is %s.", json_doc_integer(job, "id", 0),
                json_doc_text(job, "campaign"), json_doc_text(job, "state"));
}

static int look(void *context, struct store *store, struct error *err)
{
    struct log_reader *reader = context;
    json_auto_t *jobs = store_ask(store, err, SQL_JOB_GET, P_INTEGER(reader->id));
    json_t *job = json_array_get(jobs, 0);
    size_t index;
    json_t *attempt;

    if (jobs && !job)
        return FAIL_AS(err, ERROR_NOT_FOUND,
                       "there is no job %" PRId64
                       "; `reprise explain RECORD` names a record's jobs",
                       reader->id);
    if (!job ||
        json_object_set_new(job, "attempts",
                            store_ask(store, err, SQL_JOB_ATTEMPTS, P_INTEGER(reader->id))) < 0)
        return -1;

    const char *state = json_doc_text(job, "state");
    const bool goes_on = text_equal(state, "queued") || text_equal(state, "leased");
    if (reader->prints && !reader->job)
        print_state(job);
    json_array_foreach (reader->prints ? json_doc_at(job, "attempts") : NULL, index, attempt) {
        if (index == reader->places.count)
            (void)LIST_ADD(&reader->places);
        print_news(attempt, reader->follows, &reader->places.items[index]);
    }
    if (reader->prints && reader->job && !goes_on)
        print_state(job);
    json_decref(reader->job);
    reader->job = json_incref(job);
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
    cli_print_json(arguments, reader.job);
    return EXIT_DONE;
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

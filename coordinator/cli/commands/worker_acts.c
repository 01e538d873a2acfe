/* A worker's life after its approval. */
#include "common/rerun/envelope.h"
#include "coordinator/cli/act.h"
#include "coordinator/cli/hints.h"
#include "proto/link.h"

static const struct act_rule rules[] = {
    {"drain", WORKER_APPROVED, WORKER_DRAINING},
    {"resume", WORKER_DRAINING, WORKER_APPROVED},
    {"rotate", WORKER_APPROVED, WORKER_APPROVED},
    {"rotate", WORKER_DRAINING, WORKER_DRAINING},
    {"retire", WORKER_APPROVED, WORKER_RETIRED},
    {"retire", WORKER_DRAINING, WORKER_RETIRED},
    {"revoke", WORKER_APPROVED, WORKER_REVOKED},
    {"revoke", WORKER_DRAINING, WORKER_REVOKED},
    {"revoke", WORKER_RETIRED, WORKER_REVOKED},
    {"resume", WORKER_APPROVED, WORKER_APPROVED},
    {0},
};

struct worker_change {
    const char *act;
    const char *worker;
    enum worker_status state; /* After it. */
    int64_t attempts;         /* Those that the worker held. */
    int64_t reruns;
};

static const struct field held_fields[] = TABLE_OF(
    FIELD(worker_change, state, .names = worker_status_names), FIELD(worker_change, attempts));
static const struct field owner_fields[] =
    TABLE_OF(FIELD_AS("name", worker_change, worker),
             FIELD(worker_change, state, .names = worker_status_names));

static int hold_worker(struct act *act, struct worker_change *change, struct error *err)
{
    const int found = store_read(act->store, FIRST_ROW(NULL, held_fields, change), err,
                                 SQL_WORKER_HOLD, P_TEXT(change->worker));

    if (found <= 0)
        return found < 0 ? -1 : hint_no_worker(act->store, change->worker, err);
    if (act_apply(rules, change->act, &change->state))
        return 0;
    return FAIL(err, "cannot %s worker %s: it is %s", change->act, change->worker,
                worker_status_names[change->state]);
}

static bool keeps_link(const struct worker_change *change)
{
    return text_equal(change->act, "drain") || text_equal(change->act, "resume");
}

static void print_consequences(const struct worker_change *change)
{
    const int64_t reruns = change->reruns;

    if (change->attempts > 0)
        command_print(keeps_link(change) ? "It goes on with %s attempt%s.\n"
                                         : "Queued again: %s job%s.\n",
                      text_count(change->attempts).text, text_plural(change->attempts));
    if (reruns > 0 && text_equal(change->act, "revoke"))
        command_print("No longer counted: %s rerun%s.\n", text_count(reruns).text,
                      text_plural(reruns));
    else if (reruns > 0)
        command_print("Kept: %s rerun%s.\n", text_count(reruns).text, text_plural(reruns));
}

static int finish(struct act *act, struct worker_change *change, struct error *err)
{
    if (act_commit(act, err) < 0)
        return -1;
    /* After the commit: counting takes long for a busy worker, and its row is locked until then. */
    if (!keeps_link(change) && store_read(act->store, FIRST_VALUE(NULL, "reruns", &change->reruns),
                                          err, SQL_WORKER_RERUNS, P_TEXT(change->worker)) < 0)
        return FAIL_WRAP(err, "the act stands, but the worker's reruns cannot be counted");

    json_t *more = keeps_link(change) ? json_object()
                                      : json_pack("{sI si}", "reruns", (json_int_t)change->reruns,
                                                  "levels_lowered", 0);
    json_object_update_new(more, fields_to_json(held_fields, change));
    if (act_print_json_take(act, more))
        return EXIT_DONE;
    command_print("Worker %s %sis %s.\n", change->worker,
                  text_equal(change->act, "rotate") ? "has new keys, and " : "",
                  worker_status_names[change->state]);
    print_consequences(change);
    if (act->levels.records)
        act_levels_print(&act->levels);
    return EXIT_DONE;
}

static int change_state(const struct arguments *arguments, const char *name, struct error *err)
{
    AUTO(act_close) struct act act = {0};
    struct worker_change change = {name, arguments->operands.items[0]};

    if (act_open(&act, arguments, err) < 0 ||
        (text_equal(name, "revoke") &&
         act_watch_levels(&act, err, SQL_WORKER_RECORDS, P_TEXT(change.worker)) < 0) ||
        hold_worker(&act, &change, err) < 0)
        return -1;
    act_record(&act, name, change.worker, NULL);
    batch_add(act.batch, SQL_WORKER_SET_STATE, P_TEXT(change.worker),
              P_TEXT(worker_status_names[change.state]));
    return finish(&act, &change, err);
}

static int check_keys_are_new(struct act *act, const char *link_key, const char *signing_key,
                              struct error *err)
{
    struct worker_change owner = {0};
    const int found = store_read(act->store, FIRST_ROW(&act->arena, owner_fields, &owner), err,
                                 SQL_WORKER_KEY_OWNER, P_TEXT(link_key), P_TEXT(signing_key));

    if (found > 0)
        return FAIL(err,
                    "the %s worker %s has had one of these keys; make two new ones with "
                    "`reprise-worker init` in a new folder",
                    worker_status_names[owner.state], owner.worker);
    return found;
}

static int run_rotate(const struct arguments *arguments, struct error *err)
{
    json_auto_t *identity = json_doc_read(arguments->operands.items[0], IDENTITY_BYTES_MAX, err);
    const char *link_key = json_doc_text_or(identity, "link_key", "");
    const char *signing_key = json_doc_text_or(identity, "signing_key", "");
    struct worker_change change = {"rotate", json_doc_text(identity, "name")};
    AUTO(act_close) struct act act = {0};
    struct public_key key;

    if (!identity)
        return -1;
    if (!change.worker || !link_key_is_valid(link_key) ||
        !hex_decode(key.bytes, sizeof(key.bytes), signing_key))
        return FAIL(err, "not a worker's identity: it needs the name, link_key and signing_key "
                         "that `reprise-worker init` prints");
    if (act_open(&act, arguments, err) < 0 || hold_worker(&act, &change, err) < 0 ||
        check_keys_are_new(&act, link_key, signing_key, err) < 0)
        return -1;
    act_record(&act, change.act, change.worker, signing_key);
    batch_add(act.batch, SQL_WORKER_SET_KEYS, P_TEXT(change.worker), P_TEXT(link_key),
              P_TEXT(signing_key));
    return finish(&act, &change, err);
}

static int run_drain(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "drain", err);
}

static int run_resume(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "resume", err);
}

static int run_retire(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "retire", err);
}

static int run_revoke(const struct arguments *arguments, struct error *err)
{
    return change_state(arguments, "revoke", err);
}

const struct command workers_drain_command = {
    .name = "workers drain",
    ACT_ON("WORKER"),
    .summary = "Give a worker no new jobs, and let it finish those it holds",
    .run = run_drain,
};

const struct command workers_resume_command = {
    .name = "workers resume",
    ACT_ON("WORKER"),
    .summary = "Give a draining worker jobs again, and lift a worker's quarantines",
    .run = run_resume,
};

const struct command workers_retire_command = {
    .name = "workers retire",
    ACT_ON("WORKER"),
    .summary = "Take a worker out for good, and keep its reruns",
    .details = "Its jobs are queued again; drain it first to let them finish.",
    .run = run_retire,
};

const struct command workers_revoke_command = {
    .name = "workers revoke",
    ACT_ON("WORKER"),
    .summary = "Take a worker out for good, and stop its reruns from counting",
    .details =
        "Every level that rested on it falls at once, under its earlier keys too, and its jobs\n"
        "are queued again. This cannot be undone; `workers retire` keeps the reruns.",
    .run = run_revoke,
};

const struct command workers_rotate_command = {
    .name = "workers rotate",
    ACT_ON("FILE"),
    .summary = "Give a worker new keys, and keep its reruns",
    .details =
        "FILE, or - for standard input, is a new identity with the worker's name. The old keys\n"
        "stop working at once and its jobs are queued again; drain it first to let them finish.",
    .run = run_rotate,
};

#include "coordinator/daemon/leader.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "coordinator/daemon/agenda.h"
#include "coordinator/daemon/announce.h"
#include "coordinator/daemon/database_clock.h"
#include "coordinator/daemon/inbox.h"
#include "coordinator/daemon/reception.h"
#include "coordinator/daemon/storing.h"
#include "coordinator/daemon/throttle.h"
#include "coordinator/store/schema.h"
#include "coordinator/store/turn/turn_write.h"

enum {
    RENEW_MS = 1000,
    REST_MS_MAX = 50,
    REST_LISTEN_MS = 10, /* While it rests, it reads messages so often, and not one by one. */
    RETRY_MS = 500,
    PRESENCE_MS = 5000,
    REREAD_MS =
        30000,       /* A busy leader reads its lanes from their start so often, unless notified. */
    FRESH_MS = 5000, /* A standby takes over from a leader that has not committed for so long. */
    ABSENCE_MS = 2500,          /* Workers begin to look elsewhere after three silent seconds. */
    CONNECT_TIMEOUT_MS = 60000, /* For all the URL's hosts together. */
    CLAIM_TIMEOUT_MS = 10000,
    BATCH_TIMEOUT_MS = 30000,
    RESIGN_TIMEOUT_MS = 2000,
    PRUNE_EVERY_MS = 60000,
    PRUNE_ATTEMPTS_MAX = 256, /* In one turn. */
};

/* In a stage that ends in -ING, a batch is under way. */
enum stage {
    STAGE_OFFLINE,
    STAGE_CONNECTING,
    STAGE_STANDBY,
    STAGE_CLAIMING,
    STAGE_LOADING,
    STAGE_IDLE,
    STAGE_READING,
    STAGE_WRITING,
    STAGE_RESIGNING,
    STAGE_STOPPED,
};

struct leader {
    const struct leader_settings *settings;
    struct link *link;
    struct store *store;
    enum stage stage;
    int64_t due_ms;         /* Of the batch under way, or else of the next one. */
    int64_t fresh_until_ms; /* By the database's last answer. */
    bool must_reconnect;
    bool said_standby;
    char complaint[sizeof(((struct error *)NULL)->text)];
    struct throttle refusals;
    struct leader_activity activity;
    struct storing storing;
    struct database_clock clock;
    struct clock_reading reading; /* Of the transaction under way. */

    struct batch *batch;
    const struct rows *answer; /* The one that the stage is about. */
    const struct rows *look;   /* At the leader's row: an election's, or the fence. */
    const struct rows *pruned; /* NULL unless the turn prunes. */
    const struct rows *schema;
    const struct rows *workers;
    const struct rows *invitations;
    const struct rows *leases;
    struct turn_rows turn_rows;

    int64_t epoch;
    struct fleet fleet;
    struct placement_state placing;
    struct reception *reception;
    struct turn turn;
    struct turn last_turn; /* Its lanes say which heads to ask for. */
    int64_t presence_due_ms;
    int64_t reread_due_ms;
    int64_t prune_due_ms;
    /* Much of a turn's cost is the same for one result as for many. So after one that had any, the
     * next waits twice as long for company, unless it is full or an operator has acted. */
    int64_t rests_until_ms;
    int64_t listened_ms;
    int64_t caught_up_ms; /* When no message was left waiting. */

    /* After the database has refused a value, results go one to a turn, until the one at fault
     * fails alone and can be refused. */
    int64_t careful_until_ms;
    struct digest unstorable;
};

static bool admits(void *context, const char *key)
{
    struct leader *leader = context;
    const struct fleet_worker *worker = fleet_find(&leader->fleet, key);

    if ((worker && worker->admitted) || fleet_find_invitation(&leader->fleet, key))
        return true;
    leader->activity.connections_refused++;
    if (throttle_allows(&leader->refusals, "refused connections"))
        log_warning("refused a connection: the link key %s is not approved", key);
    return false;
}

struct leader *leader_open(const struct leader_settings *settings, struct error *err)
{
    struct leader *leader = xcalloc(1, sizeof(*leader));

    leader->settings = settings;
    leader->link = link_listen(settings->endpoints, &settings->keys, admits, leader, err);
    if (!leader->link) {
        free(leader);
        return NULL;
    }
    log_info("listening on %s", link_endpoint(leader->link));
    return leader;
}

static void forget(struct leader *leader)
{
    store_close(leader->store);
    batch_destroy(leader->batch);
    reception_destroy(leader->reception);
    turn_free(&leader->turn);
    turn_free(&leader->last_turn);
    fleet_clear(&leader->fleet);
    placement_clear(&leader->placing);
    leader->store = NULL;
    leader->batch = NULL;
    leader->reception = NULL;
    leader->fresh_until_ms = 0;
    leader->said_standby = leader->must_reconnect = false;
}

void leader_close(struct leader *leader)
{
    if (!leader)
        return;
    forget(leader);
    link_close(leader->link, 200);
    free(leader);
}

static void enter(struct leader *leader, enum stage stage, int64_t wait_ms)
{
    leader->stage = stage;
    leader->due_ms = clock_ms() + wait_ms;
}

/* A turn that the fence has stopped, or that found the connection gone, says nothing of storing. */
static bool failed_to_store(const struct leader *leader)
{
    if (leader->stage != STAGE_LOADING && leader->stage != STAGE_READING)
        return leader->stage == STAGE_WRITING;
    return rows_came(leader->look) || clock_ms() >= leader->due_ms;
}

static void fall_back(struct leader *leader, const struct error *err)
{
    const struct turn *turn = &leader->turn;

    if (!text_equal(leader->complaint, err->text))
        log_error("%s; trying again", err->text);
    TEXT_COPY(leader->complaint, err->text);
    leader->activity.database_errors++;
    if (failed_to_store(leader))
        storing_note_failure(&leader->storing, turn, err, clock_ms());
    if (err->code == ERROR_DATA && turn->submissions.count > 0) {
        if (clock_ms() < leader->careful_until_ms)
            leader->unstorable =
                digest_of(turn->submissions.items[0].bytes, turn->submissions.items[0].size);
        leader->careful_until_ms = clock_ms() + leader->settings->lease_ms;
    }
    forget(leader);
    enter(leader, STAGE_OFFLINE, RETRY_MS);
}

static int64_t timeout_ms(enum stage stage)
{
    switch (stage) {
    case STAGE_CONNECTING:
        return CONNECT_TIMEOUT_MS;
    case STAGE_CLAIMING:
        return CLAIM_TIMEOUT_MS;
    case STAGE_RESIGNING:
        return RESIGN_TIMEOUT_MS;
    default:
        return BATCH_TIMEOUT_MS;
    }
}

/* The last batch's rows must have been read. */
static struct batch *begin_batch(struct leader *leader, enum stage stage)
{
    batch_destroy(leader->batch);
    leader->batch = batch_new();
    store_submit(leader->store, leader->batch);
    enter(leader, stage, timeout_ms(stage));
    return leader->batch;
}

static void read_clock(struct leader *leader)
{
    leader->reading = (struct clock_reading){leader->due_ms - timeout_ms(leader->stage), clock_ms(),
                                             rows_integer(leader->look, 0, "now_us"),
                                             rows_integer(leader->look, 0, "renewed_us")};
}

static void follow_clock(struct leader *leader, struct batch *batch)
{
    const int64_t step_ms = database_clock_step_ms(&leader->clock, &leader->reading);

    if (step_ms == 0)
        return;
    log_warning("the database's clock has stepped %s by %s; waits and charges are not affected",
                step_ms > 0 ? "forward" : "back", text_span(imaxabs(step_ms)).text);
    batch_add(batch, SQL_LEADER_FOLLOW_CLOCK, P_INTEGER(step_ms));
}

static void claim(struct leader *leader)
{
    const bool silent = database_clock_silence_ms(&leader->clock, clock_ms()) >= FRESH_MS;
    const struct param stale = P_INTEGER(silent ? leader->clock.renewed_us : 0);
    struct batch *batch = begin_batch(leader, STAGE_CLAIMING);

    leader->look = batch_add(batch, SQL_LEADER_LOOK);
    batch_add(batch, SQL_LEADER_EVICT, stale);
    leader->answer =
        batch_add(batch, SQL_LEADER_CLAIM, stale, P_TEXT(storing_news(&leader->storing)));
    /* A migration may have ended since the last look, and none can begin after a claim. */
    leader->schema = schema_ask(batch);
}

static void on_claimed(struct leader *leader)
{
    const bool elected = rows_count(leader->answer) > 0;

    leader->fresh_until_ms = clock_ms() + FRESH_MS;
    read_clock(leader);
    database_clock_look(&leader->clock, &leader->reading);
    storing_learn(&leader->storing,
                  rows_text(elected ? leader->answer : leader->look, 0, "storing_failure"),
                  clock_ms());
    if (!elected) {
        if (!leader->said_standby)
            log_info("standing by: another coordinator leads, or a migration runs");
        leader->said_standby = true;
        leader->complaint[0] = '\0';
        enter(leader, STAGE_STANDBY, RETRY_MS);
        return;
    }
    leader->epoch = rows_integer(leader->answer, 0, "epoch");
    leader->fleet.lease_ms = leader->settings->lease_ms;
    leader->fleet.secret = digest_of(leader->settings->keys.secret_key.text,
                                     strlen(leader->settings->keys.secret_key.text));
    TEXT_COPY(leader->fleet.salt.text, rows_text(leader->answer, 0, "salt"));
    leader->reading.renewed_us = leader->reading.now_us;
    database_clock_renew(&leader->clock, &leader->reading, false);

    struct batch *batch = begin_batch(leader, STAGE_LOADING);
    leader->look = batch_add(batch, SQL_LEADER_FENCE, P_INTEGER(leader->epoch));
    follow_clock(leader, batch);
    batch_add(batch, SQL_LISTEN);
    batch_add(batch, SQL_LEADER_SESSION);
    batch_add(batch, SQL_LEADER_SET_KEY, P_TEXT(leader->settings->keys.public_key.text));
    leader->workers = batch_add(batch, SQL_LEADER_WORKERS);
    leader->invitations = batch_add(batch, SQL_LEADER_INVITATIONS);
    leader->leases = batch_add(batch, SQL_LEADER_LEASES);
    leader->answer = batch_add(batch, SQL_LEADER_LAST_ATTEMPT);
}

static void on_loaded(struct leader *leader)
{
    leader->reading.renewed_us = rows_integer(leader->look, 0, "renewed_us");
    database_clock_renew(&leader->clock, &leader->reading, true);
    turn_read_workers(leader->workers, &leader->fleet);
    turn_read_invitations(leader->invitations, &leader->fleet);
    turn_read_leases(leader->leases, clock_ms(), &leader->fleet);
    fleet_excuse_absence(&leader->fleet, clock_ms());
    leader->fleet.last_attempt = rows_integer(leader->answer, 0, "id");
    leader->reception = reception_new(leader->link, &leader->fleet);
    leader->presence_due_ms = leader->reread_due_ms = 0;
    leader->listened_ms = leader->caught_up_ms = leader->activity.moved_ms = clock_ms();
    leader->complaint[0] = '\0';
    log_info("leading, in epoch %" PRId64, leader->epoch);
    enter(leader, STAGE_IDLE, 0);
}

static void listen_and_expire(struct leader *leader)
{
    struct turn *turn = &leader->turn;

    turn->now_ms = clock_ms();
    if (turn->now_ms - leader->listened_ms > ABSENCE_MS) {
        fleet_excuse_absence(&leader->fleet, turn->now_ms);
        leader->caught_up_ms = turn->now_ms;
    }
    leader->listened_ms = turn->now_ms;

    /* A lease must not run out over a heartbeat that is still waiting to be read. A flood never
     * lets the queue empty, but workers are read in turn, so each is heard within a lease's time.
     */
    if (reception_listen(leader->reception, turn, turn->now_ms < leader->careful_until_ms))
        leader->caught_up_ms = turn->now_ms;
    if (leader->caught_up_ms == turn->now_ms)
        fleet_expire(&leader->fleet, turn->now_ms);
    else if (turn->now_ms - leader->caught_up_ms > leader->fleet.lease_ms)
        fleet_expire(&leader->fleet, turn->now_ms - leader->fleet.lease_ms);
}

static bool rests(const struct leader *leader)
{
    return leader->stage == STAGE_IDLE && leader->listened_ms < leader->rests_until_ms;
}

/* Gathers events, and starts a turn if there is anything to do. */
static void consider_turn(struct leader *leader)
{
    struct turn *turn = &leader->turn;

    turn->placing = &leader->placing;
    listen_and_expire(leader);
    EACH (submission, turn->submissions)
        if (*leader->unstorable.text &&
            text_equal(digest_of(submission->bytes, submission->size).text,
                       leader->unstorable.text))
            submission->refusal = "the database cannot store it";

    /* The periodic reading makes up for a lost notification. */
    const bool periodic = turn->now_ms >= leader->presence_due_ms;
    const enum notified news = store_notified(leader->store);
    const bool acts = news == NOTIFIED_OF_ACTS || periodic;
    const bool pressed = news != NOTIFIED_OF_NOTHING || periodic;
    if (!pressed && rests(leader) && turn->submissions.count < TURN_RESULTS_MAX)
        return;

    const enum scope scope = acts ? SCOPE_ACTS : agenda_scope(&leader->last_turn);
    if (!pressed && turn->now_ms < leader->due_ms && scope < SCOPE_INQUIRIES &&
        turn->submissions.count == 0 && turn->now_ms < reception_due_ms(leader->reception) &&
        !leader->fleet.presence_changed && !leader->fleet.asks_for_more &&
        !fleet_has_endings(&leader->fleet))
        return;
    leader->fleet.asks_for_more = false;

    const bool reread =
        news != NOTIFIED_OF_NOTHING || (periodic && turn->now_ms >= leader->reread_due_ms);
    if (reread)
        leader->reread_due_ms = turn->now_ms + REREAD_MS;

    struct batch *batch = begin_batch(leader, STAGE_READING);
    batch_add(batch, SQL_BEGIN);
    leader->look = batch_add(batch, SQL_LEADER_FENCE, P_INTEGER(leader->epoch));
    turn->needs_past_duration = leader->fleet.leaving > 0;
    leader->turn_rows = agenda_ask(batch, turn, &leader->last_turn, &leader->fleet, scope, reread);
    if (periodic || leader->fleet.presence_changed) {
        agenda_add_presence(batch, &leader->fleet);
        leader->presence_due_ms = clock_ms() + PRESENCE_MS;
    }
    if (periodic)
        batch_add(batch, SQL_RENTALS_RETIRE, P_INTEGER(0));
}

static void prune_when_due(struct leader *leader, struct batch *batch)
{
    const int64_t keep_ms = leader->settings->keep_logs_ms;

    leader->pruned = NULL;
    if (keep_ms == 0 || leader->turn.now_ms < leader->prune_due_ms)
        return;
    leader->pruned =
        batch_add(batch, SQL_LEADER_PRUNE, P_INTEGER(keep_ms), P_INTEGER(PRUNE_ATTEMPTS_MAX));
    leader->prune_due_ms =
        leader->turn.now_ms + (keep_ms < PRUNE_EVERY_MS ? keep_ms : PRUNE_EVERY_MS);
}

static int on_read(struct leader *leader, struct error *err)
{
    read_clock(leader);
    if (turn_read(&leader->turn_rows, &leader->turn, &leader->fleet, err) < 0)
        return -1;
    agenda_mark_new_lanes(&leader->turn, &leader->last_turn);
    leader->turn.seed = nonce_make();
    turn_decide(&leader->turn, &leader->fleet);

    struct batch *batch = begin_batch(leader, STAGE_WRITING);
    follow_clock(leader, batch);
    reception_add_deferred(leader->reception, &leader->turn, batch);
    turn_write(batch, &leader->turn, leader->epoch);
    prune_when_due(leader, batch);
    if (storing_recovers(&leader->storing, &leader->turn))
        batch_add(batch, SQL_LEADER_RECOVER);
    batch_add(batch, SQL_COMMIT);
    return 0;
}

static void on_committed(struct leader *leader)
{
    /* A decision may have made a job ready, so the next turn comes at once. */
    bool again = leader->turn.decisions.count > 0;

    EACH (lane, leader->turn.lanes)
        again = again || (*lane)->has_unread_jobs;
    activity_count(&leader->activity, &leader->turn, &leader->fleet,
                   reception_has_progress(leader->reception));
    leader->fresh_until_ms = clock_ms() + FRESH_MS;
    database_clock_renew(&leader->clock, &leader->reading, true);
    storing_note_commit(&leader->storing, &leader->turn);
    if (leader->pruned && rows_integer(leader->pruned, 0, "attempts") >= PRUNE_ATTEMPTS_MAX)
        leader->prune_due_ms = 0;
    if (leader->turn.submissions.count > 0) {
        const int64_t rest_ms = 2 * (clock_ms() - leader->turn.now_ms);

        leader->rests_until_ms = clock_ms() + (rest_ms < REST_MS_MAX ? rest_ms : REST_MS_MAX);
    }
    if (leader->settings->veto_folder)
        announce_vetoes(leader->settings->veto_folder, &leader->turn);
    reception_answer(leader->reception, &leader->turn);
    leader->last_turn = leader->turn;
    leader->turn = (struct turn){0};
    turn_take_strays(&leader->turn, &leader->last_turn);
    enter(leader, STAGE_IDLE, again ? 0 : RENEW_MS);
}

static bool has_batch(const struct leader *leader)
{
    return leader->stage != STAGE_OFFLINE && leader->stage != STAGE_STANDBY &&
           leader->stage != STAGE_IDLE && leader->stage != STAGE_STOPPED;
}

/* Runs when no batch is under way: after one has succeeded, or between two. */
static int proceed(struct leader *leader, struct error *err)
{
    const bool due = clock_ms() >= leader->due_ms;

    switch (leader->stage) {
    case STAGE_OFFLINE:
        if (due) {
            leader->store = store_open(leader->settings->database_url);
            leader->schema = schema_ask(begin_batch(leader, STAGE_CONNECTING));
        }
        break;
    case STAGE_CONNECTING:
        if (schema_check(leader->schema, err) < 0)
            return -1;
        claim(leader);
        break;
    case STAGE_STANDBY:
        if (due)
            claim(leader);
        break;
    case STAGE_CLAIMING:
        if (schema_check(leader->schema, err) < 0)
            return -1;
        on_claimed(leader);
        break;
    case STAGE_LOADING:
        on_loaded(leader);
        break;
    case STAGE_IDLE:
        consider_turn(leader);
        break;
    case STAGE_READING:
        if (on_read(leader, err) < 0)
            fall_back(leader, err);
        break;
    case STAGE_WRITING:
        on_committed(leader);
        break;
    case STAGE_RESIGNING:
    case STAGE_STOPPED:
        leader->stage = STAGE_STOPPED;
        break;
    }
    return 0;
}

/* Returns 1 when the database is to be waited for. */
static int advance(struct leader *leader, struct error *err)
{
    int polled = leader->store ? store_poll(leader->store, err) : 1;

    /* Its lanes have been used, and PostgreSQL has work for the time that this takes. */
    if (leader->stage == STAGE_WRITING)
        turn_free(&leader->last_turn);
    if (polled == 0 && clock_ms() >= leader->due_ms)
        polled = FAIL(err, "PostgreSQL does not answer");
    if (polled < 0 && leader->stage == STAGE_CONNECTING && err->code == ERROR_NOT_FOUND) {
        schema_explain_failure(err);
        return -1;
    }
    if (polled < 0) {
        fall_back(leader, err);
        return 0;
    }
    return polled == 0 ? 1 : proceed(leader, err);
}

/* A turn under way is finished first. */
static void stop(struct leader *leader)
{
    if (leader->stage == STAGE_IDLE)
        batch_add(begin_batch(leader, STAGE_RESIGNING), SQL_LEADER_RESIGN,
                  P_INTEGER(leader->epoch));
    else if (leader->stage < STAGE_IDLE)
        leader->stage = STAGE_STOPPED;
}

/* Messages wait while a batch runs, which is what batches them. A new batch is sent first. */
static void watch_messages(struct leader *leader, struct loop *loop, bool new_stage)
{
    const bool busy = leader->reception && has_batch(leader);

    link_watch(leader->link,
               busy ? !new_stage && reception_gather(leader->reception) : !rests(leader), loop);
    if (leader->reception && reception_has_work(leader->reception, busy))
        loop_wake_now(loop);
}

/* Of what has been heard, or is to be done, without another message. */
static int64_t next_due_ms(const struct leader *leader)
{
    if (leader->stage != STAGE_IDLE)
        return leader->due_ms;
    if (rests(leader) && leader->listened_ms + REST_LISTEN_MS < leader->rests_until_ms)
        return leader->listened_ms + REST_LISTEN_MS;
    if (rests(leader))
        return leader->rests_until_ms;

    const int64_t heard_ms = reception_due_ms(leader->reception);
    return heard_ms < leader->due_ms ? heard_ms : leader->due_ms;
}

int leader_step(struct leader *leader, struct loop *loop, struct error *err)
{
    const enum stage before = leader->stage;

    if (loop->stop_requests > 0)
        stop(leader);
    if (leader->stage == STAGE_STOPPED || loop->stop_requests > 1)
        return 0;
    if (leader->must_reconnect && !has_batch(leader)) {
        forget(leader);
        enter(leader, STAGE_OFFLINE, 0);
    }
    if (advance(leader, err) < 0)
        return -1;
    /* Until it leads it knows no keys, and a refused worker would wait longer than one that is kept
     * waiting. */
    (leader->reception ? link_admit : link_defer)(leader->link);
    watch_messages(leader, loop, leader->stage != before);
    if (leader->store)
        store_watch(leader->store, loop);
    loop_wake_at(loop, leader->stage == before ? next_due_ms(leader) : 0);
    return 1;
}

void leader_reconnect(struct leader *leader)
{
    leader->must_reconnect = true;
}

struct leader_status leader_status(const struct leader *leader)
{
    struct leader_status status = {ROLE_OFFLINE, leader->epoch, leader->complaint,
                                   leader->storing.shared.text, .activity = leader->activity};

    if (clock_ms() >= leader->fresh_until_ms)
        return status;
    status.role = leader->reception ? ROLE_LEADING : ROLE_STANDBY;
    status.fleet = leader->reception ? &leader->fleet : NULL;
    return status;
}

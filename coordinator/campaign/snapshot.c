#include "coordinator/campaign/snapshot.h"

#include <inttypes.h>

#include "coordinator/campaign/forecast.h"
#include "coordinator/campaign/waiting.h"
#include "coordinator/cli/cli.h"
#include "coordinator/cli/hints.h"
#include "coordinator/schedule/job.h"

/* NULL when a slot fits. */
static char *lane_reason(const struct rows *lanes, size_t row, const struct need *need,
                         const json_t *slots)
{
    json_auto_t *unlike = rows_json(lanes, row, "unlike");
    const struct witness witness = witness_decode(unlike);
    const char *quarantined = rows_text(lanes, row, "quarantined");

    if (!rows_flag(lanes, row, "approved"))
        return xasprintf("no %sworker is approved for this device",
                         witness.worker ? "independent " : "");
    if (rows_flag(lanes, row, "draining"))
        return xstrdup("every worker for this device is draining; see `reprise workers resume`");

    AUTO_FREE char *reason = waiting_reason(slots, need, witness.worker ? &witness : NULL);
    if (reason && quarantined)
        return xasprintf("%s holds a slot out of service, and its log says why", quarantined);
    return reason ? xstrdup(reason) : NULL;
}

/* Lanes that differ only in their profile wait for the same thing. */
static void add_wait(json_t *waits, const char *need, const char *reason, int64_t jobs)
{
    size_t index;
    json_t *wait;

    json_array_foreach (waits, index, wait)
        if (text_equal(json_doc_text(wait, "need"), need) &&
            text_equal(json_doc_text(wait, "reason"), reason)) {
            json_doc_tally(wait, "jobs", jobs);
            return;
        }
    json_array_append_new(
        waits, json_pack("{ss sI ss}", "need", need, "jobs", (json_int_t)jobs, "reason", reason));
}

static void mark_ruled_out(json_t *campaign, const struct rows *lanes)
{
    bool ruled_out = rows_count(lanes) > 0 && json_doc_integer(campaign, "jobs_leased", 0) == 0;

    for (size_t row = 0; ruled_out && row < rows_count(lanes); row++)
        ruled_out = !rows_flag(lanes, row, "approved");
    json_object_set_new(campaign, "ruled_out", json_boolean(ruled_out));
}

int snapshot_add_ruled_out(struct store *store, json_t *campaign, struct error *err)
{
    AUTO_BATCH(batch);

    if (json_doc_integer(campaign, "jobs_queued", 0) == 0)
        return json_object_set_new(campaign, "ruled_out", json_false());

    const struct rows *lanes =
        batch_add(batch, SQL_CAMPAIGN_WAITS, P_TEXT(json_doc_text(campaign, "name")));
    if (store_run(store, batch, err) < 0)
        return -1;
    mark_ruled_out(campaign, lanes);
    return 0;
}

const char *snapshot_state(const json_t *campaign)
{
    const char *state = json_doc_text(campaign, "state");

    return text_equal(state, "running") && json_doc_flag(campaign, "ruled_out") ? "stalled" : state;
}

/* `queued` maps each lane to the number of its jobs. */
static json_t *find_waits(const struct rows *lanes, const json_t *queued, const json_t *slots,
                          bool *all_wait)
{
    json_t *waits = json_array();
    struct error ignored;
    struct need need;

    *all_wait = rows_count(lanes) > 0;
    for (size_t row = 0; row < rows_count(lanes); row++) {
        json_auto_t *document = rows_json(lanes, row, "need");

        if (need_decode(document, &need, &ignored) < 0)
            continue;

        AUTO_FREE char *described = need_describe(&need);
        AUTO_FREE char *reason = lane_reason(lanes, row, &need, slots);
        *all_wait = *all_wait && reason;
        if (reason)
            add_wait(waits, described, reason,
                     json_doc_integer(queued, rows_text(lanes, row, "id"), 0));
    }
    return waits;
}

void snapshot_describe_wait(const json_t *wait, struct buffer *text)
{
    const int64_t jobs = json_doc_integer(wait, "jobs", 0);

    buffer_printf(text, "%s job%s waiting: %s (for %s)", text_count(jobs).text, text_plural(jobs),
                  json_doc_text(wait, "reason"), json_doc_text(wait, "need"));
}

/* A phase is reported when it has been reached, so this names what follows it. */
void snapshot_describe_phase(const json_t *attempt, struct buffer *text)
{
    const char *phase = json_doc_text(attempt, "phase");
    const int64_t trial = json_doc_integer(attempt, "trial", 0);

    if (trial == 0)
        buffer_puts(text, !phase ? "fetching" : text_equal(phase, "fetched") ? "compiling" : phase);
    else
        buffer_printf(text, "trial %" PRId64 "%s", trial,
                      text_equal(phase, "trial") ? " ended" : "");
    if (text_equal(phase, "case"))
        buffer_printf(text, ", case %" PRId64 ": %s", json_doc_integer(attempt, "case_index", 0),
                      cli_latency(attempt, "latency_ns").text);
}

void snapshot_describe_attempt(const json_t *attempt, struct buffer *text)
{
    buffer_printf(text, "job %" PRId64 " on %s/%" PRId64 ": ",
                  json_doc_integer(attempt, "job_id", 0), json_doc_text(attempt, "worker"),
                  json_doc_integer(attempt, "slot", 0));
    snapshot_describe_phase(attempt, text);
}

/* `rivals` names the other campaigns that hold slots, or is NULL. */
static json_t *find_obstacle(const json_t *campaign, bool all_wait, const char *rivals)
{
    const char *name = json_doc_text(campaign, "name");
    const char *state = json_doc_text(campaign, "state");
    const json_t *waits = json_doc_at(campaign, "waiting");
    AUTO(buffer_free) struct buffer text = {0};

    if (text_equal(state, "paused"))
        return json_sprintf("paused until `reprise resume %s`", name);
    if (text_equal(state, "out_of_budget"))
        return json_sprintf("waiting for a larger budget: `reprise adjust %s --budget TIME`", name);
    if (!text_equal(state, "running"))
        return json_null();
    if (!json_doc_flag(campaign, "coordinator_leading"))
        return json_string("waiting for a coordinator; start reprise-coordinator");
    if (json_array_size(json_doc_at(campaign, "attempts")) > 0)
        return json_null();
    if (json_array_size(waits) == 0 || !all_wait)
        return rivals ? json_sprintf("waiting for slots or records that %s holds", rivals)
                      : json_string("queued");
    snapshot_describe_wait(json_array_get(waits, 0), &text);
    return json_string(text.data);
}

json_t *snapshot_read(struct store *store, const char *name, struct error *err)
{
    AUTO_BATCH(batch);
    bool all_wait;

    batch_add(batch, SQL_BEGIN_SNAPSHOT);
    const struct rows *campaigns = batch_add(batch, SQL_CAMPAIGNS_LIST, P_TEXT(name));
    const struct rows *lanes = batch_add(batch, SQL_CAMPAIGN_WAITS, P_TEXT(name));
    const struct rows *rivals = batch_add(batch, SQL_CAMPAIGN_RIVALS, P_TEXT(name));
    const struct rows *slot_rows = batch_add(batch, SQL_SLOTS_ONLINE);
    const struct rows *attempts = batch_add(batch, SQL_CAMPAIGN_ATTEMPTS, P_TEXT(name));
    const struct rows *leader = batch_add(batch, SQL_LEADER_STATUS);
    batch_add(batch, SQL_COMMIT);
    if (store_run(store, batch, err) < 0)
        return NULL;
    if (rows_count(campaigns) == 0) {
        hint_no_campaign(store, name, err);
        return NULL;
    }

    json_auto_t *list = rows_to_json(campaigns);
    json_auto_t *slots = rows_to_json(slot_rows);
    json_t *campaign = json_array_get(list, 0);
    const bool leading = rows_flag(leader, 0, "leading");
    if (json_object_set_new(campaign, "estimate",
                            forecast_of_campaign(store, campaign, leading, slots, err)) < 0)
        return NULL;
    json_object_set_new(campaign, "waiting",
                        find_waits(lanes, json_doc_at(campaign, "lanes"), slots, &all_wait));
    json_object_del(campaign, "lanes");
    mark_ruled_out(campaign, lanes);
    json_object_set_new(campaign, "attempts", rows_to_json(attempts));
    json_object_set_new(campaign, "coordinator_leading", json_boolean(leading));
    json_object_set_new(campaign, "waits_for",
                        find_obstacle(campaign, all_wait, rows_text(rivals, 0, "names")));
    return json_incref(campaign);
}

#include "coordinator/campaign/snapshot.h"

#include <math.h>

#include "coordinator/schedule/job.h"

const struct field campaign_fields[] = TABLE_OF(
    FIELD(campaign, name), FIELD(campaign, target, .names = level_names), FIELD(campaign, priority),
    FIELD(campaign, state, .names = campaign_status_names), FIELD(campaign, records),
    FIELD(campaign, at_target), FIELD(campaign, disputed), FIELD(campaign, blocked),
    FIELD(campaign, pending), FIELD(campaign, reopened), FIELD(campaign, jobs_queued),
    FIELD(campaign, jobs_leased), FIELD(campaign, jobs_done), FIELD(campaign, jobs_abandoned),
    FIELD(campaign, jobs_cancelled), FIELD(campaign, spent_seconds),
    FIELD(campaign, budget_seconds), FIELD(campaign, created_by), FIELD(campaign, created_at),
    FIELD(campaign, groups), FIELD(campaign, lanes, .unprinted = true));

const struct field campaign_record_fields[] = TABLE_OF(
    FIELD(campaign_record, run_digest), FIELD(campaign_record, name),
    FIELD(campaign_record, claimed_ns), FIELD(campaign_record, level_before, .names = level_names),
    FIELD(campaign_record, evidence_level, .names = level_names), FIELD(campaign_record, disputed),
    FIELD(campaign_record, outcome, .names = record_outcome_names),
    FIELD(campaign_record, blocked_by), FIELD(campaign_record, verdict, .names = verdict_names),
    FIELD(campaign_record, measured_ns), FIELD(campaign_record, reruns));

const struct field live_attempt_fields[] =
    TABLE_OF(FIELD(live_attempt, id), FIELD(live_attempt, job_id), FIELD(live_attempt, worker),
             FIELD(live_attempt, slot), FIELD(live_attempt, state, .names = attempt_status_names),
             FIELD(live_attempt, phase), FIELD(live_attempt, trial),
             FIELD(live_attempt, case_index), FIELD(live_attempt, latency_ns));

const struct field abandoned_job_fields[] =
    TABLE_OF(FIELD(abandoned_job, job_id), FIELD(abandoned_job, worker),
             FIELD(abandoned_job, outcome), FIELD(abandoned_job, detail));

struct queued_lane {
    const char *id, *quarantined;
    json_t *need, *unlike;
    bool approved, draining;
};

static const struct field lane_fields[] = TABLE_OF(
    FIELD(queued_lane, id), FIELD(queued_lane, need), FIELD(queued_lane, unlike),
    FIELD(queued_lane, approved), FIELD(queued_lane, draining), FIELD(queued_lane, quarantined));

struct queued_lanes {
    struct queued_lane *items;
    size_t count;
};

/* NULL when a slot fits. */
static char *lane_reason(const struct queued_lane *lane, const struct need *need,
                         const struct lane_route *route, const struct online_slots *slots)
{
    if (!lane->approved)
        return xasprintf("no %sworker is approved for this device",
                         route->unlike.worker ? "independent " : "");
    if (lane->draining)
        return xstrdup("every worker for this device is draining; see `reprise workers resume`");

    AUTO_FREE char *reason = waiting_reason(slots, need, route);
    if (reason && lane->quarantined)
        return xasprintf("%s holds a slot out of service, and its log says why", lane->quarantined);
    if (!reason && route->purpose == PURPOSE_REPEAT && waiting_for_second_device(slots, need))
        return xstrdup("the only device is not proven yet, and another must repeat its reruns; "
                       "resume or start one, or retire the workers that will not come back");
    return reason ? xstrdup(reason) : NULL;
}

/* Lanes that differ only in their profile wait for the same thing. The list has room. */
static void add_wait(struct snapshot *snapshot, struct campaign_wait new)
{
    EACH (wait, snapshot->waiting)
        if (text_equal(wait->need, new.need) && text_equal(wait->reason, new.reason)) {
            wait->jobs += new.jobs;
            return;
        }
    snapshot->waiting.items[snapshot->waiting.count++] = new;
}

/* Returns whether every lane waits. */
static bool find_waits(struct snapshot *snapshot, const struct queued_lanes *lanes,
                       const struct online_slots *slots, struct arena *arena)
{
    bool all_wait = lanes->count > 0;
    struct error ignored;
    struct lane_route route;
    struct need need;

    snapshot->waiting.items = arena_calloc(arena, lanes->count, sizeof(struct campaign_wait));
    EACH (lane, *lanes) {
        if (need_decode(lane->need, &need, &ignored) < 0 ||
            lane_route_decode(lane->unlike, &route, &ignored) < 0)
            continue;

        const char *reason = arena_take(arena, lane_reason(lane, &need, &route, slots));
        all_wait = all_wait && reason;
        if (reason)
            add_wait(snapshot, (struct campaign_wait){
                                   arena_take(arena, need_describe(&need)), reason,
                                   json_doc_integer(snapshot->campaign.lanes, lane->id, 0)});
    }
    return all_wait;
}

char *snapshot_describe_wait(const struct campaign_wait *wait)
{
    return xasprintf("%s job%s waiting: %s (for %s)", text_count(wait->jobs).text,
                     text_plural(wait->jobs), wait->reason, wait->need);
}

static const struct field leadership_fields[] =
    TABLE_OF(FIELD(leadership, leading), FIELD(leadership, storing_failure),
             FIELD(leadership, results_kept));

/* `rivals` names the other campaigns that hold slots, or is NULL. The caller frees the text. */
static char *find_obstacle(const struct snapshot *snapshot, bool all_wait, const char *rivals)
{
    const struct campaign *campaign = &snapshot->campaign;

    if (campaign->state == CAMPAIGN_PAUSED)
        return xasprintf("paused until `reprise resume %s`", campaign->name);
    if (campaign->state == CAMPAIGN_OUT_OF_BUDGET)
        return xasprintf("waiting for a larger budget: `reprise adjust %s --budget TIME`",
                         campaign->name);
    if (campaign->state != CAMPAIGN_RUNNING)
        return NULL;
    if (campaign->cannot_store)
        return xasprintf("results cannot be stored: %s", snapshot->leadership.storing_failure);
    if (!snapshot->leadership.leading)
        return xstrdup("waiting for a coordinator; start reprise-coordinator");
    if (snapshot->attempts.count > 0)
        return NULL;
    if (snapshot->waiting.count == 0 || !all_wait)
        return rivals ? xasprintf("waiting for slots or records that %s holds", rivals)
                      : xstrdup("queued");
    return snapshot_describe_wait(snapshot->waiting.items);
}

/* Sets `ruled_out` and `estimate`. One that is not running, or has no coordinator, gets no finish
 * time. */
static int add_outlook(struct store *store, struct campaign *campaign,
                       const struct queued_lanes *lanes, const struct leadership *leadership,
                       const struct online_slots *slots, struct error *err)
{
    struct forecast *estimate = &campaign->estimate;

    campaign->cannot_store = leadership->storing_failure != NULL;
    campaign->ruled_out = lanes->count > 0 && campaign->jobs_leased == 0;
    EACH (lane, *lanes)
        campaign->ruled_out &= !lane->approved;
    if (campaign->jobs_queued + campaign->jobs_leased > 0) {
        if (forecast_of_campaign(store, campaign->name, campaign->target, campaign->lanes, slots,
                                 estimate, err) < 0)
            return -1;
        const int64_t in_rounds = json_doc_integer(campaign->groups, "in_rounds", 0);
        /* A group keeps to one device. */
        if (in_rounds > 0 &&
            estimate->device_seconds / (double)in_rounds > estimate->finish_seconds)
            estimate->finish_seconds = estimate->device_seconds / (double)in_rounds;
        /* An unknown estimate counts as 0, and nothing exceeds the NAN of no budget. */
        estimate->over_budget =
            campaign->spent_seconds + fmax(estimate->device_seconds, 0) > campaign->budget_seconds;
    }
    if (estimate->over_budget || !leadership->leading || campaign->cannot_store ||
        campaign->state != CAMPAIGN_RUNNING)
        estimate->finish_seconds = NAN;
    return 0;
}

int snapshot_read(struct store *store, const char *name, struct arena *arena,
                  struct snapshot *snapshot, struct error *err)
{
    struct queued_lanes lanes = {0};
    struct online_slots slots = {0};
    const char *rivals = NULL;
    AUTO_BATCH(batch);

    *snapshot = (struct snapshot){0};
    batch_add(batch, SQL_BEGIN_SNAPSHOT);
    batch_read(batch, FIRST_ROW(arena, campaign_fields, &snapshot->campaign), SQL_CAMPAIGNS_LIST,
               P_TEXT(name));
    batch_read(batch, ALL_ROWS(arena, lane_fields, &lanes), SQL_CAMPAIGN_WAITS, P_TEXT(name));
    batch_read(batch, FIRST_VALUE(NULL, "jobs", &snapshot->jobs_skipped), SQL_CAMPAIGN_SKIPPED,
               P_TEXT(name));
    batch_read(batch, FIRST_VALUE(arena, "names", &rivals), SQL_CAMPAIGN_RIVALS, P_TEXT(name));
    batch_read(batch, ALL_ROWS(arena, live_attempt_fields, &snapshot->attempts),
               SQL_CAMPAIGN_ATTEMPTS, P_TEXT(name));
    batch_read(batch, FIRST_ROW(arena, leadership_fields, &snapshot->leadership),
               SQL_LEADER_STATUS);
    if (store_run(store, batch, err) < 0 || waiting_read_slots(store, arena, &slots, err) < 0 ||
        store_do(store, err, SQL_COMMIT) < 0)
        return -1;
    if (!snapshot->campaign.name)
        return 0;
    if (add_outlook(store, &snapshot->campaign, &lanes, &snapshot->leadership, &slots, err) < 0)
        return -1;

    const bool all_wait = find_waits(snapshot, &lanes, &slots, arena);
    snapshot->waits_for = arena_take(arena, find_obstacle(snapshot, all_wait, rivals));
    return 1;
}

int snapshot_read_results(struct store *store, int records_max, struct arena *arena,
                          struct snapshot *snapshot, struct error *err)
{
    const struct param name = P_TEXT(snapshot->campaign.name);
    AUTO_BATCH(batch);

    batch_read(batch, ALL_ROWS(arena, abandoned_job_fields, &snapshot->abandoned),
               SQL_CAMPAIGN_ABANDONED, name);
    const struct rows *any_doubt = batch_add(batch, SQL_DOUBTS_ANY);
    batch_read(batch, ALL_ROWS(arena, time_part_fields, &snapshot->time), SQL_CAMPAIGN_TIME, name);
    batch_read(batch, ALL_ROWS(arena, campaign_record_fields, &snapshot->results),
               SQL_CAMPAIGN_RECORDS, name, P_INTEGER(records_max));
    if (store_run(store, batch, err) < 0)
        return -1;
    return rows_count(any_doubt) > 0 &&
                   store_read(store, ALL_ROWS(arena, listed_doubt_fields, &snapshot->doubts), err,
                              SQL_DOUBTS_OF_CAMPAIGN, name) < 0
               ? -1
               : 0;
}

int snapshot_read_all(struct store *store, struct arena *arena, struct campaigns *campaigns,
                      struct leadership *leadership, struct error *err)
{
    struct online_slots slots = {0};

    if (store_read(store, FIRST_ROW(arena, leadership_fields, leadership), err, SQL_LEADER_STATUS) <
            0 ||
        waiting_read_slots(store, arena, &slots, err) < 0 ||
        store_read(store, ALL_ROWS(arena, campaign_fields, campaigns), err, SQL_CAMPAIGNS_LIST,
                   P_TEXT(NULL)) < 0)
        return -1;
    EACH (campaign, *campaigns) {
        struct queued_lanes lanes = {0};

        if ((campaign->jobs_queued > 0 &&
             store_read(store, ALL_ROWS(arena, lane_fields, &lanes), err, SQL_CAMPAIGN_WAITS,
                        P_TEXT(campaign->name)) < 0) ||
            add_outlook(store, campaign, &lanes, leadership, &slots, err) < 0)
            return -1;
    }
    return 0;
}

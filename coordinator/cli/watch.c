#include "coordinator/cli/watch.h"

#include "common/base/clock.h"
#include "coordinator/cli/follow.h"
#include "coordinator/cli/hints.h"
#include "coordinator/cli/view/campaign_view.h"
#include "coordinator/cli/view/watch_view.h"

enum {
    RERUNS_PER_LOOK_MAX = 500
};

static const struct field active_fields[] =
    TABLE_OF(FIELD(campaign, name), FIELD(campaign, state, .names = campaign_status_names));

static const struct field rerun_fields[] =
    TABLE_OF(RERUN_FIELD(id), RERUN_FIELD(campaign), RERUN_FIELD(name),
             RERUN_FIELD(verdict, .names = verdict_names), RERUN_FIELD(reason),
             RERUN_FIELD(measured_ns), RERUN_FIELD(claimed_ns));

#define ATTEMPT_FIELD(member) FIELD_AS(#member, watched_slot, attempt.member)
static const struct field slot_fields[] = TABLE_OF(
    FIELD(watched_slot, state, .names = slot_condition_names), FIELD(watched_slot, device_name),
    FIELD(watched_slot, campaign), FIELD(watched_slot, seconds), ATTEMPT_FIELD(worker),
    ATTEMPT_FIELD(slot), ATTEMPT_FIELD(job_id), ATTEMPT_FIELD(phase), ATTEMPT_FIELD(trial),
    ATTEMPT_FIELD(case_index), ATTEMPT_FIELD(latency_ns));

struct watcher {
    const struct watch_request *request;
    struct follower follower;
    struct watch_view view;
    int64_t last_rerun;
    struct arena arena; /* Owns the next two, which are from the last count. */
    const char *active; /* The campaigns with work, and their states. */
    struct snapshots snapshots;
    int64_t count_due_ms;
};

static int read_snapshot(struct store *store, const char *name, struct arena *arena,
                         struct snapshot *snapshot, struct error *err)
{
    const int found = snapshot_read(store, name, arena, snapshot, err);

    return found == 0 ? hint_no_campaign(store, name, err) : found;
}

static bool goes_on(const struct campaign *campaign)
{
    return (campaign->state == CAMPAIGN_RUNNING || campaign->state == CAMPAIGN_PAUSED) &&
           !campaign->ruled_out;
}

/* Counting reads all of a campaign's rows, so it has a pace of its own. It is done at once when a
 * campaign starts, pauses or ends. */
static int count_when_due(struct watcher *watcher, struct store *store,
                          const struct campaigns *active, struct error *err)
{
    const char *name = watcher->request->campaign;
    const int64_t start_ms = clock_ms();
    const size_t count = name ? 1 : active->count;
    AUTO(buffer_free) struct buffer states = {0};

    EACH (campaign, *active)
        buffer_printf(&states, "%s %u ", campaign->name, campaign->state);
    if (start_ms < watcher->count_due_ms && text_equal(buffer_text(&states), watcher->active))
        return 0;
    arena_clear(&watcher->arena);
    watcher->active = NULL;
    watcher->snapshots =
        (struct snapshots){arena_calloc(&watcher->arena, count, sizeof(struct snapshot)), count};
    for (size_t i = 0; i < count; i++)
        if (read_snapshot(store, name ?: active->items[i].name, &watcher->arena,
                          &watcher->snapshots.items[i], err) < 0)
            return -1;
    watcher->active = arena_strdup(&watcher->arena, buffer_text(&states));
    watcher->follower.unpaced_ms = clock_ms() - start_ms;
    watcher->count_due_ms = clock_ms() + FOLLOW_REST_FACTOR * watcher->follower.unpaced_ms;
    return 0;
}

static void show_reruns(struct watcher *watcher, const struct stored_reruns *reruns)
{
    const char *name = watcher->request->campaign;

    if (reruns->count == RERUNS_PER_LOOK_MAX)
        watch_view_say(&watcher->view,
                       "Reruns come faster than they can be listed; these are the last.");
    EACH (rerun, *reruns) {
        if (!name || text_equal(name, rerun->campaign))
            watch_view_say_rerun(&watcher->view, rerun);
        watcher->last_rerun = rerun->id;
    }
}

static int look(void *context, struct store *store, struct error *err)
{
    struct watcher *watcher = context;
    const char *name = watcher->request->campaign;
    AUTO(arena_clear) struct arena arena = {0};
    struct campaigns active = {0};
    struct watched_slots slots = {0};
    struct stored_reruns reruns = {0};
    AUTO_BATCH(batch);

    /* The reruns are read last, so that none which a campaign's end counts is missed. */
    batch_read(batch, ALL_ROWS(&arena, slot_fields, &slots), SQL_WATCH_SLOTS);
    batch_read(batch, ALL_ROWS(&arena, rerun_fields, &reruns), SQL_WATCH_RERUNS,
               P_INTEGER(watcher->last_rerun), P_INTEGER(RERUNS_PER_LOOK_MAX));
    if (store_read(store, ALL_ROWS(&arena, active_fields, &active), err, SQL_WATCH_CAMPAIGNS,
                   P_TEXT(name)) < 0 ||
        count_when_due(watcher, store, &active, err) < 0 || store_run(store, batch, err) < 0)
        return -1;
    show_reruns(watcher, &reruns);
    if (name && !goes_on(&watcher->snapshots.items->campaign))
        return 0;
    watch_view_show(&watcher->view, &watcher->snapshots, &slots);
    return 1;
}

int watch(const struct arguments *arguments, struct store **store,
          const struct watch_request *request, struct error *err)
{
    const char *name = request->campaign;
    AUTO_FREE char *farewell =
        name
            ? xasprintf("Campaign %s goes on. To look again: reprise status %s --watch", name, name)
            : xstrdup("Campaigns go on. To look again: reprise status --watch");
    struct watcher watcher = {request, {look, &watcher, farewell, {request->out}}};

    if (store_read(*store, FIRST_VALUE(NULL, "id", &watcher.last_rerun), err, SQL_WATCH_START,
                   P_TEXT(request->from_start ? name : NULL)) < 0)
        return -1;
    watcher.view.live = &watcher.follower.live;

    const int result = follow(arguments, store, &watcher.follower, err);
    watch_view_free(&watcher.view);
    arena_clear(&watcher.arena);
    return result;
}

int watch_show_campaign(const struct arguments *arguments, struct store *store, const char *name,
                        bool waited, double rate, struct error *err)
{
    const bool json = argument_flag(arguments, "json");
    AUTO(arena_clear) struct arena arena = {0};
    struct snapshot snapshot;

    if (read_snapshot(store, name, &arena, &snapshot, err) < 0 ||
        snapshot_read_results(store, json ? 0 : RECORDS_SHOWN_MAX, &arena, &snapshot, err) < 0)
        return -1;
    snapshot.campaign.estimate.rate = rate;
    if (json)
        cli_print_take(campaign_view_json(&snapshot));
    else
        campaign_view_print(&snapshot);
    return waited && snapshot.campaign.at_target < snapshot.campaign.records ? EXIT_SHORT
                                                                             : EXIT_DONE;
}

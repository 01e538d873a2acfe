#include "coordinator/cli/watch.h"

#include "common/base/clock.h"
#include "coordinator/campaign/snapshot.h"
#include "coordinator/cli/follow.h"
#include "coordinator/cli/view/watch_view.h"

enum {
    RERUNS_PER_LOOK_MAX = 500
};

struct watcher {
    const struct watch_request *request;
    struct follower follower;
    struct watch_view view;
    int64_t last_rerun;
    json_t *active;    /* The rows of SQL_WATCH_CAMPAIGNS at the last count. */
    json_t *campaigns; /* Their snapshots. */
    int64_t count_due_ms;
};

static bool goes_on(const json_t *campaign)
{
    const char *state = json_doc_text(campaign, "state");

    return (text_equal(state, "running") || text_equal(state, "paused")) &&
           !json_doc_flag(campaign, "ruled_out");
}

/* Counting reads all of a campaign's rows, so it has a pace of its own. It is done at once when a
 * campaign starts, pauses or ends. */
static int count_when_due(struct watcher *watcher, struct store *store, json_t *active,
                          struct error *err)
{
    const char *name = watcher->request->campaign;
    const int64_t start_ms = clock_ms();
    json_auto_t *campaigns = json_array();

    if (start_ms < watcher->count_due_ms && json_equal(active, watcher->active))
        return 0;
    for (size_t i = 0; i < (name ? 1 : json_array_size(active)); i++) {
        const char *next = name ? name : json_doc_text(json_array_get(active, i), "name");

        if (json_array_append_new(campaigns, snapshot_read(store, next, err)) < 0)
            return -1;
    }
    json_decref(watcher->active);
    json_decref(watcher->campaigns);
    watcher->active = json_incref(active);
    watcher->campaigns = json_incref(campaigns);
    watcher->follower.unpaced_ms = clock_ms() - start_ms;
    watcher->count_due_ms = clock_ms() + FOLLOW_REST_FACTOR * watcher->follower.unpaced_ms;
    return 0;
}

static void show_reruns(struct watcher *watcher, const struct rows *rows)
{
    const char *name = watcher->request->campaign;
    json_auto_t *reruns = rows_to_json(rows);
    size_t index;
    json_t *rerun;

    if (json_array_size(reruns) == RERUNS_PER_LOOK_MAX)
        watch_view_say(&watcher->view,
                       "Reruns come faster than they can be listed; these are the last.");
    json_array_foreach (reruns, index, rerun) {
        if (!name || text_equal(name, json_doc_text(rerun, "campaign")))
            watch_view_say_rerun(&watcher->view, rerun);
        watcher->last_rerun = json_doc_integer(rerun, "id", 0);
    }
}

static int look(void *context, struct store *store, struct error *err)
{
    struct watcher *watcher = context;
    const char *name = watcher->request->campaign;
    json_auto_t *active = store_ask(store, err, SQL_WATCH_CAMPAIGNS, P_TEXT(name));
    AUTO_BATCH(batch);

    /* The reruns are read last, so that none which a campaign's end counts is missed. */
    const struct rows *slot_rows = batch_add(batch, SQL_WATCH_SLOTS);
    const struct rows *reruns = batch_add(batch, SQL_WATCH_RERUNS, P_INTEGER(watcher->last_rerun),
                                          P_INTEGER(RERUNS_PER_LOOK_MAX));
    if (!active || count_when_due(watcher, store, active, err) < 0 ||
        store_run(store, batch, err) < 0)
        return -1;
    show_reruns(watcher, reruns);
    if (name && !goes_on(json_array_get(watcher->campaigns, 0)))
        return 0;

    json_auto_t *slots = rows_to_json(slot_rows);
    watch_view_show(&watcher->view, watcher->campaigns, slots);
    return 1;
}

int watch(const struct arguments *arguments, struct store **store,
          const struct watch_request *request, struct error *err)
{
    const char *name = request->campaign;
    json_auto_t *start =
        store_ask(*store, err, SQL_WATCH_START, P_TEXT(request->from_start ? name : NULL));
    AUTO_FREE char *farewell =
        name
            ? xasprintf("Campaign %s goes on. To look again: reprise status %s --watch", name, name)
            : xstrdup("Campaigns go on. To look again: reprise status --watch");
    struct watcher watcher = {request, {look, &watcher, farewell, {request->out}}};

    if (!start)
        return -1;
    watcher.last_rerun = json_doc_integer(json_array_get(start, 0), "id", 0);
    watcher.view.live = &watcher.follower.live;

    const int result = follow(arguments, store, &watcher.follower, err);
    watch_view_free(&watcher.view);
    json_decref(watcher.active);
    json_decref(watcher.campaigns);
    return result;
}

#include "coordinator/cli/view/watch_view.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/campaign_view.h"
#include "coordinator/cli/view/forecast_view.h"

#define NO_CAMPAIGN "No campaign has work; `reprise enqueue NAME` starts one."

enum {
    QUIET_MS = 1000,
    DEVICE_SHOWN_FROM_COLUMNS = 100
};

static void describe_campaign(const struct snapshot *snapshot, struct buffer *text)
{
    const struct campaign *campaign = &snapshot->campaign;
    const int64_t blocked = campaign->blocked;
    const int64_t records = campaign->records - blocked;

    buffer_printf(text, "%s: %s of %s record%s settled, %s %s", campaign->name,
                  text_count(records - campaign->pending).text, text_count(records).text,
                  text_plural(records), text_count(campaign->at_target).text,
                  level_names[campaign->target]);
    /* Most of a large selection may be blocked, and that is no progress. */
    if (blocked > 0)
        buffer_printf(text, "; %s more blocked", text_count(blocked).text);
    /* The slots are fresher than the campaign, and show whether it is merely queued. */
    if (!text_equal(snapshot->waits_for ?: "queued", "queued"))
        buffer_join(text, "; ", snapshot->waits_for);
}

static void add_finish(const struct snapshot *snapshot, struct buffer *text)
{
    AUTO(buffer_free) struct buffer finish = {0};

    forecast_describe_briefly(&snapshot->campaign.estimate, &finish);
    if (finish.size > 0)
        buffer_join(text, "; about ", finish.data);
}

void watch_view_say(struct watch_view *view, const char *line)
{
    AUTO(buffer_free) struct buffer text = {0};
    const struct terminal terminal = live_terminal(view->live);

    terminal_paragraph(&terminal, "", line, &text);
    live_end(view->live);
    fputs(text.data, view->live->out);
}

void watch_view_say_rerun(struct watch_view *view, const struct stored_rerun *rerun)
{
    AUTO(buffer_free) struct buffer text = {0};
    const char *reason = rerun->reason;

    buffer_printf(&text, "%s: %s", rerun->name, verdict_names[rerun->verdict]);
    if (reason)
        buffer_printf(&text, " (%.*s)", (int)strcspn(reason, "\n"), reason);
    else
        buffer_printf(&text, " (measured %s, claimed %s)", cli_latency(rerun->measured_ns).text,
                      cli_latency(rerun->claimed_ns).text);
    watch_view_say(view, text.data);
}

/* Whether this is news about the subject, which it no longer is afterwards. */
static bool is_news(struct watch_view *view, const char *subject, const char *line)
{
    if (!view->said)
        view->said = json_object();
    if (text_equal(json_string_value(json_object_get(view->said, subject)), line))
        return false;
    json_object_set_new(view->said, subject, json_string(line));
    return true;
}

static bool has_job(const struct watched_slot *slot)
{
    return slot->attempt.job_id != NO_INTEGER;
}

static char *name_of(const struct watched_slot *slot)
{
    return xasprintf("%s/%" PRId64, slot->attempt.worker, slot->attempt.slot);
}

static void print_changes(struct watch_view *view, const struct snapshots *campaigns,
                          const struct watched_slots *slots)
{
    if (is_news(view, "", campaigns->count ? "" : NO_CAMPAIGN) && !campaigns->count)
        watch_view_say(view, NO_CAMPAIGN);
    EACH (row, *campaigns) {
        AUTO(buffer_free) struct buffer line = {0};

        describe_campaign(row, &line);
        if (is_news(view, row->campaign.name, line.data)) {
            add_finish(row, &line);
            watch_view_say(view, line.data);
        }
    }
    EACH (row, *slots) {
        AUTO(buffer_free) struct buffer line = {0};
        AUTO_FREE char *name = name_of(row);

        if (row->state == SLOT_IS_BUSY) {
            campaign_view_describe_attempt(&row->attempt, &line);
            buffer_printf(&line, " (campaign %s)", row->campaign);
        } else {
            buffer_printf(&line, "%s: %s", name, slot_condition_names[row->state]);
        }
        if (is_news(view, name, line.data))
            watch_view_say(view, line.data);
    }
}

static void add_slot(struct table *table, const struct watched_slot *slot, bool with_device)
{
    AUTO(buffer_free) struct buffer phase = {0};
    AUTO_FREE char *name = name_of(slot);
    const bool busy = slot->state == SLOT_IS_BUSY;

    if (busy)
        campaign_view_describe_phase(&slot->attempt, &phase);
    table_cell(table, "%s", name);
    if (with_device)
        table_cell(table, "%s", slot->device_name);
    table_cell(table, "%.0" PRId64, has_job(slot) ? slot->attempt.job_id : 0);
    table_cell(table, "%s", slot->campaign ?: "");
    table_cell(table, "%s", busy ? text_span((int64_t)(slot->seconds * 1000)).text : "");
    table_cell(table, "%s", busy ? phase.data : slot_condition_names[slot->state]);
    table_tone(table, busy || slot->state == SLOT_IS_IDLE ? TONE_PLAIN : TONE_WARNING);
}

/* When only some fit, busy slots come first. */
static void render_slots(const struct watched_slots *slots, size_t shown,
                         const struct terminal *terminal, struct buffer *frame)
{
    const bool with_device = terminal->columns >= DEVICE_SHOWN_FROM_COLUMNS;
    const size_t hidden = slots->count - shown;
    size_t others = shown;
    struct table table;

    EACH (slot, *slots)
        others -= others > 0 && has_job(slot);
    table_start(&table, with_device ? "SLOT|~DEVICE|>JOB|CAMPAIGN|>FOR|PHASE"
                                    : "SLOT|>JOB|CAMPAIGN|>FOR|PHASE");
    EACH (slot, *slots) {
        if (shown == 0 || (!has_job(slot) && others == 0))
            continue;
        add_slot(&table, slot, with_device);
        others -= !has_job(slot);
        shown--;
    }
    table_render(&table, terminal, frame);
    if (hidden > 0)
        buffer_printf(frame, "… and %s more, which `reprise workers list` shows\n",
                      text_count((int64_t)hidden).text);
}

static void draw(struct watch_view *view, const struct snapshots *campaigns,
                 const struct watched_slots *slots, const struct terminal *terminal)
{
    AUTO(buffer_free) struct buffer frame = {0};

    if (campaigns->count == 0)
        terminal_paragraph(terminal, "", NO_CAMPAIGN, &frame);
    EACH (campaign, *campaigns) {
        AUTO(buffer_free) struct buffer line = {0};

        describe_campaign(campaign, &line);
        add_finish(campaign, &line);
        terminal_paragraph(terminal, "", line.data, &frame);
    }
    const size_t head = frame.size;
    size_t shown = slots->count < terminal->rows ? slots->count : terminal->rows;
    for (;; shown--) {
        render_slots(slots, shown, terminal, &frame);
        if (shown == 0 || text_line_number(frame.data, frame.data + frame.size) <= terminal->rows)
            break;
        buffer_truncate(&frame, head);
    }
    live_draw(view->live, frame.data);
}

void watch_view_show(struct watch_view *view, const struct snapshots *campaigns,
                     const struct watched_slots *slots)
{
    const struct terminal terminal = live_terminal(view->live);

    if (terminal.redraws) {
        draw(view, campaigns, slots, &terminal);
    } else if (clock_ms() >= view->quiet_until_ms) {
        print_changes(view, campaigns, slots);
        view->quiet_until_ms = clock_ms() + QUIET_MS;
    }
}

void watch_view_free(struct watch_view *view)
{
    json_decref(view->said);
}

#include "coordinator/cli/view/watch_view.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "coordinator/campaign/forecast.h"
#include "coordinator/campaign/snapshot.h"
#include "coordinator/cli/cli.h"

#define NO_CAMPAIGN "No campaign has work; `reprise enqueue NAME` starts one."

enum {
    QUIET_MS = 1000,
    DEVICE_SHOWN_FROM_COLUMNS = 100
};

static void describe_campaign(const json_t *campaign, struct buffer *text)
{
    const int64_t blocked = json_doc_integer(campaign, "blocked", 0);
    const int64_t records = json_doc_integer(campaign, "records", 0) - blocked;

    buffer_printf(text, "%s: %s of %s record%s settled, %s %s", json_doc_text(campaign, "name"),
                  text_count(records - json_doc_integer(campaign, "pending", 0)).text,
                  text_count(records).text, text_plural(records),
                  text_count(json_doc_integer(campaign, "at_target", 0)).text,
                  json_doc_text(campaign, "target"));
    /* Most of a large selection may be blocked, and that is no progress. */
    if (blocked > 0)
        buffer_printf(text, "; %s more blocked", text_count(blocked).text);
    /* The slots are fresher than the campaign, and show whether it is merely queued. */
    if (!text_equal(json_doc_text_or(campaign, "waits_for", "queued"), "queued"))
        buffer_join(text, "; ", json_doc_text(campaign, "waits_for"));
}

static void add_finish(const json_t *campaign, struct buffer *text)
{
    AUTO(buffer_free) struct buffer finish = {0};

    forecast_describe_briefly(json_doc_at(campaign, "estimate"), &finish);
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

void watch_view_say_rerun(struct watch_view *view, const json_t *rerun)
{
    AUTO(buffer_free) struct buffer text = {0};
    const char *reason = json_doc_text(rerun, "reason");

    buffer_printf(&text, "%s: %s", json_doc_text(rerun, "name"), json_doc_text(rerun, "verdict"));
    if (reason)
        buffer_printf(&text, " (%.*s)", (int)strcspn(reason, "\n"), reason);
    else
        buffer_printf(&text, " (measured %s, claimed %s)", cli_latency(rerun, "measured_ns").text,
                      cli_latency(rerun, "claimed_ns").text);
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

static char *name_of(const json_t *slot)
{
    return xasprintf("%s/%" PRId64, json_doc_text(slot, "worker"),
                     json_doc_integer(slot, "slot", 0));
}

static void print_changes(struct watch_view *view, const json_t *campaigns, const json_t *slots)
{
    size_t index;
    json_t *row;

    if (is_news(view, "", json_array_size(campaigns) ? "" : NO_CAMPAIGN) &&
        !json_array_size(campaigns))
        watch_view_say(view, NO_CAMPAIGN);
    json_array_foreach (campaigns, index, row) {
        AUTO(buffer_free) struct buffer line = {0};

        describe_campaign(row, &line);
        if (is_news(view, json_doc_text(row, "name"), line.data)) {
            add_finish(row, &line);
            watch_view_say(view, line.data);
        }
    }
    json_array_foreach (slots, index, row) {
        AUTO(buffer_free) struct buffer line = {0};
        AUTO_FREE char *name = name_of(row);

        if (text_equal(json_doc_text(row, "state"), "busy")) {
            snapshot_describe_attempt(row, &line);
            buffer_printf(&line, " (campaign %s)", json_doc_text(row, "campaign"));
        } else {
            buffer_printf(&line, "%s: %s", name, json_doc_text(row, "state"));
        }
        if (is_news(view, name, line.data))
            watch_view_say(view, line.data);
    }
}

static void add_slot(struct table *table, const json_t *slot, bool with_device)
{
    AUTO(buffer_free) struct buffer phase = {0};
    AUTO_FREE char *name = name_of(slot);
    const char *state = json_doc_text(slot, "state");
    const bool busy = text_equal(state, "busy");

    if (busy)
        snapshot_describe_phase(slot, &phase);
    table_cell(table, "%s", name);
    if (with_device)
        table_cell(table, "%s", json_doc_text(slot, "device_name"));
    table_cell(table, "%.0" PRId64, json_doc_integer(slot, "job_id", 0));
    table_cell(table, "%s", json_doc_text_or(slot, "campaign", ""));
    table_cell(table, "%s",
               busy ? text_span((int64_t)(json_doc_number(slot, "seconds", 0) * 1000)).text : "");
    table_cell(table, "%s", busy ? phase.data : state);
    table_tone(table, busy || text_equal(state, "idle") ? TONE_PLAIN : TONE_WARNING);
}

/* When only some fit, busy slots come first. */
static void render_slots(const json_t *slots, size_t shown, const struct terminal *terminal,
                         struct buffer *frame)
{
    const bool with_device = terminal->columns >= DEVICE_SHOWN_FROM_COLUMNS;
    const size_t hidden = json_array_size(slots) - shown;
    size_t others = shown;
    struct table table;
    size_t index;
    json_t *slot;

    json_array_foreach (slots, index, slot)
        others -= others > 0 && json_doc_at(slot, "job_id");
    table_start(&table, with_device ? "SLOT|~DEVICE|>JOB|CAMPAIGN|>FOR|PHASE"
                                    : "SLOT|>JOB|CAMPAIGN|>FOR|PHASE");
    json_array_foreach (slots, index, slot) {
        if (shown == 0 || (!json_doc_at(slot, "job_id") && others == 0))
            continue;
        add_slot(&table, slot, with_device);
        others -= !json_doc_at(slot, "job_id");
        shown--;
    }
    table_render(&table, terminal, frame);
    if (hidden > 0)
        buffer_printf(frame, "… and %s more, which `reprise workers list` shows\n",
                      text_count((int64_t)hidden).text);
}

static void draw(struct watch_view *view, const json_t *campaigns, const json_t *slots,
                 const struct terminal *terminal)
{
    AUTO(buffer_free) struct buffer frame = {0};
    size_t index;
    json_t *campaign;

    if (json_array_size(campaigns) == 0)
        terminal_paragraph(terminal, "", NO_CAMPAIGN, &frame);
    json_array_foreach (campaigns, index, campaign) {
        AUTO(buffer_free) struct buffer line = {0};

        describe_campaign(campaign, &line);
        add_finish(campaign, &line);
        terminal_paragraph(terminal, "", line.data, &frame);
    }
    const size_t head = frame.size;
    size_t shown =
        json_array_size(slots) < terminal->rows ? json_array_size(slots) : terminal->rows;
    for (;; shown--) {
        render_slots(slots, shown, terminal, &frame);
        if (shown == 0 || text_line_number(frame.data, frame.data + frame.size) <= terminal->rows)
            break;
        buffer_truncate(&frame, head);
    }
    live_draw(view->live, frame.data);
}

void watch_view_show(struct watch_view *view, const json_t *campaigns, const json_t *slots)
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

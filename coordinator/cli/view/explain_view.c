#include "coordinator/cli/view/explain_view.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/interval_plot.h"

enum {
    LABEL_COLUMNS = 9,
    RERUN_COLUMNS = 43, /* Of a rerun's row, without the drawing. */
    PIPE_BAND_COLUMNS = 37,
    MESSAGE_LINES_MAX = 4,
};

/* INT_MAX for a pipe or a file, where lines stay whole. */
static int terminal_columns(void)
{
    struct winsize window = {0};

    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col
                                                                               : INT_MAX;
}

/* Prints the text beside the label, broken between words. Takes the text. */
static void say_take(const char *label, char *text)
{
    const size_t room = (size_t)terminal_columns();
    size_t used = LABEL_COLUMNS - 1;
    char *rest = NULL;

    command_print("%-*s", LABEL_COLUMNS - 1, label);
    for (const char *word = strtok_r(text, " \t\n", &rest); word;
         word = strtok_r(NULL, " \t\n", &rest)) {
        if (used >= LABEL_COLUMNS && used + 1 + text_characters(word) > room) {
            used = LABEL_COLUMNS - 1;
            command_print("\n%*s", (int)used, "");
        }
        command_print(" %s", word);
        used += 1 + text_characters(word);
    }
    command_print("\n");
    free(text);
}

#define say(label, ...) say_take(label, xasprintf(__VA_ARGS__))

static void print_claim(const json_t *report)
{
    const double claimed_ns = json_doc_number(report, "claimed_ns", 0);
    const double band = json_doc_number(report, "band", 0);

    command_say("", "%s", json_doc_text_or(report, "title", json_doc_text(report, "name")));
    say("Record", "%s", json_doc_text(report, "run_digest"));
    say("", "%s, from %s, observed %s", json_doc_text(report, "name"),
        json_doc_text_or(report, "source", "an unnamed source"),
        json_doc_text(report, "observed_on"));
    say("Claim", "%s on %s", claimed_ns > 0 ? text_latency(claimed_ns).text : "none",
        json_doc_text_or(report, "hardware", "unknown hardware"));
    say("Level", "%s%s", json_doc_text(report, "evidence_level"),
        json_doc_flag(report, "disputed") ? ", and disputed" : "");
    if (json_doc_text(report, "profile") && claimed_ns > 0)
        say("Profile", "%s: a match lies within %.0f%%, from %s to %s",
            json_doc_text(report, "profile"), 100 * band,
            text_latency(claimed_ns / (1 + band)).text, text_latency(claimed_ns * (1 + band)).text);
}

static void print_binding(const json_t *report)
{
    size_t index;
    json_t *vouch;

    say("Source", "%s", json_doc_text_or(report, "source_digest", "no published source"));
    if (json_doc_text(report, "binding"))
        say("Package", "%s (%s), binding: %s", json_doc_text(report, "solution"),
            digest_short(json_doc_text(report, "solution_digest")).text,
            json_doc_text(report, "binding"));
    if (json_doc_at(report, "tolerance"))
        say("", "%g%% of the elements must lie within %g + %g × the reference",
            100 * json_doc_number(report, "tolerance.required_matched_ratio", 0),
            json_doc_number(report, "tolerance.max_atol", 0),
            json_doc_number(report, "tolerance.max_rtol", 0));
    json_array_foreach (json_doc_at(report, "vouches"), index, vouch)
        say("Vouched", "%s by %s on %.10s: \"%s\"",
            digest_short(json_doc_text(vouch, "solution_digest")).text,
            json_doc_text(vouch, "vouched_by"), json_doc_text(vouch, "vouched_at"),
            json_doc_text(vouch, "statement"));
    if (json_doc_text(report, "need"))
        say("Needs", "%s; %s", json_doc_text(report, "need"),
            json_doc_text_or(report, "waiting", "a slot fits"));
}

static void print_lapse(const json_t *rerun)
{
    const char *reason = json_doc_text(rerun, "lapse_reason");

    if (text_equal(json_doc_text(rerun, "lapse"), "contradicted"))
        say("", "a later import shows that the vouched code is not the record's");
    else if (text_equal(json_doc_text(rerun, "lapse"), "wrong_profile"))
        say("", "it ran under %s, which has proved to be the wrong profile for the record",
            json_doc_text(rerun, "profile"));
    else
        say("", "%s by %s on %.10s%s%s%s",
            text_equal(json_doc_text(rerun, "lapse"), "voided") ? "voided"
                                                                : "its worker was revoked",
            json_doc_text_or(rerun, "lapsed_by", "an operator"),
            json_doc_text_or(rerun, "lapsed_at", "?"), reason ? ": \"" : "", reason ? reason : "",
            reason ? "\"" : "");
}

/* A reason that quotes the message has its first line. */
static void print_message(const json_t *rerun)
{
    AUTO_FREE char *message = xstrdup(json_doc_text_or(rerun, "message", ""));
    const bool quoted =
        text_starts_with(json_doc_text_or(rerun, "reason", ""), json_doc_text(rerun, "status"));
    size_t count = 0;
    char *rest = NULL;

    for (const char *line = strtok_r(message, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        if (++count <= MESSAGE_LINES_MAX && !(count == 1 && quoted))
            say("", "%s", line);
    if (count > MESSAGE_LINES_MAX)
        say("", "… and %zu more; see --json, or `reprise logs %" PRId64 "`",
            count - MESSAGE_LINES_MAX, json_doc_integer(rerun, "job_id", 0));
}

static void print_circumstances(const json_t *rerun)
{
    const char *reason = json_doc_text(rerun, "reason");
    AUTO(buffer_free) struct buffer text = {0};

    if (json_doc_at(rerun, "low_ns"))
        buffer_printf(&text, "%s to %s, %" PRId64 " trials; ", cli_latency(rerun, "low_ns").text,
                      cli_latency(rerun, "high_ns").text, json_doc_integer(rerun, "trials", 0));
    buffer_printf(&text, "%s %.6s at %s/%" PRId64, json_doc_text(rerun, "device_name"),
                  json_doc_text(rerun, "device_hash") + strlen(DIGEST_PREFIX),
                  json_doc_text(rerun, "worker"), json_doc_integer(rerun, "slot", 0));
    if (json_doc_text(rerun, "python.name"))
        buffer_printf(&text, ", Python environment %s", json_doc_text(rerun, "python.name"));
    say("", "%s, job %" PRId64, text.data, json_doc_integer(rerun, "job_id", 0));
    if (reason)
        say("", "%.*s", (int)strcspn(reason, "\n"), reason);
    else if (text_equal(json_doc_text(rerun, "verdict"), "inconclusive"))
        say("", "the interval crosses an edge of the band");
    print_message(rerun);
    if (json_doc_text(rerun, "unreadable"))
        say("", "its envelope is damaged: %s", json_doc_text(rerun, "unreadable"));
    if (json_doc_text(rerun, "lapse"))
        print_lapse(rerun);
}

static void print_rerun(const json_t *rerun, const struct interval_plot *band)
{
    const struct estimate estimate = {json_doc_number(rerun, "measured_ns", 0),
                                      json_doc_number(rerun, "low_ns", 0),
                                      json_doc_number(rerun, "high_ns", 0)};
    const struct label measured = cli_latency(rerun, "measured_ns");
    AUTO(buffer_free) struct buffer drawing = {0};

    if (band)
        interval_plot_draw(band, &estimate, &drawing);
    command_print("%-8" PRId64 " %-12s %*s%s %s %s\n", json_doc_integer(rerun, "id", 0),
                  json_doc_text(rerun, "verdict"), 9 - (int)text_characters(measured.text), "",
                  measured.text, buffer_text(&drawing), json_doc_text(rerun, "counts_as"));
    print_circumstances(rerun);
}

static void print_reruns(const json_t *report)
{
    const int room =
        terminal_columns() == INT_MAX ? PIPE_BAND_COLUMNS : terminal_columns() - RERUN_COLUMNS;
    const struct interval_plot band = {json_doc_number(report, "claimed_ns", 0),
                                       json_doc_number(report, "band", 0),
                                       room < PLOT_COLUMNS_MAX ? room : PLOT_COLUMNS_MAX};
    const bool drawn = band.claimed_ns > 0 && band.width > 0 && room >= PLOT_COLUMNS_MIN;
    AUTO(buffer_free) struct buffer heading = {0};
    size_t index;
    json_t *rerun;

    if (drawn)
        interval_plot_draw_heading(&band, &heading);
    if (json_array_size(json_doc_at(report, "reruns")) > 0)
        command_print("\n%-8s %-12s %9s %s COUNTS AS\n", "RERUN", "VERDICT", "MEASURED",
                      buffer_text(&heading));
    json_array_foreach (json_doc_at(report, "reruns"), index, rerun)
        print_rerun(rerun, drawn ? &band : NULL);
}

static char *describe_difference(const json_t *difference)
{
    AUTO_FREE char *ran = json_doc_canonical_text(json_object_get(difference, "rerun"));
    AUTO_FREE char *stated = json_doc_canonical_text(json_doc_at(difference, "record"));

    return xasprintf("%s was %s, where %s %s", json_doc_text(difference, "field"),
                     json_doc_at(difference, "rerun") ? ran : "absent",
                     json_doc_flag(difference, "dated") ? "the version of the record's date is"
                                                        : "the record has",
                     stated);
}

static char *describe_gap(const json_t *gap)
{
    return xasprintf("had the gap %s", json_string_value(gap));
}

/* Each item of the reruns' lists at the path stands once, with the reruns that share it. */
static void print_shared(const char *label, const json_t *reruns, const char *path,
                         char *(*describe)(const json_t *item))
{
    json_auto_t *sharers = json_object();
    const char *text;
    size_t index;
    json_t *value;

    json_array_foreach (reruns, index, value) {
        for (size_t i = 0; i < json_array_size(json_doc_at(value, path)); i++) {
            AUTO_FREE char *key = describe(json_array_get(json_doc_at(value, path), i));
            const char *before = json_string_value(json_object_get(sharers, key));

            json_object_set_new(sharers, key,
                                json_sprintf("%s%s%" PRId64, before ? before : "",
                                             before ? ", " : "", json_doc_integer(value, "id", 0)));
        }
    }
    json_object_foreach (sharers, text, value) {
        say(label, "%s (rerun%s %s)", text, strchr(json_string_value(value), ',') ? "s" : "",
            json_string_value(value));
        label = "";
    }
}

static void print_blocks(const json_t *blocks)
{
    const char *last_remedy = NULL;
    size_t index;
    json_t *block;

    json_array_foreach (blocks, index, block)
        say(index ? "" : "Blocked", "%s: %s", json_doc_text(block, "reason"),
            json_doc_text(block, "cause"));
    json_array_foreach (blocks, index, block) {
        if (!text_equal(last_remedy, json_doc_text(block, "remedy")))
            say(index ? "" : "Remedy", "%s", json_doc_text(block, "remedy"));
        last_remedy = json_doc_text(block, "remedy");
    }
}

void explain_view_print(const json_t *report)
{
    print_claim(report);
    print_binding(report);
    print_reruns(report);
    command_print("\n");
    print_shared("Differs", json_doc_at(report, "reruns"), "differences", describe_difference);
    print_shared("Sandbox", json_doc_at(report, "reruns"), "sandbox.gaps", describe_gap);
    print_blocks(json_doc_at(report, "blocked"));
    if (json_doc_flag(report, "runnable") || json_array_size(json_doc_at(report, "reruns")) > 0)
        say("Next", "%s", json_doc_text(report, "next"));
    if (json_doc_text(report, "how"))
        say("", "%s", json_doc_text(report, "how"));
}

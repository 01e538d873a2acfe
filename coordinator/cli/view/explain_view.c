#include "coordinator/cli/view/explain_view.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "coordinator/cli/cli.h"
#include "coordinator/cli/view/interval_plot.h"
#include "coordinator/cli/view/trust_view.h"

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

static void print_claim(const struct plan *plan)
{
    const struct record *record = plan->record;
    const double claimed_ns = record->claimed_ns;
    const double band = plan->profile ? plan->profile->band : 0;
    AUTO(buffer_free) struct buffer rank = {0};

    if (record->claimed_rank)
        buffer_printf(&rank, ", rank %" PRId64, record->claimed_rank);
    if (record->group)
        buffer_printf(&rank, "%s in the group %s", rank.size ? "" : ", unranked",
                      digest_short(record->group).text);
    command_say("", "%s", record->title ?: record->name);
    say("Record", "%s", record->digest);
    say("", "%s, from %s, observed %s", record->name, record->source ?: "an unnamed source",
        record->observed_on);
    say("Claim", "%s on %s%s", claimed_ns > 0 ? text_latency(claimed_ns).text : "none",
        record->hardware ?: "unknown hardware", buffer_text(&rank));
    say("Level", "%s%s", level_names[record->level], record->disputed ? ", and disputed" : "");
    if (plan->profile && claimed_ns > 0)
        say("Profile", "%s: a match lies within %.0f%%, from %s to %s", plan->profile->name,
            100 * band, text_latency(claimed_ns / (1 + band)).text,
            text_latency(claimed_ns * (1 + band)).text);
}

static void print_binding(const struct explanation *found)
{
    const struct plan *plan = found->plan;

    say("Source", "%s", plan->record->code.source_digest ?: "no published source");
    if (plan->package)
        say("Package", "%s (%s), binding: %s; it is package %" PRId64, plan->candidate->name,
            digest_short(plan->candidate->solution).text, binding_names[plan->order.binding],
            plan->package);
    if (plan->package)
        say("Problem", "%s (%s)", plan->problem->name, digest_short(plan->candidate->problem).text);
    if (plan->package && !plan->problem->task)
        say("", "%g%% of the elements must lie within %g + %g × the reference",
            100 * plan->tolerance.matched_ratio, plan->tolerance.absolute,
            plan->tolerance.relative);
    EACH (vouch, found->vouches)
        say("Vouched", "%s by %s on %.10s: \"%s\"", digest_short(vouch->solution_digest).text,
            vouch->vouched_by, vouch->vouched_at, vouch->statement);
    if (found->need)
        say("Needs", "%s; %s", found->need, found->waiting ?: "a slot fits");
}

static void print_lapse(const struct stored_rerun *rerun)
{
    const char *reason = rerun->lapse_reason;

    if (rerun->lapse == LAPSE_IS_CONTRADICTED)
        say("", "a later import shows that the vouched code is not the record's");
    else if (rerun->lapse == LAPSE_IS_UNSANDBOXED)
        say("", "it ran without a sandbox, for which its worker is not approved");
    else if (rerun->lapse == LAPSE_IS_WRONG_PROFILE)
        say("", "it ran under %s, which has proved to be the wrong profile for the record",
            rerun->profile);
    else
        say("", "%s by %s on %.10s%s%s%s",
            rerun->lapse == LAPSE_IS_VOIDED    ? "voided"
            : rerun->lapse == LAPSE_IS_REMOVED ? "its package was removed"
                                               : "its worker was revoked",
            rerun->lapsed_by ?: "an operator", rerun->lapsed_at ?: "?", reason ? ": \"" : "",
            reason ?: "", reason ? "\"" : "");
}

/* A reason that quotes the message has its first line. */
static void print_message(const struct stored_rerun *rerun, const char *whole)
{
    AUTO_FREE char *message = xstrdup(whole ?: "");
    const bool quoted = text_starts_with(rerun->reason ?: "", rerun->status);
    size_t count = 0;
    char *rest = NULL;

    for (const char *line = strtok_r(message, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        if (++count <= MESSAGE_LINES_MAX && !(count == 1 && quoted))
            say("", "%s", line);
    if (count > MESSAGE_LINES_MAX)
        say("", "… and %zu more; see --json, or `reprise logs %" PRId64 "`",
            count - MESSAGE_LINES_MAX, rerun->job_id);
}

static void print_circumstances(const struct explained_rerun *explained, const struct plan *plan)
{
    const struct stored_rerun *rerun = explained->stored;
    const char *reason = rerun->reason;
    AUTO(buffer_free) struct buffer text = {0};

    if (!isnan(rerun->low_ns))
        buffer_printf(&text, "%s to %s, %" PRId64 " trials; ", cli_latency(rerun->low_ns).text,
                      cli_latency(rerun->high_ns).text, rerun->trials);
    buffer_printf(&text, "%s %.6s at %s/%" PRId64, rerun->device_name,
                  rerun->witness.device.text + strlen(DIGEST_PREFIX), rerun->worker, rerun->slot);
    if (rerun->python_name)
        buffer_printf(&text, ", Python environment %s", rerun->python_name);
    say("", "%s, job %" PRId64, text.data, rerun->job_id);
    if (rerun->package_id != plan->package)
        say("", "it ran package %" PRId64 ", with %s %s", rerun->package_id,
            plan->package && !text_equal(rerun->problem_digest, plan->candidate->problem)
                ? "another problem,"
                : "the problem",
            digest_short(rerun->problem_digest).text);
    if (reason)
        say("", "%.*s", (int)strcspn(reason, "\n"), reason);
    else if (rerun->verdict == VERDICT_INCONCLUSIVE)
        say("", "the interval crosses an edge of the band");
    print_message(rerun, explained->message);
    if (explained->unreadable)
        say("", "its envelope is damaged: %s", explained->unreadable);
    if (rerun->lapse != LAPSE_NONE)
        print_lapse(rerun);
    else if (rerun->set_aside == ASIDE_DOUBTED)
        say("", "doubt %" PRId64 " keeps it from counting; see `reprise doubts`", rerun->doubt_id);
    else if (rerun->set_aside == ASIDE_OTHER_SOFTWARE)
        say("", "it ran under other library versions than the record's, and so disputes nothing");
    else if (rerun->set_aside == ASIDE_SANDBOX_REFUSAL)
        say("", "Landlock's refusal may have been the cause, and so it disputes nothing");
    else if (rerun->set_aside == ASIDE_OUTWEIGHED)
        say("", "its device's other reruns outweigh it");
    else if (rerun->set_aside == ASIDE_UNPROVEN)
        say("", "its device is not proven yet, and no other device has found the same");
    else if (rerun->counted && trust_view_is_unchecked(rerun->trust))
        say("", "nothing has checked its device against another");
}

static void print_rerun(const struct explained_rerun *explained, const struct plan *plan,
                        const struct interval_plot *band)
{
    const struct stored_rerun *rerun = explained->stored;
    /* Each NAN becomes 0. */
    const struct estimate estimate = {fmax(rerun->measured_ns, 0), fmax(rerun->low_ns, 0),
                                      fmax(rerun->high_ns, 0)};
    const struct label measured = cli_latency(rerun->measured_ns);
    AUTO(buffer_free) struct buffer drawing = {0};

    if (band)
        interval_plot_draw(band, &estimate, &drawing);
    command_print("%-8" PRId64 " %-12s %*s%s %s %s\n", rerun->id, verdict_names[rerun->verdict],
                  9 - (int)text_characters(measured.text), "", measured.text, buffer_text(&drawing),
                  weight_names[explained->weight]);
    print_circumstances(explained, plan);
}

static void print_reruns(const struct explanation *found)
{
    const struct plan *plan = found->plan;
    const int room =
        terminal_columns() == INT_MAX ? PIPE_BAND_COLUMNS : terminal_columns() - RERUN_COLUMNS;
    const struct interval_plot band = {plan->record->claimed_ns,
                                       plan->profile ? plan->profile->band : 0,
                                       room < PLOT_COLUMNS_MAX ? room : PLOT_COLUMNS_MAX};
    const bool drawn = band.claimed_ns > 0 && band.width > 0 && room >= PLOT_COLUMNS_MIN;
    AUTO(buffer_free) struct buffer heading = {0};

    if (drawn)
        interval_plot_draw_heading(&band, &heading);
    if (found->reruns.count > 0)
        command_print("\n%-8s %-12s %9s %s COUNTS AS\n", "RERUN", "VERDICT", "MEASURED",
                      buffer_text(&heading));
    EACH (rerun, found->reruns)
        print_rerun(rerun, plan, drawn ? &band : NULL);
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

static const json_t *differences_of(const struct explained_rerun *rerun)
{
    return rerun->differences;
}

static const json_t *gaps_of(const struct explained_rerun *rerun)
{
    return rerun->gaps.list;
}

/* Each item of the reruns' lists stands once, with the reruns that share it. */
static void print_shared(const char *label, const struct explanation *found,
                         const json_t *(*list_of)(const struct explained_rerun *rerun),
                         char *(*describe)(const json_t *item))
{
    json_auto_t *sharers = json_object();
    const char *text;
    json_t *value;

    EACH (rerun, found->reruns) {
        for (size_t i = 0; i < json_array_size(list_of(rerun)); i++) {
            AUTO_FREE char *key = describe(json_array_get(list_of(rerun), i));
            const char *before = json_string_value(json_object_get(sharers, key));

            json_object_set_new(sharers, key,
                                json_sprintf("%s%s%" PRId64, before ? before : "",
                                             before ? ", " : "", rerun->stored->id));
        }
    }
    json_object_foreach (sharers, text, value) {
        say(label, "%s (rerun%s %s)", text, strchr(json_string_value(value), ',') ? "s" : "",
            json_string_value(value));
        label = "";
    }
}

static void print_trust(const struct explanation *found)
{
    const char *label = "Devices";

    /* An unchecked one is named as such beside each rerun that counts. */
    EACH (device, found->devices) {
        if (trust_view_is_unchecked(device->trust) && device->doubt_id == NO_INTEGER)
            continue;
        say_take(label, trust_view_describe_device(device));
        label = "";
    }
    EACH (doubt, found->doubts)
        say_take("Doubt", trust_view_describe_doubt(doubt));
}

static void print_blocks(const struct explanation *found)
{
    const struct blockage *first = found->blocked.items;

    EACH (block, found->blocked)
        say(block == first ? "Blocked" : "", "%s: %s", block->reason, block->cause);
    EACH (block, found->blocked)
        if (block == first || !text_equal(block[-1].remedy, block->remedy))
            say(block == first ? "Remedy" : "", "%s", block->remedy);
}

void explain_view_print(const struct explanation *found)
{
    print_claim(found->plan);
    print_binding(found);
    print_reruns(found);
    command_print("\n");
    print_trust(found);
    print_shared("Differs", found, differences_of, describe_difference);
    print_shared("Sandbox", found, gaps_of, describe_gap);
    print_blocks(found);
    if (found->plan->runnable || found->reruns.count > 0)
        say("Next", "%s", found->next);
    if (found->how)
        say("", "%s", found->how);
}

#include "coordinator/audit/derived.h"

#include <string.h>

#include "common/base/file.h"
#include "coordinator/audit/tables.h"
#include "coordinator/publish/evidence_sql.h"

#define BUNDLE_HEAD \
    "# Reruns by Reprise. Each names its original in sourceNative.externalId.\nruns:"

enum {
    QUOTED_BYTES_MAX = 100,
    /* A line has about one value, of which `reprise import` reads 250,000 in a document. */
    BUNDLE_LINES_MAX = 200000
};

/* A file that is written, or compared, a few lines at a time. */
struct output {
    struct audit *audit;
    bool compares;
    char *path;
    FILE *file;         /* NULL once it has failed or differed. */
    struct buffer text; /* What is to come next. It ends with a line. */
    size_t line;
    struct error *err;
    bool failed; /* Any file could not be written. */
};

static const char *const level_columns[] = {"record",
                                            "name",
                                            "title",
                                            "hardware",
                                            "claimed_ns",
                                            "profile",
                                            "level",
                                            "disputed",
                                            "reproduced_by_kernelindex",
                                            "independent_replication_count",
                                            "reruns",
                                            "confirming",
                                            "refuting",
                                            "vetoes",
                                            "level_without_voids",
                                            "level_without_word",
                                            NULL};

static const char *const verdict_columns[] = {
    "record",      "rerun",   "campaign", "worker",          "verdict",
    "reason",      "counted", "why_not",  "operator_reason", "claimed_ns",
    "measured_ns", "low_ns",  "high_ns",  "trials",          "device_name",
    "binding",     "host",    "device",   "finished_at",     "envelope",
    NULL};

/* A spreadsheet runs a cell that starts like a formula, quoted or not. Rows hold no controls. */
static void write_cell(const json_t *value, struct buffer *out)
{
    const char *text = json_string_value(value);

    if (!text) {
        if (value)
            json_doc_canonical(value, out);
        return;
    }
    buffer_puts(out, strpbrk(text, "=+-@") == text + strspn(text, " ") ? "\"'" : "\"");
    for (; *text; text++)
        buffer_append(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    buffer_puts(out, "\"");
}

/* The rest of the line, from a little before the place. */
static const char *excerpt(struct audit *audit, const struct buffer *text, size_t place)
{
    const char *data = buffer_text(text);
    size_t start = place;

    while (start > 0 && data[start - 1] != '\n' && place - start < QUOTED_BYTES_MAX / 2)
        start--;
    start += strspn(data + start, " ");

    const size_t length = strcspn(data + start, "\r\n");
    return arena_printf(&audit->arena, "%.*s",
                        length < QUOTED_BYTES_MAX ? (int)length : QUOTED_BYTES_MAX, data + start);
}

static void read_more(FILE *file, size_t size, struct buffer *text)
{
    const size_t before = text->size;
    char *room = buffer_extend(text, size);

    buffer_truncate(text, before + fread(room, 1, size, file));
}

static bool compare_text(struct output *out, bool is_last)
{
    AUTO(buffer_free) struct buffer found = {0};
    size_t at = 0;

    read_more(out->file, out->text.size + is_last, &found);
    for (; at < found.size && at < out->text.size && found.data[at] == out->text.data[at]; at++)
        out->line += found.data[at] == '\n';
    if (at == found.size && at == out->text.size)
        return true;
    read_more(out->file, QUOTED_BYTES_MAX, &found);
    audit_add_problem(out->audit, out->path, "line %zu has `%s`, where the evidence gives `%s`",
                      out->line, excerpt(out->audit, &found, at),
                      excerpt(out->audit, &out->text, at));
    return false;
}

static void note_failure(struct output *out)
{
    if (!out->failed)
        error_set_errno(out->err, "cannot write %s/%s", out->audit->folder, out->path);
    out->failed = true;
}

static void pass_on(struct output *out, bool is_last)
{
    bool goes_on = !is_last;

    if (out->file && out->compares)
        goes_on &= compare_text(out, is_last);
    else if (out->file &&
             fwrite(buffer_text(&out->text), 1, out->text.size, out->file) < out->text.size)
        note_failure(out);
    buffer_truncate(&out->text, 0);
    if (goes_on || !out->file)
        return;
    if (fclose(out->file) != 0 && !out->compares)
        note_failure(out);
    out->file = NULL;
}

/* Ends the last file, and with a path begins the next. Returns where its text goes. */
static struct buffer *next_file(struct output *out, const char *path)
{
    pass_on(out, true);
    free(out->path);
    out->path = path ? xstrdup(path) : NULL;
    out->line = 1;
    if (path && out->compares) {
        *audit_accounts_for(out->audit, path) = true;
        if (!(out->file = folder_open(out->audit->folder, path, out->err)))
            audit_add_problem(out->audit, path, "%s", out->err->text);
    } else if (path && !out->failed) {
        AUTO_FREE char *full = xasprintf("%s/%s", out->audit->folder, path);

        out->failed = folder_write(out->audit->folder, path, &out->text, out->err) < 0;
        if (!out->failed && !(out->file = fopen(full, "ae")))
            note_failure(out);
    }
    return &out->text;
}

static void emit_lines(struct output *out, const char *path, table_row *row_at, size_t count)
{
    struct buffer *text = next_file(out, path);

    for (size_t i = 0; i < count; i++) {
        json_auto_t *row = row_at(out->audit, i);

        json_doc_canonical(row, text);
        buffer_puts(text, "\n");
        pass_on(out, false);
    }
}

static void emit_csv(struct output *out, const char *path, table_row *row_at, size_t count,
                     const char *const *columns)
{
    struct buffer *text = next_file(out, path);

    for (const char *const *column = columns; *column; column++)
        buffer_printf(text, "%s%s", *column, column[1] ? "," : "\r\n");
    for (size_t i = 0; i < count; i++) {
        json_auto_t *row = row_at(out->audit, i);

        for (const char *const *column = columns; *column; column++) {
            write_cell(json_doc_at(row, *column), text);
            buffer_puts(text, column[1] ? "," : "\r\n");
        }
        pass_on(out, false);
    }
}

/* A reader who follows an attestation's link gets the record's rows, which name its envelopes. */
static void emit_record(struct output *out, size_t place)
{
    const struct audited_record *record = &out->audit->records.items[place];
    json_t *reruns = json_array();
    json_auto_t *page =
        json_pack("{so so}", "record", tables_level_at(out->audit, place), "reruns", reruns);

    for (size_t i = 0; i < record->reruns; i++)
        json_array_append_new(reruns, tables_verdict_at(out->audit, record->first_verdict + i));
    json_doc_pretty(page, next_file(out, folder_record_path(record->original.digest).text));
}

static void emit_bundles(struct output *out)
{
    const size_t bytes_max = (size_t)out->audit->facts.bundle_kib << 10;
    const size_t lines_max = out->audit->facts.version > 1 ? BUNDLE_LINES_MAX : SIZE_MAX;
    const struct shelf *runs = &out->audit->runs;

    for (size_t next = 0, number = 1; number == 1 || next < runs->count; number++) {
        AUTO_FREE char *numbered = xasprintf("bundle-%zu.yaml", number);
        struct buffer *text = next_file(out, number == 1 ? "bundle.yaml" : numbered);
        const size_t first = next;

        buffer_puts(text, runs->count ? BUNDLE_HEAD "\n" : BUNDLE_HEAD " []\n");
        for (size_t size = text->size, lines = 0;
             next < runs->count && lines < lines_max &&
             (next == first || size + runs->items[next].size <= bytes_max);
             size += runs->items[next++].size) {
            shelf_get(runs, next, text);

            const char *end = text->data + text->size;
            lines += text_line_number(end - runs->items[next].size, end) - 1;
            pass_on(out, false);
        }
    }
}

static bool emit_all(struct output out)
{
    const struct audit *audit = out.audit;

    emit_bundles(&out);
    json_doc_pretty(audit->profiles, next_file(&out, "profiles.json"));
    emit_csv(&out, "levels.csv", tables_level_at, audit->records.count, level_columns);
    emit_lines(&out, "levels.jsonl", tables_level_at, audit->records.count);
    emit_csv(&out, "verdicts.csv", tables_verdict_at, audit->verdicts.count, verdict_columns);
    emit_lines(&out, "verdicts.jsonl", tables_verdict_at, audit->verdicts.count);
    if (audit->pairings)
        emit_lines(&out, "orders.jsonl", tables_order_at, json_array_size(audit->orders));
    for (size_t i = 0; audit->facts.version > 1 && i < audit->records.count; i++)
        if (audit->records.items[i].attestation.devices > 0)
            emit_record(&out, i);
    evidence_sql_write(audit, next_file(&out, "evidence.sql"));
    buffer_free(next_file(&out, NULL));
    return !out.failed;
}

int derived_write(struct audit *audit, struct error *err)
{
    return emit_all((struct output){audit, .err = err}) ? 0 : -1;
}

/* A reader would take a file that nobody has checked for one that verify has passed. */
static void find_strays(struct audit *audit, const char *inner)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", audit->folder, inner);
    AUTO(strings_free) struct strings names = {0};
    struct error err;

    if (file_list(folder, &names, &err) < 0)
        audit_add_problem(audit, *inner ? inner : ".", "%s", err.text);
    EACH (name, names) {
        AUTO_FREE char *path = xasprintf("%s%s%s", inner, *inner ? "/" : "", *name);

        if (text_equal(path, FOLDER_ENVELOPES) || text_equal(path, FOLDER_PACKAGES) ||
            text_equal(path, FOLDER_RECORDS))
            find_strays(audit, path);
        else if (!*audit_accounts_for(audit, path))
            audit_add_problem(audit, path, "nothing in " FOLDER_FACTS " accounts for this file");
    }
}

void derived_compare(struct audit *audit)
{
    struct error err;

    (void)emit_all((struct output){audit, true, .err = &err});
    find_strays(audit, "");
}

#include "coordinator/audit/derived.h"

#include <string.h>

#include "common/base/file.h"
#include "coordinator/audit/tables.h"
#include "coordinator/publish/evidence_sql.h"

#define BUNDLE_HEAD \
    "# Reruns by Reprise. Each names its original in sourceNative.externalId.\nruns:"

enum {
    QUOTED_BYTES_MAX = 100
};

/* Writes a file, or compares it. */
typedef int emit_file(struct audit *audit, const char *path, const struct buffer *content,
                      struct error *err);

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

static void write_csv(const json_t *rows, const char *const *columns, struct buffer *out)
{
    size_t index;
    json_t *row;

    for (const char *const *column = columns; *column; column++)
        buffer_printf(out, "%s%s", *column, column[1] ? "," : "\r\n");
    json_array_foreach (rows, index, row) {
        for (const char *const *column = columns; *column; column++) {
            write_cell(json_doc_at(row, *column), out);
            buffer_puts(out, column[1] ? "," : "\r\n");
        }
    }
}

static int emit_lines(struct audit *audit, emit_file *emit, const char *name, const json_t *rows,
                      struct error *err)
{
    AUTO(buffer_free) struct buffer lines = {0};

    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_doc_canonical(json_array_get(rows, i), &lines);
        buffer_puts(&lines, "\n");
    }
    return emit(audit, arena_printf(&audit->arena, "%s.jsonl", name), &lines, err);
}

static int emit_table(struct audit *audit, emit_file *emit, const char *name, const json_t *rows,
                      const char *const *columns, struct error *err)
{
    AUTO(buffer_free) struct buffer csv = {0};

    write_csv(rows, columns, &csv);
    if (emit(audit, arena_printf(&audit->arena, "%s.csv", name), &csv, err) < 0)
        return -1;
    return emit_lines(audit, emit, name, rows, err);
}

/* A reader who follows an attestation's link gets the record's rows, which name its envelopes. */
static int emit_record(struct audit *audit, emit_file *emit, const struct audited_record *record,
                       json_t *level, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    json_t *reruns = json_array();
    json_auto_t *page = json_pack("{sO so}", "record", level, "reruns", reruns);

    for (size_t i = 0; i < record->reruns; i++)
        json_array_append(reruns, json_array_get(audit->verdicts, record->first_verdict + i));
    json_doc_pretty(page, &text);
    return emit(audit, folder_record_path(record->original.digest).text, &text, err);
}

static int emit_bundles(struct audit *audit, emit_file *emit, struct error *err)
{
    const size_t bytes_max = (size_t)audit->facts.bundle_kib << 10;
    const struct strings *runs = &audit->runs;

    for (size_t next = 0, number = 1; number == 1 || next < runs->count; number++) {
        AUTO(buffer_free) struct buffer text = {0};
        const size_t first = next;

        buffer_puts(&text, runs->count ? BUNDLE_HEAD "\n" : BUNDLE_HEAD " []\n");
        while (next < runs->count &&
               (next == first || text.size + strlen(runs->items[next]) <= bytes_max))
            buffer_puts(&text, runs->items[next++]);
        if (emit(audit,
                 number == 1 ? "bundle.yaml"
                             : arena_printf(&audit->arena, "bundle-%zu.yaml", number),
                 &text, err) < 0)
            return -1;
    }
    return 0;
}

static int emit_all(struct audit *audit, emit_file *emit, struct error *err)
{
    AUTO(buffer_free) struct buffer profiles = {0};
    AUTO(buffer_free) struct buffer sql = {0};
    json_auto_t *levels = tables_level_rows(audit);

    json_doc_pretty(audit->profiles, &profiles);
    if (emit_bundles(audit, emit, err) < 0 || emit(audit, "profiles.json", &profiles, err) < 0 ||
        emit_table(audit, emit, "levels", levels, level_columns, err) < 0 ||
        emit_table(audit, emit, "verdicts", audit->verdicts, verdict_columns, err) < 0 ||
        (audit->pairings && emit_lines(audit, emit, "orders", audit->orders, err) < 0))
        return -1;
    for (size_t i = 0; audit->facts.version > 1 && i < audit->records.count; i++)
        if (audit->records.items[i].attestation.devices > 0 &&
            emit_record(audit, emit, &audit->records.items[i], json_array_get(levels, i), err) < 0)
            return -1;
    evidence_sql_write(audit, &sql);
    return emit(audit, "evidence.sql", &sql, err);
}

static int write_file(struct audit *audit, const char *path, const struct buffer *content,
                      struct error *err)
{
    return folder_write(audit->folder, path, content, err);
}

int derived_write(struct audit *audit, struct error *err)
{
    return emit_all(audit, write_file, err);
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

static int compare_file(struct audit *audit, const char *path, const struct buffer *content,
                        struct error *err)
{
    AUTO(buffer_free) struct buffer found = {0};
    size_t line = 1;
    size_t at = 0;

    if (audit_read(audit, path, FOLDER_FILE_BYTES_MAX, &found, err) < 0) {
        audit_add_problem(audit, path, "%s", err->text);
        return 0;
    }
    for (; at < found.size && at < content->size && found.data[at] == content->data[at]; at++)
        line += found.data[at] == '\n';
    if (at < found.size || at < content->size)
        audit_add_problem(audit, path, "line %zu has `%s`, where the evidence gives `%s`", line,
                          excerpt(audit, &found, at), excerpt(audit, content, at));
    return 0;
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

    emit_all(audit, compare_file, &err);
    find_strays(audit, "");
}

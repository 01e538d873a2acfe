#include "coordinator/publish/evidence_sql.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "embedded/publish.h"

/* The line of publish.sql whose place the rows take. */
#define ROWS_MARK "-- ROWS\n"

/* A worker chooses its device's name. What is left means the same under any setting of a server. */
static void put_text(const char *text, struct buffer *sql)
{
    if (!text) {
        buffer_puts(sql, "NULL");
        return;
    }
    buffer_puts(sql, "'");
    for (const char *c = text; *c; c++)
        buffer_append(sql, isalnum((unsigned char)*c) || strchr(" .,:()[]/_~%@+=-", *c) ? c : "?",
                      1);
    buffer_puts(sql, "'");
}

static void describe(const struct audited_record *record, struct buffer *body)
{
    const struct attestation *said = &record->attestation;
    const double percent = fabs(said->observed_ns / record->original.claimed_ns - 1) * 100;

    buffer_printf(body, "Reprise reran this kernel on %d device%s. ", said->devices,
                  text_plural(said->devices));
    if (said->verdict == VERDICT_MATCH)
        buffer_puts(body, "Its outputs were right, and its time matched the claim.");
    else if (said->verdict == VERDICT_INCORRECT)
        buffer_puts(body, "Its outputs failed the check on each of them.");
    else
        buffer_printf(body, "Its outputs were right, but it took %.0f%% %s time than claimed.",
                      percent, said->verdict == VERDICT_SLOWER ? "more" : "less");
    if (said->other_devices > 0)
        buffer_printf(body, " On %d more, the result was different.", said->other_devices);
    if (record->vouched)
        buffer_puts(body, " No digest ties the code to this record: an operator vouched for it.");
}

static void put_attestation(const struct audit *audit, const struct audited_record *record,
                            struct buffer *sql)
{
    const struct attestation *said = &record->attestation;
    const char *base = audit->facts.evidence_url;
    AUTO(buffer_free) struct buffer body = {0};

    if (said->devices == 0) {
        buffer_puts(sql, "NULL, NULL, NULL, NULL, NULL");
        return;
    }

    AUTO_FREE char *url = base ? xasprintf("%s%s%s", base, text_ends_with(base, "/") ? "" : "/",
                                           folder_record_path(record->original.digest).text)
                               : NULL;
    put_text(said->verdict == VERDICT_MATCH ? "reproduced" : "could_not_reproduce", sql);
    if (said->observed_ns > 0)
        buffer_printf(sql, ", %.0f, ", fmax(said->observed_ns, 1));
    else
        buffer_puts(sql, ", NULL, ");
    put_text(record->device_name, sql);
    buffer_puts(sql, ",\n     ");
    describe(record, &body);
    put_text(body.data, sql);
    buffer_puts(sql, ",\n     ");
    put_text(url, sql);
}

static void put_level(const struct audited_record *record, struct buffer *sql)
{
    buffer_printf(sql, "'%s', %s, %d", record->original.digest,
                  record->standing.level >= LEVEL_VERIFIED ? "true" : "false",
                  record->standing.independent);
}

static void put_row(const struct audit *audit, const struct audited_record *record,
                    struct buffer *sql)
{
    buffer_puts(sql, "\n    (");
    if (record->was_judged)
        put_level(record, sql);
    else
        buffer_printf(sql, "'%s', NULL, NULL", record->original.digest);
    buffer_puts(sql, ",\n     ");
    put_attestation(audit, record, sql);
    buffer_printf(sql, ",\n     '{%s}')", record->listed_runs);
}

static void write_transaction(const struct audit *audit, struct buffer *sql)
{
    const char *frame = embedded_publish[0].data;
    const char *mark = strstr(frame, ROWS_MARK);
    size_t rows = 0;

    buffer_append(sql, frame, (size_t)(mark - frame));
    buffer_puts(sql, "INSERT INTO reprise_export VALUES (");
    put_text(audit->facts.as_of, sql);
    buffer_puts(sql, ", ");
    put_text(audit->facts.fleet, sql);
    buffer_puts(sql, ");\n");
    EACH (record, audit->records) {
        if (record->reruns == 0)
            continue;
        buffer_puts(sql, rows++ ? "," : "INSERT INTO reprise_evidence VALUES");
        put_row(audit, record, sql);
    }
    buffer_puts(sql, rows ? ";\n" : "");
    buffer_puts(sql, mark + strlen(ROWS_MARK));
}

static void write_first_format(const struct audit *audit, struct buffer *sql)
{
    AUTO(buffer_free) struct buffer values = {0};

    EACH (record, audit->records) {
        if (record->reruns == 0)
            continue;
        buffer_puts(&values, values.size ? ",\n    (" : "\n    (");
        put_level(record, &values);
        buffer_printf(&values, ") /* %s%s */", level_names[record->standing.level],
                      record->standing.disputed ? ", disputed" : "");
    }
    buffer_puts(sql, "-- Sets or lowers the evidence columns of the runs that Reprise has rerun.\n"
                     "-- Check it first with `reprise verify`. A second run changes nothing.\n");
    if (values.size > 0)
        buffer_printf(sql,
                      "UPDATE benchmark_runs AS run\n"
                      "   SET reproduced_by_kernelindex = evidence.reproduced,\n"
                      "       independent_replication_count = evidence.replications\n"
                      "  FROM (VALUES%s\n"
                      "       ) AS evidence (run_digest, reproduced, replications)\n"
                      " WHERE run.run_digest = evidence.run_digest\n"
                      "   AND (run.reproduced_by_kernelindex, run.independent_replication_count)\n"
                      "       IS DISTINCT FROM (evidence.reproduced, evidence.replications);\n",
                      values.data);
}

void evidence_sql_write(const struct audit *audit, struct buffer *sql)
{
    if (audit->facts.version == 1)
        write_first_format(audit, sql);
    else
        write_transaction(audit, sql);
}

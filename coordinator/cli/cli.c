#include "coordinator/cli/cli.h"

#include <math.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/terminal/meter.h"
#include "common/textfile/lines.h"
#include "common/textfile/spaces.h"
#include "coordinator/cli/hints.h"
#include "coordinator/store/schema.h"

enum {
    LIST_BYTES_MAX = 256 << 20
};

const struct option cli_database_option[] = {
    {"database", "URL", "the database (default REPRISE_DATABASE_URL, else libpq's)"}, {0}};

const struct option cli_selector_options[] = {
    {"record", "RECORD", "a digest or its prefix, a run's id or URL, or a name", true},
    {"from", "FILE", "a file with one RECORD a line", true},
    {"source", "SOURCE", "such as sol-execbench", true},
    {"hardware", "PRODUCT", "such as B200", true},
    {"operation", "GLOB", "such as '*rmsnorm*'", true},
    {"level", "LEVEL", "reported, reproducible, verified or replicated", true},
    {"top", "N", "the N best claims of each comparison group"},
    {"disputed", NULL, "only records that are disputed"},
    {"runnable", NULL, "only records that nothing blocks"},
    {"limit", "N", "at most N records, the best claimed ranks first"},
    {0},
};

const struct option cli_libraries_option[] = {
    {"any-libraries", NULL, "allow other library versions than a record states"}, {0}};

/* The URL itself is left out, as it may hold a password. */
int cli_explain_database(const struct arguments *arguments, struct error *err)
{
    const char *variable = getenv("REPRISE_DATABASE_URL");

    return FAIL(err,
                "%s\nThe database is the one that %s. Name another with --database URL or "
                "REPRISE_DATABASE_URL, or start a private one:\n  reprise local up && eval "
                "\"$(reprise local env)\"",
                err->text,
                argument_flag(arguments, "database") ? "--database names"
                : variable && *variable              ? "REPRISE_DATABASE_URL names"
                                                     : "libpq takes by default, as none was named");
}

struct store *cli_connect(const struct arguments *arguments, struct error *err)
{
    struct store *store = schema_connect(argument_text(arguments, "database"), err);

    if (!store)
        cli_explain_database(arguments, err);
    return store;
}

int cli_open_catalog(const struct arguments *arguments, struct catalog *catalog, struct error *err)
{
    if (catalog_open(catalog, argument_text(arguments, "database"), err) == 0)
        return 0;
    return catalog->store ? -1 : cli_explain_database(arguments, err);
}

int cli_check_campaign(struct store *store, const char *name, struct error *err)
{
    const int found = store_read(store, NO_ROWS, err, SQL_CAMPAIGN_GET, P_TEXT(name));

    return found == 0 ? hint_no_campaign(store, name, err) : found < 0 ? -1 : 0;
}

bool cli_is_url(const char *text)
{
    return text_starts_with(text, "https://") || text_starts_with(text, "http://");
}

int cli_resolve_record(struct catalog *catalog, const char *text, struct digest *digest,
                       struct error *err)
{
    static const char runs[] = "/runs/";
    const char *page = cli_is_url(text) ? strstr(text, runs) : NULL;

    if (!page)
        return catalog_resolve(catalog, text, digest, err) < 0
                   ? hint_record(catalog->store, text, err)
                   : 0;

    AUTO_FREE char *id = xmemdup(page + strlen(runs), strcspn(page + strlen(runs), "/?#"));
    if (catalog_resolve(catalog, id, digest, err) < 0)
        return FAIL(err, "%s; `reprise fetch run URL` imports a page's run", err->text);
    return 0;
}

int cli_find_record(struct catalog *catalog, const char *text, struct record *record,
                    struct error *err)
{
    struct digest digest;

    if (cli_resolve_record(catalog, text, &digest, err) < 0)
        return -1;
    return catalog_find(catalog, digest.text, record, err);
}

static int select_record(struct catalog *catalog, const char *text, struct selection *selection,
                         struct error *err)
{
    struct digest digest;

    if (cli_resolve_record(catalog, text, &digest, err) < 0)
        return -1;
    strings_add(&selection->digests, digest.text);
    return 0;
}

/* Without a comment, and without the quotes and empty cells that a spreadsheet adds. No RECORD
 * holds any of these. The caller frees it. */
static char *bare_entry(const char *line)
{
    static const char around[] = "\"',; \t";
    const char *start = line + strspn(line, around);
    const char *comment = strchrnul(start, '#');
    size_t length = (size_t)(comment - start);

    if (length > 0 && *comment && !strchr(around, comment[-1]))
        length = strlen(start);
    while (length > 0 && strchr(around, start[length - 1]))
        length--;
    return spaces_trim(start, length);
}

static int select_from(struct catalog *catalog, const char *path, struct selection *selection,
                       struct error *err)
{
    AUTO(strings_free) struct strings lines = {0};
    AUTO(meter_clear) struct meter meter = {.title = file_title(path)};
    const size_t before = selection->digests.count;

    if (lines_read(path, LIST_BYTES_MAX, &lines, err) < 0)
        return -1;
    for (size_t i = 0; i < lines.count; i++) {
        AUTO_FREE char *entry = bare_entry(lines.items[i]);

        meter_show(&meter, (int64_t)i, (int64_t)lines.count);
        if (i == 0 && text_equal(entry, "sep=")) /* Excel's note of its separator. */
            continue;
        if (strpbrk(entry, ",; \t"))
            return FAIL(err,
                        "%s: line %zu: expected one RECORD, or a # comment, and not \"%.200s\"",
                        file_title(path), i + 1, lines.items[i]);
        if (*entry && select_record(catalog, entry, selection, err) < 0)
            return FAIL_WRAP(err, "%s: line %zu", file_title(path), i + 1);
    }
    /* An empty list must not turn into a selection of everything. */
    if (selection->digests.count == before)
        return FAIL(err, "%s names no record; give it one RECORD a line", file_title(path));
    return 0;
}

static int read_selection(const struct arguments *arguments, struct catalog *catalog,
                          struct selection *selection, struct error *err)
{
    AUTO(strings_free) struct strings records = {0};
    AUTO(strings_free) struct strings lists = {0};

    argument_list(arguments, "record", &records);
    argument_list(arguments, "from", &lists);
    argument_list(arguments, "source", &selection->sources);
    argument_list(arguments, "hardware", &selection->hardware);
    argument_list(arguments, "operation", &selection->operations);
    argument_list(arguments, "level", &selection->levels);
    EACH (level, selection->levels)
        if (text_index(level_names, *level) < 0)
            return FAIL_AS(
                err, ERROR_USAGE,
                "--level takes reported, reproducible, verified or replicated, not \"%s\"", *level);
    EACH (record, records)
        if (select_record(catalog, *record, selection, err) < 0)
            return -1;
    EACH (path, lists)
        if (select_from(catalog, *path, selection, err) < 0)
            return -1;
    selection->disputed = argument_flag(arguments, "disputed");
    return argument_integer(arguments, "top", 1, INT32_MAX, &selection->top, err);
}

int cli_read_selection(const struct arguments *arguments, struct catalog *catalog,
                       struct selection *selection, size_t *limit, struct error *err)
{
    int64_t asked = 0;

    if (argument_integer(arguments, "limit", 1, INT32_MAX, &asked, err) < 0)
        return -1;
    *limit = asked ? (size_t)asked : SIZE_MAX;
    return read_selection(arguments, catalog, selection, err);
}

static int select_by_rank(struct catalog *catalog, const struct selection *selection,
                          struct records *records, struct error *err)
{
    if (catalog_select(catalog, selection, records, err) < 0)
        return -1;
    records_sort_by_rank(records);
    return hint_selection(catalog, selection, records->count, err);
}

/* Keeps the plans' order. Blocked ones get only the room that the runnable ones leave. */
static void keep_runnable_first(struct plans *plans, size_t room, bool only_runnable)
{
    size_t runnable = 0;
    size_t kept = 0;

    EACH (plan, *plans)
        runnable += plan->runnable;

    size_t blocked_room = only_runnable || runnable >= room ? 0 : room - runnable;
    EACH (plan, *plans) {
        if (kept == room || (!plan->runnable && blocked_room == 0))
            continue;
        blocked_room -= !plan->runnable;
        if (plan != &plans->items[kept])
            plans->items[kept] = *plan;
        kept++;
    }
    plans->count = kept;
}

int cli_plan(const struct arguments *arguments, struct catalog *catalog,
             const struct selection *selection, struct plans *plans, struct error *err)
{
    AUTO(meter_clear) struct meter meter = {.title = "Planning"};
    struct records records = {0};
    const int selected = select_by_rank(catalog, selection, &records, err);

    arena_take(&catalog->arena, records.items);
    if (selected < 0)
        return -1;
    *plans = (struct plans){arena_calloc(&catalog->arena, records.count, sizeof(struct plan)),
                            records.count};
    for (size_t i = 0; i < records.count; i++) {
        meter_show(&meter, (int64_t)i, (int64_t)records.count);
        if (plan_record(catalog, &records.items[i], argument_flag(arguments, "any-libraries"),
                        &plans->items[i], err) < 0)
            return -1;
    }
    return 0;
}

void cli_narrow_plans(const struct arguments *arguments, size_t limit, struct plans *plans)
{
    const size_t before = plans->count;

    keep_runnable_first(plans, limit, argument_flag(arguments, "runnable"));
    if (plans->count == 0 && before > 0)
        hint_none_runnable(before);
}

int cli_plan_selection(const struct arguments *arguments, struct catalog *catalog,
                       struct plans *plans, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    size_t limit = 0;

    if (cli_read_selection(arguments, catalog, &selection, &limit, err) < 0 ||
        cli_plan(arguments, catalog, &selection, plans, err) < 0)
        return -1;
    cli_narrow_plans(arguments, limit, plans);
    return 0;
}

int cli_select(const struct arguments *arguments, struct catalog *catalog, struct records *records,
               struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    struct plans plans;
    size_t limit = 0;

    if (!argument_flag(arguments, "runnable")) {
        if (cli_read_selection(arguments, catalog, &selection, &limit, err) < 0 ||
            select_by_rank(catalog, &selection, records, err) < 0)
            return -1;
        records->count = records->count < limit ? records->count : limit;
        return 0;
    }
    if (cli_plan_selection(arguments, catalog, &plans, err) < 0)
        return -1;
    EACH (plan, plans)
        *LIST_ADD(records) = *plan->record;
    return 0;
}

char *cli_actor(void)
{
    const struct passwd *user = getpwuid(getuid());
    const char *name = getuid() == 0 ? getenv("SUDO_USER") : NULL;
    char host[256] = "";

    gethostname(host, sizeof(host) - 1);
    return xasprintf("%s@%s", name ? name : user ? user->pw_name : "unknown", host);
}

bool cli_print_json(const struct arguments *arguments, const json_t *report)
{
    if (argument_flag(arguments, "json"))
        json_doc_print(report);
    return argument_flag(arguments, "json");
}

int cli_print_take(json_t *report)
{
    json_doc_print(report);
    json_decref(report);
    return EXIT_DONE;
}

struct label cli_latency(double ns)
{
    return isnan(ns) ? (struct label){"-"} : text_latency(ns);
}

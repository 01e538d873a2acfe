#include "coordinator/cli/hints.h"

#include <string.h>

#include "common/cli/command.h"
#include "common/textfile/suggest.h"

enum {
    NEIGHBOURS_MAX = 10000,
    VALUES_LISTED_MAX = 12
};

struct selector {
    const char *name;
    size_t offset; /* Of its list in a selection. */
};

/* The first holds only records that exist. */
static const struct selector selectors[] = {
    {"record", offsetof(struct selection, digests)},
    {"source", offsetof(struct selection, sources)},
    {"hardware", offsetof(struct selection, hardware)},
    {"operation", offsetof(struct selection, operations)},
    {"level", offsetof(struct selection, levels)},
};

static struct strings *list_of(const struct selection *selection, const struct selector *selector)
{
    return (struct strings *)((char *)selection + selector->offset);
}

int hint_no_campaign(struct store *store, const char *name, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    struct strings names = {0};

    if (store_read(store, ALL_VALUES(&arena, "name", &names), err, SQL_HINT_CAMPAIGNS) < 0)
        return FAIL_WRAP(err, "there is no campaign %.200s", name);

    const struct suggestion nearest = suggest(name, &names);
    return FAIL_AS(err, ERROR_NOT_FOUND, "there is no campaign %.200s%s", name,
                   *nearest.text ? nearest.text
                   : names.count ? "; `reprise status` lists them"
                                 : "; `reprise enqueue NAME` starts the first");
}

int hint_no_worker(struct store *store, const char *name, struct error *err)
{
    AUTO(arena_clear) struct arena arena = {0};
    struct strings names = {0};

    if (store_read(store, ALL_VALUES(&arena, "name", &names), err, SQL_WORKERS_LIST) < 0)
        return FAIL_WRAP(err, "there is no worker %.200s", name);

    const struct suggestion nearest = suggest(name, &names);
    return FAIL_AS(err, ERROR_NOT_FOUND, "there is no worker %.200s%s", name,
                   *nearest.text ? nearest.text : "; `reprise workers list` shows them");
}

int hint_record(struct store *store, const char *text, struct error *err)
{
    AUTO_FREE char *clean = text_clean(text, strlen(text), "");
    AUTO(arena_clear) struct arena arena = {0};
    struct strings names = {0};
    struct error why;

    /* A digest that is nearly right is another record's. */
    if (!text_made_of(text, HEX_DIGITS) && !text_starts_with(text, DIGEST_PREFIX) &&
        store_read(store, ALL_VALUES(&arena, "name", &names), &why, SQL_HINT_RECORDS, P_TEXT(clean),
                   P_INTEGER(NEIGHBOURS_MAX)) < 0)
        return FAIL_AS(err, err->code, "%s; %s", err->text, why.text);
    return FAIL_AS(err, err->code, "%s%s", err->text, suggest(text, &names).text);
}

static int count_selected(struct catalog *catalog, const struct selection *selection,
                          int64_t *count, struct error *err)
{
    AUTO(records_free) struct records records = {0};
    const int result = catalog_select(catalog, selection, &records, err);

    *count = (int64_t)records.count;
    return result;
}

/* One word may stand for a name: a product without its maker, or part of an operation as a glob.
 * The caller frees it. */
static char *nearest_value(const char *selector, const char *value, const struct strings *known)
{
    const bool glob = text_equal(selector, "operation");
    AUTO(strings_free) struct strings words = {0};
    AUTO_FREE char *bare = xstrdup(value + strspn(value, "*"));

    bare[strcspn(bare, "*")] = '\0';
    EACH (name, *known) {
        AUTO_FREE char *copy = xstrdup(*name);

        for (char *rest = copy; rest;)
            strings_add(&words, strsep(&rest, glob ? "-_ " : " "));
    }
    const char *word = strpbrk(bare, "-_ ") ? NULL : suggest_nearest(bare, &words);
    const char *name = word ? word : suggest_nearest(bare, known);
    return name ? xasprintf(word && glob ? "*%s*" : "%s", name) : NULL;
}

static int report_value(struct catalog *catalog, const char *selector, const char *value,
                        struct error *err)
{
    AUTO(buffer_free) struct buffer list = {0};
    struct strings known = {0};
    struct error note;

    if (store_read(catalog->store, ALL_VALUES(&catalog->arena, "name", &known), err,
                   SQL_HINT_VALUES, P_TEXT(selector)) < 0)
        return -1;

    AUTO_FREE char *nearest =
        text_equal(selector, "level") ? NULL : nearest_value(selector, value, &known);
    for (size_t i = 0; i < known.count && i < VALUES_LISTED_MAX; i++)
        buffer_join(&list, ", ", known.items[i]);
    if (nearest)
        error_set(&note, ERROR_FAILED, "did you mean '%s'?", nearest);
    else if (known.count > VALUES_LISTED_MAX)
        error_set(&note, ERROR_FAILED, "the catalog has %s, such as %s",
                  text_count((int64_t)known.count).text, known.items[known.count / 2]);
    else
        error_set(&note, ERROR_FAILED, "the catalog has %s", list.size ? list.data : "none");
    error_set(&note, ERROR_FAILED, "--%s '%.200s' matches no record; %s", selector, value,
              note.text);
    command_report(&note);
    return 0;
}

/* Returns how many of the selector's values match nothing at all. */
static int report_values(struct catalog *catalog, const struct selection *selection,
                         const struct selector *selector, struct error *err)
{
    int reported = 0;
    int64_t count;

    EACH (value, *list_of(selection, selector)) {
        AUTO(selection_free) struct selection alone = {.limit = 1};

        strings_add(list_of(&alone, selector), *value);
        if (count_selected(catalog, &alone, &count, err) < 0 ||
            (count == 0 && report_value(catalog, selector->name, *value, err) < 0))
            return -1;
        reported += count == 0;
    }
    return reported;
}

/* A selection that grows by one selector at a time. */
struct narrowing {
    struct selection partial;
    struct buffer earlier;
    int64_t left;
};

static void narrowing_free(struct narrowing *narrowing)
{
    selection_free(&narrowing->partial);
    buffer_free(&narrowing->earlier);
}

/* After the selector has been added. Says so if it is the first to leave nothing. */
static int narrow(struct catalog *catalog, struct narrowing *narrowing, const char *selector,
                  struct error *err)
{
    const int64_t before = narrowing->left;
    struct error note;

    if (before == 0 || count_selected(catalog, &narrowing->partial, &narrowing->left, err) < 0)
        return before == 0 ? 0 : -1;
    if (narrowing->left == 0) {
        error_set(&note, ERROR_FAILED, "--%s leaves none of the %s record%s %s%s; drop or widen it",
                  selector, text_count(before).text, text_plural(before),
                  narrowing->earlier.size ? "selected by --" : "in the catalog",
                  buffer_text(&narrowing->earlier));
        command_report(&note);
    }
    buffer_join(&narrowing->earlier, " and --", selector);
    return 0;
}

static int report_narrowing(struct catalog *catalog, const struct selection *selection,
                            int64_t records, struct error *err)
{
    AUTO(narrowing_free) struct narrowing narrowing = {.left = records};

    for (const struct selector *next = selectors; next < selectors + COUNT_OF(selectors); next++) {
        strings_extend(list_of(&narrowing.partial, next), list_of(selection, next));
        if (list_of(selection, next)->count > 0 &&
            narrow(catalog, &narrowing, next == selectors ? "record or --from" : next->name, err) <
                0)
            return -1;
    }
    narrowing.partial.top = selection->top;
    if (selection->top && narrow(catalog, &narrowing, "top", err) < 0)
        return -1;
    narrowing.partial.disputed = selection->disputed;
    return selection->disputed ? narrow(catalog, &narrowing, "disputed", err) : 0;
}

void hint_none_runnable(size_t selected)
{
    struct error note;

    error_set(&note, ERROR_FAILED,
              "--runnable leaves none of the %s selected record%s; `reprise plan` without it says "
              "what blocks each",
              text_count((int64_t)selected).text, text_plural((int64_t)selected));
    command_report(&note);
}

int hint_selection(struct catalog *catalog, const struct selection *selection, size_t selected,
                   struct error *err)
{
    bool explained = selected > 0;
    int64_t records = 0;

    if (!selected && store_read(catalog->store, FIRST_VALUE(NULL, "records", &records), err,
                                SQL_CATALOG_SIZE) < 0)
        return -1;
    if (!selected && records == 0) {
        error_set(err, ERROR_FAILED,
                  "the catalog is empty; fill it with `reprise import FILE` or `reprise fetch "
                  "export`");
        command_report(err);
        return 0;
    }
    for (size_t i = 1; i < COUNT_OF(selectors); i++) {
        /* Among several values, a mistyped one would go unnoticed. */
        const bool in_doubt = !selected || list_of(selection, &selectors[i])->count > 1;
        const int reported = in_doubt ? report_values(catalog, selection, &selectors[i], err) : 0;

        if (reported < 0)
            return -1;
        explained |= reported > 0 && (size_t)reported == list_of(selection, &selectors[i])->count;
    }
    return explained ? 0 : report_narrowing(catalog, selection, records, err);
}

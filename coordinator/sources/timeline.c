#include "coordinator/sources/timeline.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/file.h"
#include "common/base/process.h"
#include "common/package/commit.h"

enum {
    TAR_TIMEOUT_MS = 120000
};

static bool write_date(time_t seconds, char *date, size_t size)
{
    struct tm parts;

    return gmtime_r(&seconds, &parts) && strftime(date, size, "%FT%TZ", &parts);
}

/* Git's warnings come among the lines, and are passed over. */
static void add_commit(struct timeline *timeline, char *line)
{
    char date[32];
    int64_t seconds;

    if (strspn(line, HEX_DIGITS) != COMMIT_DIGITS || line[COMMIT_DIGITS] != ' ' ||
        !text_to_integer(line + COMMIT_DIGITS + 1, &seconds) ||
        !write_date(seconds, date, sizeof(date)))
        return;
    line[COMMIT_DIGITS] = '\0';
    strings_add(&timeline->commits, line);
    strings_add(&timeline->dates, date);
}

/* Git writes one of these files at each clone, fetch, commit and change of branch. */
static void find_update(struct timeline *timeline)
{
    static const char *const names[] = {"FETCH_HEAD", "HEAD", "logs/HEAD"};
    time_t newest = 0;
    struct stat facts;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = xasprintf("%s/.git/%s", timeline->root, names[i]);

        /* A fetch that fails leaves its file empty. */
        if (stat(path, &facts) == 0 && facts.st_size > 0 && facts.st_mtime > newest)
            newest = facts.st_mtime;
    }
    if (newest == 0 || !write_date(newest, timeline->updated, sizeof(timeline->updated)))
        *timeline->updated = '\0';
}

bool timeline_is_stale(const char *root, const char *date)
{
    struct timeline timeline = {.root = root};

    find_update(&timeline);
    return *timeline.updated && strcmp(timeline.updated, date) < 0;
}

int timeline_open(struct timeline *timeline, const char *root, const struct strings *paths,
                  struct error *err)
{
    static const char *const start[] = {"--literal-pathspecs", "log",  "--first-parent",
                                        "--format=%H %ct",     "HEAD", "--"};
    AUTO(strings_free) struct strings log = {0};
    AUTO_FREE char *repository = xasprintf("%s/.git", root);
    AUTO(buffer_free) struct buffer lines = {0};
    char *rest;

    *timeline = (struct timeline){.root = root};
    if (!file_exists(repository))
        return 0;
    for (size_t i = 0; i < COUNT_OF(start); i++)
        strings_add(&log, start[i]);
    strings_extend(&log, paths);
    if (commit_ask_git(root, (const char *const *)log.items, &lines, err) < 0)
        return FAIL_WRAP(err, "cannot read the history of %s", root);
    for (char *line = lines.data ? strtok_r(lines.data, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest))
        add_commit(timeline, line);
    find_update(timeline);
    return 0;
}

void timeline_close(struct timeline *timeline)
{
    if (timeline->scratch)
        file_remove_tree(timeline->scratch);
    free(timeline->scratch);
    strings_free(&timeline->commits);
    strings_free(&timeline->dates);
}

const char *timeline_commit_at(const struct timeline *timeline, const char *date)
{
    if (*timeline->updated && strcmp(timeline->updated, date) < 0)
        return NULL;
    for (size_t i = 0; i < timeline->commits.count; i++)
        if (strcmp(timeline->dates.items[i], date) <= 0)
            return timeline->commits.items[i];
    return NULL;
}

static int make_scratch(struct timeline *timeline, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    AUTO_FREE char *path = xasprintf("%s/reprise-history-XXXXXX", temporary ? temporary : "/tmp");

    if (!mkdtemp(path))
        return FAIL_ERRNO(err, "cannot make the folder %s", path);
    timeline->scratch = file_absolute(path);
    return 0;
}

char *timeline_extract(struct timeline *timeline, const char *commit, const char *folder,
                       struct error *err)
{
    if (!timeline->scratch && make_scratch(timeline, err) < 0)
        return NULL;

    AUTO_FREE char *archive = xasprintf("%s/tree.tar", timeline->scratch);
    AUTO_FREE char *tree = xasprintf("%s/tree", timeline->scratch);
    AUTO(buffer_free) struct buffer said = {0};
    const char *const pack[] = {"archive", "-o", archive, commit, "--", folder, NULL};
    const char *const unpack[] = {"tar", "-xf", archive, "-C", tree, NULL};

    file_remove_tree(tree);
    if (file_make_folder(tree, 0700, err) < 0 ||
        commit_ask_git(timeline->root, pack, &said, err) < 0 ||
        process_run(&(struct process_spec){.argv = unpack}, TAR_TIMEOUT_MS, &said, err) < 0) {
        error_wrap(err, "cannot read the commit %.12s of %s", commit, timeline->root);
        return NULL;
    }
    return xstrdup(tree);
}

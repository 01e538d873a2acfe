#include "coordinator/audit/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/json/json_schema.h"
#include "coordinator/audit/keyring.h"
#include "coordinator/evidence/level.h"
#include "coordinator/sources/protocols.h"

/* clang-format off */
static const struct json_schema rerun_schema = {FIELDS(
    MUST("id", &schema_counting),
    MUST("campaign", &schema_text),
    MUST("envelope", &schema_digest),
    MUST("signing_key", &keyring_key_schema),
    MUST("verdict", NAME_FROM(verdict_names)),
    MAY("reason", &schema_text),
    MAY(MESSAGES_KEY, &schema_any),
    MAY("set_aside", OBJECT(
        MUST("why", ONE_OF("voided", "revoked", "contradicted", LAPSE_WRONG_PROFILE)),
        MAY("reason", &schema_text),
        MAY("by", &schema_text),
        MAY("at", &schema_instant))))};

static const struct json_schema facts_schema = {FIELDS(
    MUST("format", ONE_OF(FOLDER_FORMAT)),
    MUST("version", &schema_counting),
    MUST("rules_version", &schema_counting),
    MAY("edition", INTEGER_IN(1, PROTOCOLS_EDITION)),
    MAY("campaign", &schema_text),
    MUST("bundle_kib", INTEGER_IN(1, FOLDER_BUNDLE_KIB_MAX)),
    MUST("with_source", &schema_flag),
    MUST("added_device_names", MAP_OF(&schema_text, LIST_OF(&schema_text, 0, 0))),
    MUST("records", LIST_OF(OBJECT(
        MUST("record", &schema_digest),
        MUST("vouches", LIST_OF(OBJECT(
            MUST("solution", &schema_digest),
            MUST("reason", &schema_text),
            MUST("by", &schema_text),
            MUST("at", &schema_instant)), 0, 0)),
        MUST("reruns", LIST_OF(&rerun_schema, 0, 0))), 1, 0)))};
/* clang-format on */

struct folder_path folder_envelope_path(const char *digest)
{
    struct folder_path path;

    TEXT_FORMAT(path.text, FOLDER_ENVELOPES "/%s.json", digest + strlen(DIGEST_PREFIX));
    return path;
}

struct folder_path folder_package_path(const char *digest)
{
    struct folder_path path;

    TEXT_FORMAT(path.text, FOLDER_PACKAGES "/%s", digest + strlen(DIGEST_PREFIX));
    return path;
}

int folder_read(const char *folder, const char *path, size_t bytes_max, struct buffer *content,
                struct error *err)
{
    AUTO_FREE char *full = xasprintf("%s/%s", folder, path);
    struct stat status;

    if (lstat(full, &status) < 0)
        return FAIL_ERRNO(err, "cannot open %s", full);
    if (!S_ISREG(status.st_mode))
        return FAIL(err, "%s is not a plain file", full);
    if ((size_t)status.st_size > bytes_max)
        return FAIL(err, "%s is larger than the limit of %zu MiB", full, bytes_max >> 20);
    return file_read(full, bytes_max, content, err);
}

int folder_write(const char *folder, const char *path, const struct buffer *content,
                 struct error *err)
{
    AUTO_FREE char *full = xasprintf("%s/%s", folder, path);

    return file_write(full, content->data, content->size, err);
}

int folder_write_json(const char *folder, const char *path, const json_t *document,
                      struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    json_doc_pretty(document, &text);
    return folder_write(folder, path, &text, err);
}

json_t *folder_read_json(const char *folder, const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (folder_read(folder, path, FOLDER_FILE_BYTES_MAX, &text, err) < 0)
        return NULL;
    return json_doc_parse(text.data, text.size, 1, err);
}

static int check_facts(json_t *facts, struct error *err)
{
    const int64_t version = json_doc_integer(facts, "version", FOLDER_VERSION);
    const int64_t rules = json_doc_integer(facts, "rules_version", LEVEL_RULES_VERSION);
    const int64_t edition = json_doc_integer(facts, "edition", 1);

    if (version > FOLDER_VERSION || rules > LEVEL_RULES_VERSION || edition > PROTOCOLS_EDITION)
        return FAIL(err,
                    "it has format %" PRId64 ", rules %" PRId64 " and edition %" PRId64
                    ", and this program knows up to format %d, rules %d and edition %d; use the "
                    "release of Reprise that wrote it",
                    version, rules, edition, FOLDER_VERSION, LEVEL_RULES_VERSION,
                    PROTOCOLS_EDITION);
    return json_schema_check(facts, &facts_schema, "", err);
}

json_t *folder_read_facts(const char *folder, struct error *err)
{
    json_auto_t *facts = folder_read_json(folder, FOLDER_FACTS, err);

    return facts && check_facts(facts, err) == 0 ? json_incref(facts) : NULL;
}

static bool is_vacant(const char *path)
{
    struct stat status;
    size_t entries = 0;

    if (lstat(path, &status) < 0)
        return true;

    DIR *dir = opendir(path);
    if (!dir)
        return false;
    while (readdir(dir))
        entries++;
    closedir(dir);
    return entries <= 2; /* . and .. */
}

int folder_draft(struct draft_folder *draft, const char *goal, struct error *err)
{
    draft->goal = file_absolute(goal);
    for (size_t end = strlen(draft->goal); end > 1 && draft->goal[end - 1] == '/'; end--)
        draft->goal[end - 1] = '\0';
    if (!*goal || !is_vacant(draft->goal))
        return FAIL(err, "\"%s\" is in the way; give --out a new or empty folder", goal);

    AUTO_FREE char *parent = file_folder_of(draft->goal);
    draft->path = xasprintf("%s/.export-draft-%s", parent, nonce_make().text);
    return file_make_folder(draft->path, 0755, err);
}

int folder_publish(struct draft_folder *draft, struct error *err)
{
    const int fd = open(draft->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = 0;

    /* One sync for thousands of files. rename() replaces nothing but an empty folder. */
    if (fd < 0 || syncfs(fd) < 0 || rename(draft->path, draft->goal) < 0)
        result = FAIL_ERRNO(err, "cannot write the export to %s", draft->goal);
    if (fd >= 0)
        close(fd);
    return result;
}

void folder_discard(struct draft_folder *draft)
{
    if (draft->path)
        file_remove_tree(draft->path);
    free(draft->path);
    free(draft->goal);
    *draft = (struct draft_folder){0};
}
